// Proves every rule in the repository: `pnpm prove`, or `pnpm prove late wide` for only some sets.
// `pnpm prove --write` also puts the counts in docs/rules.md.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { built } from "../src/built.mjs";
import { proofProblems, proofTable, withTable } from "../src/proofs.mjs";
import { ruleSets } from "../src/rule-sets.mjs";
import { ROOT } from "../src/workspace.mjs";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { write: { type: "boolean" } } });
const all = (await ruleSets()).filter(({ tensors }) => !tensors);
const names = all.map(({ name }) => name);
const isWhole = positionals.length === 0;
if (positionals.some((name) => !names.includes(name)) || (values.write && !isWhole)) {
  console.error(`usage: pnpm prove [--write | <set>...], where the sets are ${names.join(", ")}`);
  process.exit(2);
}

const { proveRules } = await built("fuzz", "prove/index.js");
const sets = all.filter(({ name }) => isWhole || positionals.includes(name));
const rules = sets.flatMap((set) => set.rules);

function onRule({ name, outcome, cases, undecided, reason, counterexample }) {
  const detail = outcome === "sampled" ? "" : (counterexample?.message ?? reason ?? "");
  console.log(`${outcome.padEnd(8)}${name} (${cases} of ${cases + undecided}) ${detail}`);
}

// Each solver has a thread of its own. Their number is fixed, since what one was asked earlier sways its search.
const SOLVERS = 2;
const shares = await Promise.all(
  Array.from({ length: SOLVERS }, (_, solver) =>
    proveRules(
      rules.filter((_, i) => i % SOLVERS === solver),
      { seed: 1, onRule },
    ),
  ),
);
const proofs = rules.map((_, i) => shares[i % SOLVERS].rules[Math.floor(i / SOLVERS)]);
const results = sets.map(({ name, rules }) => ({ set: name, proofs: proofs.splice(0, rules.length) }));

const table = proofTable(results);
console.log(`\n${table}`);
if (values.write) {
  const page = join(ROOT, "docs/rules.md");
  writeFileSync(page, withTable(readFileSync(page, "utf8"), table));
}
const problems = proofProblems(results, { isWhole });
for (const problem of problems) console.error(`FAIL ${problem}`);
process.exitCode = problems.length > 0 ? 1 : 0;
