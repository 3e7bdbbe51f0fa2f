import { dtypes } from "@weft/dtype";
import { fuzzRules } from "@weft/fuzz";
import { expect, test } from "vitest";
import { arithmeticRules } from "../../dist/decompose/arithmetic.js";
import { halfRules } from "../../dist/decompose/half.js";
import { transcendentalRules } from "../../dist/decompose/transcendental.js";

const all = [...arithmeticRules(), ...transcendentalRules(), ...[dtypes.float16, dtypes.bfloat16].flatMap(halfRules)];

test.each(all.map((rule) => [rule.name, rule]))("fuzzing: %s", async (_, rule) => {
  const { ok, rules } = await fuzzRules([rule], { seed: 1, runs: 200, vectors: true });
  expect(rules[0].counterexample).toBeUndefined();
  expect(ok).toBe(true);
});
