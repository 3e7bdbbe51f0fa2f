import { dtypes } from "@weft/dtype";
import { bindVariables, evaluate, fold, freeVariables, print, range, UOp, verify } from "@weft/uop";
import { expect, test } from "vitest";
import { chain, input, tensorOp, x, y } from "./graphs.js";

test("free variables are listed once by name, those of sizes and extents too", () => {
  expect(freeVariables(y.add(x).mul(UOp.variable("y", 0, 7)))).toEqual([y, x]);
  expect(freeVariables(input("a", [x.add(1), 3]))).toEqual([x]);
  expect(freeVariables(range("i", y))).toEqual([y]);
});

test("the ranges in scope are those that no loop within binds", () => {
  const [i, k] = [range("i", 4), range("k", 4)];
  expect(i.add(k).ranges).toEqual([i, k]);
  expect(fold([k], ["sum"], [i.add(k)])[0].ranges).toEqual([i]);
});

test("binding replaces the named variables alone", () => {
  expect(print(bindVariables(x.mul(8).add(y), { x: 3, unused: 1 }))).toBe("3 * 8 + y");
  expect(bindVariables(UOp.variable("toString", 0, 1), {}).op).toBe("VARIABLE");
  expect(evaluate(bindVariables(chain(), { x: 1 }), {})).toBe(100_001);
});

test("binding reaches sizes", () => {
  const flat = tensorOp("RESHAPE", { shape: [x.mul(y)] }, input("a", [x, y]));
  expect(bindVariables(flat, { x: 2 }).shape.map(String)).toEqual(["2 * y"]);
  const bound = bindVariables(flat, { x: 2, y: 3 });
  verify(bound);
  expect([bound.shape, bound.src[0].shape]).toEqual([[6], [2, 3]]);
});

test("every kind of variable takes its own values", () => {
  const bind = (min, max, dtype, v) => bindVariables(UOp.variable("v", min, max, dtype), { v }).value;
  expect(bind(0n, 2n ** 63n, dtypes.uint64, 2n ** 63n)).toBe(2n ** 63n);
  expect(bind(0, 1, dtypes.bool, true)).toBe(1);
  expect(bind(0, 0.7, dtypes.float32, 0.7)).toBe(Math.fround(0.7));
  expect(bind(-Infinity, Infinity, dtypes.float32, NaN)).toBeNaN();
  expect(() => bind(0, 1, dtypes.float32, NaN)).toThrow(RangeError);
  expect(() => bind(0, 255, dtypes.uint8, 256)).toThrow(RangeError);
});

test.each([8, -1, 1.5, "3", undefined])("x cannot be %s", (value) => {
  expect(() => bindVariables(x, { x: value })).toThrow(`x is index from 0 to 7, and cannot be ${value}`);
});
