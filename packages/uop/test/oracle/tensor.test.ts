import { dtypes } from "@weft/dtype";
import { evaluate, ShapeError, UOp, verify } from "@weft/uop";
import { expect, test } from "vitest";
import { input, tensorOp as op } from "../graphs.js";

const { float32, int32, int64 } = dtypes;
const [m, v, empty] = [input("m", [2, 3]), input("v", [5]), input("empty", [0, 2])];
const [picks, odd] = [input("picks", [2, 2], int64), input("odd", [2, 3])];
const n = UOp.variable("n", 1, 5);
const bindings = {
  m: new Float32Array([1, 2, 3, 4, 5, 6]),
  v: [1, 2, 3, 4, 5],
  empty: [],
  picks: [2n, 2n, -1n, 0n],
  odd: [1, Number.NaN, Number.NaN, 7, 2, 7],
  large: [2 ** 24, 1, 1],
  n: 2,
};
const along = (size, stride, dilation) => ({ windows: [{ axis: 0, size, stride, dilation }] });
const reduce = (reducer, source, ...axes) =>
  UOp.of("REDUCE", reducer.startsWith("arg") ? int32 : source.dtype, [source], { reducer, axes });
const updates = op("SHRINK", { starts: [0, 1], shape: [2, 2] }, m);

test.each([
  ["arithmetic with a scalar", m.lt(3).where(m.neg(), 0), [-1, -2, 0, 0, 0, 0]],
  ["iota", UOp.of("IOTA", int64, [], { size: n.add(1) }), [0n, 1n, 2n]],
  ["permute", op("PERMUTE", { order: [1, 2, 0] }, op("RESHAPE", { shape: [2, 1, 3] }, m)), [1, 4, 2, 5, 3, 6]],
  ["expand", op("EXPAND", { shape: [2, n] }, reduce("max", m, 1)), [3, 3, 6, 6]],
  ["pad", op("PAD", { before: [0, 1], after: [0, 0] }, m, UOp.const(float32, 9)), [9, 1, 2, 3, 9, 4, 5, 6]],
  ["shrink", op("SHRINK", { starts: [n], shape: [n] }, v), [3, 4]],
  ["an input of a variable size", input("v", [n]), [1, 2]],
  ["flip", op("FLIP", { axes: [1] }, m), [3, 2, 1, 6, 5, 4]],
  ["strided windows", op("WINDOW", along(2, 2, 1), v), [1, 2, 3, 4]],
  ["dilated windows", op("WINDOW", along(2, 1, 3), v), [1, 4, 2, 5]],
  ["unwindow", op("UNWINDOW", { ...along(3, 1, 1), shape: [5] }, op("WINDOW", along(3, 1, 1), v)), [1, 4, 9, 8, 5]],
  ["sum", reduce("sum", m, 0), [5, 7, 9]],
  ["a sum rounds once", reduce("sum", input("large", [3]), 0), [2 ** 24 + 2]],
  ["a product wraps", reduce("prod", m.cast(dtypes.uint8), 0, 1), [720 % 256]],
  ["an empty sum", reduce("sum", empty, 0), [0, 0]],
  ["an empty maximum", reduce("max", empty, 0), [-Infinity, -Infinity]],
  ["all", reduce("min", m.lt(5), 1), [1, 0]],
  ["a maximum keeps NaN", reduce("max", odd, 1), [Number.NaN, 7]],
  ["argmax takes NaN, and then the first", reduce("argmax", odd, 1), [1, 0]],
  ["argmin counts over all its axes", reduce("argmin", m.neg(), 1, 0), [5]],
  ["argmax of the identity", reduce("argmax", m.mul(-Infinity), 1), [0, 0]],
  ["scan", op("SCAN", { reducer: "sum", axis: 1 }, m), [1, 3, 6, 4, 9, 15]],
  ["gather", op("GATHER", { axis: 1 }, m, picks), [3, 3, 0, 4]],
  ["scatter sets in order", op("SCATTER", { axis: 1, mode: "set" }, m, picks, updates), [1, 2, 3, 6, 5, 6]],
  ["scatter adds", op("SCATTER", { axis: 1, mode: "add" }, m, picks, updates), [1, 2, 8, 10, 5, 6]],
  ["concat", op("CONCAT", { axis: 1 }, updates, m), [2, 3, 1, 2, 3, 5, 6, 4, 5, 6]],
  ["no dimensions", op("RESHAPE", { shape: [] }, reduce("sum", v, 0)), 15],
])("%s", (_, node, expected) => {
  verify(node);
  expect(evaluate(node, bindings)).toEqual(expected);
});

test.each([op("RESHAPE", { shape: [n, 2] }, m), op("SHRINK", { starts: [n], shape: [4] }, v), v.add(input("v", [n]))])(
  "variable sizes that turn out not to fit are an error: %s",
  (node) => {
    expect(() => evaluate(node, bindings)).toThrow(ShapeError);
  },
);
