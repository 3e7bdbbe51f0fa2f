import { DTypeError, dtypes } from "@weft/dtype";
import { arbitraryExpression, arbitraryMatch } from "@weft/fuzz";
import { bounds } from "@weft/symbolic";
import { buffer, evaluate, load, Ops, print, range, store, UOp, UPat } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import fc from "fast-check";
import { expect, test } from "vitest";

const { bool, float32, int32, int64, uint8, index } = dtypes;
const between = (min, max, dtype = index) => UOp.variable("x", min, max, dtype);
const anyFloat = between(-Infinity, Infinity, float32);
const i = range("i", 8);

test.each([
  ["a range ends before its extent", range("j", between(1, 10)), 0, 9],
  ["a linear index", i.mul(-3).add(5), -16, 5],
  ["a floored quotient", between(-7, 7).floorDiv(2), -4, 3],
  ["a truncated quotient", between(-7, 7).idiv(2), -3, 3],
  ["a divisor that may be 0", between(4, 9).floorDiv(between(0, 2)), 2, 9],
  ["a floored remainder has its divisor's sign", between(-7, 7).floorMod(-3), -2, 0],
  ["a remainder within one turn", between(9, 11).floorMod(8), 1, 3],
  ["a sum that may overflow is the whole type", between(0, 2 ** 31 - 1, int32).add(1), -(2 ** 31), 2 ** 31 - 1],
  ["a sum that always wraps", between(200, 210, uint8).add(100), 44, 54],
  ["a narrowing cast starts afresh", between(200, 300).cast(uint8).maximum(100), 100, 255],
  [
    "64-bit ends are exact",
    between(1n, 2n ** 31n + 1n, int64).mul(2n ** 31n + 1n),
    2n ** 31n + 1n,
    (2n ** 31n + 1n) ** 2n,
  ],
  ["a mask", between(-99, 99, int32).and(15), 0, 15],
  ["a shift count wraps", between(1, 3, int32).shl(33), 2, 6],
  ["a float saturates, and NaN gives 0", anyFloat.abs().add(5).cast(uint8), 0, 255],
  ["a comparison that NaN can fail", anyFloat.tanh().lt(2), 0, 1],
  ["a comparison that nothing can pass", anyFloat.tanh().lt(-1), 0, 0],
  ["a select", between(0, 1, bool).where(i, 20), 0, 20],
  ["a load is any value of its type", load(buffer("a", uint8), i), 0, 255],
])("%s", (_, node, min, max) => expect(bounds(node)).toEqual({ min, max, mayBeNaN: false }));

test.each([
  ["zero times an infinity", between(-1, 1, float32).mul(between(1, Infinity, float32)), true],
  ["infinities that cancel", between(0, Infinity, float32).sub(between(0, Infinity, float32)), true],
  ["zero over zero", between(0, 1, float32).div(between(0, 1, float32)), true],
  ["the root of a negative", between(-1, 1, float32).sqrt(), true],
  ["a maximum with NaN", anyFloat.maximum(0), true],
  ["finite arithmetic", between(1, 2, float32).mul(3).div(7).sqrt(), false],
])("whether NaN can come of %s", (_, node, mayBeNaN) => expect(bounds(node).mayBeNaN).toBe(mayBeNaN));

function staysWithinBounds({ node, values }) {
  const { min, max, mayBeNaN } = bounds(node);
  for (const value of [evaluate(node, values)].flat()) {
    if (Number.isNaN(value) ? mayBeNaN : value >= min && value <= max) continue;
    expect.fail(`${print(node)} is ${value}, outside ${min}..${max}`);
  }
}

test("arbitrary expressions stay within their bounds", () => {
  fc.assert(fc.property(arbitraryExpression(), staysWithinBounds), { seed: 1, numRuns: 3000 });
});

test.each(Object.values(Ops).filter(isAlu))("an arbitrary %s stays within its bounds", (op) => {
  fc.assert(fc.property(arbitraryMatch(UPat.op(op)), staysWithinBounds), { seed: 1, numRuns: 300 });
});

test("a long chain and a deep diamond take no stack", () => {
  let [chain, diamond] = [i, i];
  for (let step = 0; step < 100_000; step++) chain = chain.add(1);
  for (let step = 0; step < 60; step++) diamond = diamond.maximum(diamond.add(1));
  expect([bounds(chain).max, bounds(diamond).max]).toEqual([100_007, 67]);
});

test("what is not a number has no bounds", () => {
  expect(() => bounds(store(buffer("a", index), i, i))).toThrow(DTypeError);
  expect(() => bounds(3)).toThrow("bounds: expected a UOp");
});
