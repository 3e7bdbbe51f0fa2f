import { dtypes } from "@weft/dtype";
import { fuzzRules } from "@weft/fuzz";
import { expect, test } from "vitest";
import { arithmeticRules } from "../../dist/decompose/arithmetic.js";
import { flooringRules } from "../../dist/decompose/flooring.js";
import { halfRules } from "../../dist/decompose/half.js";
import { narrowRules } from "../../dist/decompose/narrow.js";
import { transcendentalRules } from "../../dist/decompose/transcendental.js";
import { wideRules } from "../../dist/decompose/wide.js";

const { bfloat16, float16, int8, int16, int64, uint8, uint16, uint64 } = dtypes;
const all = [
  ...arithmeticRules(),
  ...flooringRules(),
  ...transcendentalRules(),
  ...[float16, bfloat16].flatMap(halfRules),
  ...[int8, int16, uint8, uint16].flatMap(narrowRules),
  ...[int64, uint64].flatMap(wideRules),
];

test.each(all.map((rule) => [rule.name, rule]))("fuzzing: %s", async (_, rule) => {
  const { ok, rules } = await fuzzRules([rule], { seed: 1, runs: 200, vectors: true });
  expect(rules[0].counterexample).toBeUndefined();
  expect(ok).toBe(true);
});
