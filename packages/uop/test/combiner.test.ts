import { dtypes } from "@weft/dtype";
import { combiner, evaluate, fold, print, range, UOp, verify } from "@weft/uop";
import { expect, test } from "vitest";

const { float16, float32, int32 } = dtypes;
const zero = UOp.const(float32, 0);

/** The count, the mean and the sum of squared deviations, by Chan's merge. */
const moments = combiner("moments", [zero, zero, zero], ([m, meanA, squaresA], [n, meanB, squaresB]) => {
  const [count, gap] = [m.add(n), meanB.sub(meanA)];
  const share = n.div(count.maximum(1));
  return [count, meanA.add(gap.mul(share)), squaresA.add(squaresB).add(gap.mul(gap).mul(m).mul(share))];
});
const topTwo = combiner("top_two", [UOp.const(int32, 0), UOp.const(int32, 0)], ([a, nextA], [b, nextB]) => [
  a.maximum(b),
  a.minimum(b).maximum(nextA.maximum(nextB)),
]);

const one = UOp.const(float32, 1);
const x = UOp.of("INPUT", float32, [], { name: "x", shape: [2, 4] });
const combined = (terms, result, dtype = float32) =>
  UOp.of("COMBINE", dtype, terms, { combiner: moments, axes: [1], result });
const k = range("k", 5);

test("a fold takes a combiner beside named reducers", () => {
  const term = k.mul(3).floorMod(5).cast(int32);
  const results = fold([k], ["sum", topTwo, "min"], [term, term, UOp.const(int32, 0), term]);
  for (const result of results) verify(result);
  expect(results.map((result) => evaluate(result))).toEqual([10, 4, 3, 0]);
});

test("a tensor's fold gives each of its results, in double precision until the end", () => {
  const values = { x: [1, 2, 3, 6, ...[1, 2, 3, 4].map((value) => value + 2 ** 23)] };
  const results = [0, 1, 2].map((result) => combined([x.mul(0).add(1), x, zero], result));
  for (const result of results) verify(result);
  expect(results.map((result) => evaluate(result, values))).toEqual([
    [4, 4],
    [3, Math.fround(2 ** 23 + 2.5)],
    [14, 5],
  ]);
});

test("a listing spells a combiner out once", () => {
  const [first] = fold([k], [topTwo], [k.cast(int32), UOp.const(int32, 0)]);
  expect(print(first).split("\n")).toEqual([
    "combiner top_two from (int32 0, int32 0):",
    "  (max(a0, b0), max(min(a0, b0), max(a1, b1)))",
    "$0 = fold:",
    "  for k < 5:",
    "    top_two(int32(k), 0 as int32)",
    "$0.0",
  ]);
});

test.each([
  ["a start that is no constant", [one.neg()], ([a], [b]) => [a.add(b)], "scalar constants"],
  [
    "too few results",
    [zero, zero],
    ([a], [b]) => [a.add(b)],
    "starts from (float32, float32), but combines to (float32)",
  ],
  ["a value from outside", [zero], ([a], [b]) => [a.add(b).add(k.cast(float32))], "and not k"],
  ["a sine", [zero], ([a], [b]) => [a.add(b).alu("SIN")], "but SIN and COS"],
  ["a narrow float", [UOp.const(float16, 0)], ([a], [b]) => [a.add(b)], "and not in float16"],
])("a combiner is refused for %s", (_, start, combine, message) => {
  expect(() => combiner("wrong", start, combine)).toThrow(message);
});

test.each([
  [combined([x, x], 0), "takes 3 sources"],
  [combined([x, x, x], 3), "moments has no result 3"],
  [combined([x, x, x], 0, int32), "the result must be float32"],
  [combined([x, x.cast(int32), x], 0), "term 1 of moments must be float32"],
  [combined([one, x, x], 0), "the shape of a term"],
  [
    UOp.of("FOLD", dtypes.void, [k, k.cast(int32), one], { ranges: 1, reducers: [topTwo] }),
    "term 1 of top_two must be int32",
  ],
  [fold([k], [{ ...topTwo, combine: [] }], [k.cast(int32), k.cast(int32)])[0], "but combines to ()"],
])("the verifier refuses %s", (node, message) => expect(() => verify(node)).toThrow(message));
