import { assertRules, fuzzRules } from "@weft/fuzz";
import { wasm } from "@weft/runtime-wasm";
import { inspect, type Tensor, tensor, withRules } from "@weft/tensor";
import { expect, test } from "vitest";
import { fastMath } from "../dist/rules.js";

test("each rule keeps to the error that it declares", () => assertRules(fastMath, { runs: 60 }));

test("and not to a sixteenth of it", async () => {
  const stricter = fastMath.map((each) => ({ ...each, ulps: Math.floor(each.ulps / 16) }));
  const { rules } = await fuzzRules(stricter, { termination: false });
  expect(rules.filter(({ counterexample }) => !counterexample)).toEqual([]);
});

const plain = await wasm({ threads: 1 });
const fast = withRules(plain, { kernel: fastMath });
const edges = [0, -0, Infinity, -Infinity, Number.NaN, 1e-42, -1e30, 1e30, 88.7, -100];
const numbers = [...edges, ...Array.from({ length: 1001 }, (_, i) => (i - 300) / 40)];

test.each<[string, (x: Tensor) => Tensor, string]>([
  ["fast-exp", (x) => x.exp(), "0.69312"],
  ["fast-log", (x) => x.log(), "0.72122"],
  ["fast-tanh", (x) => x.tanh(), "0.11534"],
  ["fast-erf", (x) => x.erf(), "0.15427"],
  ["fast-pow", (x) => x.pow(2.2), "0.69312"],
  ["divide-by-product", (x) => x.div(255), "0.0039215"],
])("%s changes a kernel, and keeps its results close", async (name, apply, coefficient) => {
  const [exact, near] = [plain, fast].map((device) => apply(tensor(numbers, { device })));
  expect(inspect(exact)[0].source).not.toContain(coefficient);
  expect(inspect(near)[0].source).toContain(coefficient);
  // weft's own functions are a few ULPs off too.
  const ulps = fastMath.find((each) => each.name === name).ulps + 4;
  const [expected, actual] = [await exact.data(), await near.data()];
  const isClose = (i: number) =>
    Object.is(expected[i], actual[i]) ||
    Math.abs(expected[i] - actual[i]) <= ulps * Math.max(Math.abs(expected[i]) * 2 ** -23, 2 ** -149);
  expect(numbers.filter((_, i) => !isClose(i))).toEqual([]);
});
