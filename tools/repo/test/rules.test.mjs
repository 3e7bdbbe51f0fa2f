import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { built } from "../src/built.mjs";
import { effort } from "../src/effort.mjs";
import { proofProblems, proofTable, withTable } from "../src/proofs.mjs";
import { batchNorms, formulas, surroundings } from "../src/rule-inputs.mjs";
import { ruleSets } from "../src/rule-sets.mjs";
import { ruleSites, sitesLeftOut } from "../src/rule-sites.mjs";
import { followTutorial } from "../src/tutorial.mjs";
import { ROOT } from "../src/workspace.mjs";

const { assertRules } = await built("fuzz");
const sets = await ruleSets();
const all = sets.flatMap(({ rules }) => rules);
const sites = ruleSites(ROOT);
const page = readFileSync(join(ROOT, "docs/rules.md"), "utf8");

test.each(sets)("fuzzing: $name", ({ name, rules, ...options }) =>
  assertRules(rules, { seed: 1, runs: effort(80, 400), vectors: true, ...options }),
);

test("the passes of tensor rules keep the values of graphs whose formulas feed one another and share parts", async () => {
  const { evaluate, UOp } = await built("uop");
  const { inlineComposites, interning } = await built("uop", "internal.js");
  const { withTensorRules } = await built("schedule", "rules/apply.js");
  const { choicesFor } = await built("conformance", "random/choices.js");
  const { below, pick } = choicesFor(1, 0);
  const inputsOf = (root) => [...new Set(root.toposort().filter(({ op }) => op === "INPUT"))];
  const written = formulas();
  const nested = Array.from({ length: 60 }, () => {
    const outer = pick(written);
    const inner = pick(written.filter(({ dtype }) => dtype === outer.dtype));
    return outer.substitute(new Map(inputsOf(outer).flatMap((x) => (x.arg.name === "x" ? [[x, inner.tanh()]] : []))));
  });
  let changed = 0;
  for (const root of [...nested, ...batchNorms()]) {
    const outputs = below(3) ? [root] : [root, pick(root.toposort())];
    const inputs = inputsOf(root);
    const data = inputs.map(({ arg }) => [
      arg.name,
      Array.from({ length: arg.shape.reduce((a, b) => a * b) }, () => 0.25 + below(64) / 64),
    ]);
    const results = interning(() => {
      const constants = inputs.filter(surroundings.isConstant).map(({ dtype, arg }) => UOp.of("INPUT", dtype, [], arg));
      return withTensorRules(outputs, {}, new Set(constants));
    });
    for (const [i, output] of outputs.entries()) {
      const [actual, expected] = [results[i], output].map((node) => [evaluate(node, Object.fromEntries(data))].flat());
      const margin = 1e-4 * Math.max(1, ...expected.filter(Number.isFinite).map(Math.abs));
      expect(
        expected.filter((value, at) => Number.isFinite(value) && !(Math.abs(value - actual[at]) <= margin)),
      ).toEqual([]);
    }
    changed += Number(!results[0].equals(inlineComposites(root)));
  }
  expect(changed).toBeGreaterThan(40);
});

test("every rule that a package makes is fuzzed", () => {
  expect(sitesLeftOut(sites, all), "add the sets of these rules to tools/repo/src/rule-sets.mjs").toEqual([]);
});

test.each(sets)("leaving out $name is noticed", ({ rules }) => {
  const others = all.filter((rule) => !rules.includes(rule));
  expect(sitesLeftOut(sites, others)).not.toEqual([]);
});

test("so is leaving out one rule that a helper makes", () => {
  const others = all.filter(({ name }) => name !== "div-of-div");
  expect(sitesLeftOut(sites, others)).toEqual([expect.stringMatching(/symbolic.*\.js:\d+$/)]);
});

test("the tutorial prints what it says", () => {
  const dir = mkdtempSync(join(tmpdir(), "weft-tutorial-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const steps = followTutorial(ROOT, page, dir);
  for (const { command, expected, printed } of steps) if (expected) expect(printed, command).toBe(expected);
  expect(steps.map(({ status }) => status)).toEqual([0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0]);
});

test("proofs are counted, and held to the bar", () => {
  const results = (...outcomes) => [
    { set: "s", proofs: outcomes.map((outcome, i) => ({ name: `r${i}`, outcome, fired: 1, onIntegers: true })) },
  ];
  const problems = (...outcomes) => proofProblems(results(...outcomes), { isWhole: true });
  expect(problems("proved", "sampled")).toEqual([]);
  expect(problems("sampled")).toEqual([expect.stringMatching(/fewer than half/)]);
  expect(problems("proved", "refuted")).toEqual(["r1 is refuted", expect.stringMatching(/fewer than 90%/)]);
  expect(withTable(page, proofTable(results("proved", "proved", "unknown")))).toContain("| s | 3 | 2 | 0 | 1 | 0 |");
});
