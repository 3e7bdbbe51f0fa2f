import { DTypeError, dtypes } from "@weft/dtype";
import { divideExactly, largestFactor, maxSize, minSize } from "@weft/symbolic";
import { evaluate, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { drawValues, indexExpression, Random } from "./expressions.js";

const [n, m] = [UOp.variable("n", 1, 99), UOp.variable("m", 1, 99)];

test.each([
  [12, 12],
  [0, 0],
  [n, 1],
  [n.mul(8).add(12), 4],
  [n.mul(2).mul(m.mul(3)), 6],
  [n.mul(8).maximum(m.mul(12)), 4],
  [n.add(3).floorDiv(4).mul(4), 4],
])("the largest factor of %s is %i", (size, factor) => expect(largestFactor(size)).toBe(factor));

test.each([
  [12, 4, "3"],
  [12, 5, "undefined"],
  [n.mul(8).add(4), 4, "n * 2 + 1"],
  [n.mul(8).add(2), 4, "undefined"],
  [n.mul(m).mul(6), m.mul(2), "n * 3"],
  [n.add(2).mul(m), n.add(2), "m"],
  [n.add(2).mul(3), n.add(2), "3"],
  [n.mul(4), -2, "n * -2"],
  [n, m, "undefined"],
])("%s divided exactly by %s is %s", (size, by, goal) => expect(String(divideExactly(size, by))).toBe(goal));

test("the least and the greatest keep only the sizes that may be", () => {
  expect([minSize(3, 5), maxSize(3, 5), minSize(n, 1), maxSize(n, 200)]).toEqual([3, 5, 1, 200]);
  expect(minSize(n.add(1), m, n, n.mul(m)).equals(m.minimum(n))).toBe(true);
  expect(maxSize(n, m, n.mul(m)).equals(m.mul(n))).toBe(true);
});

test("the answers hold for random sizes", () => {
  const random = new Random(1);
  let exact = 0;
  for (let run = 0; run < 1000; run++) {
    const [a, b] = [indexExpression(random, run % 4), UOp.const(dtypes.index, 1 + random.below(6))];
    if (a.dtype !== dtypes.index) continue;
    const by = random.pick([b, ...a.toposort().filter((node) => node.op !== "CONST")]);
    const size = random.below(2) ? a.mul(by).mul(b) : a;
    const values = drawValues(random, a);
    if (!values) continue;
    const at = (each) => (typeof each === "number" ? each : evaluate(each, values));
    const factor = largestFactor(size);
    expect(Math.abs(factor === 0 ? at(size) : at(size) % factor)).toBe(0);
    expect([at(minSize(size, by)), at(maxSize(size, by))]).toEqual([at(size.minimum(by)), at(size.maximum(by))]);
    const quotient = maxSize(by) === 0 ? undefined : divideExactly(size, by);
    if (quotient === undefined) continue;
    exact++;
    expect(at(quotient) * at(by) + 0).toBe(at(size));
  }
  expect(exact).toBeGreaterThan(200);
});

test("what is not a size is refused", () => {
  expect(() => largestFactor(1.5)).toThrow("largestFactor: a size must be a whole number");
  expect(() => minSize(n, n.cast(dtypes.int32))).toThrow(DTypeError);
  expect(() => maxSize()).toThrow("maxSize: expected at least one size");
  expect(() => divideExactly(n, 0)).toThrow("cannot divide n by 0");
});
