// Proves every rule in the repository: `pnpm prove`, or `pnpm prove late wide` for only some sets.
// `pnpm prove --write` also puts the counts in docs/rules.md.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { proofProblems, proofTable, withTable } from "../src/proofs.mjs";
import { built, ruleSets } from "../src/rule-sets.mjs";
import { ROOT } from "../src/workspace.mjs";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { write: { type: "boolean" } } });
const all = await ruleSets();
const names = all.map(({ name }) => name);
const isWhole = positionals.length === 0;
if (positionals.some((name) => !names.includes(name)) || (values.write && !isWhole)) {
  console.error(`usage: pnpm prove [--write | <set>...], where the sets are ${names.join(", ")}`);
  process.exit(2);
}

const { proveRules } = await built("fuzz", "prove/index.js");
const results = [];
for (const { name: set, rules } of all.filter(({ name }) => isWhole || positionals.includes(name))) {
  let start = performance.now();
  const onRule = ({ name, outcome, cases, undecided, reason, counterexample }) => {
    const seconds = ((performance.now() - start) / 1000).toFixed(1);
    const detail = outcome === "sampled" ? "" : (counterexample?.message ?? reason ?? "");
    console.log(`${outcome.padEnd(8)}${set}/${name} (${cases} of ${cases + undecided}, ${seconds} s) ${detail}`);
    start = performance.now();
  };
  results.push({ set, proofs: (await proveRules(rules, { seed: 1, timeout: 2000, onRule })).rules });
}

const table = proofTable(results);
console.log(`\n${table}`);
if (values.write) {
  const page = join(ROOT, "docs/rules.md");
  writeFileSync(page, withTable(readFileSync(page, "utf8"), table));
}
const problems = proofProblems(results, { isWhole });
for (const problem of problems) console.error(`FAIL ${problem}`);
process.exitCode = problems.length > 0 ? 1 : 0;
