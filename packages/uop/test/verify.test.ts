import { dtypes, pointerTo, vectorOf } from "@weft/dtype";
import { buffer, loop, range, store, UOp, VerifyError, verify } from "@weft/uop";
import { expect, test } from "vitest";
import { chain, diamond, input, tensorOp as op, x } from "./graphs.js";

const { float32, index, int32 } = dtypes;
const [m, one, out, i] = [input("m", [2, 3]), UOp.const(float32, 1), buffer("out", float32), range("i", 4)];
const window = (size) => ({ windows: [{ axis: 1, size, stride: 1, dilation: 1 }] });

test.each([
  [UOp.of("ADD", index, [x]), "takes 2 sources, but has 1"],
  [UOp.of("ADD", index, [x, one]), "each operand must be index, but is float32"],
  [UOp.of("LT", index, [x, x]), "the result must be bool"],
  [UOp.of("SHL", index, [x, x.constLike(1)]).add(1), "SHL: it is not defined on index, in x << 1"],
  [UOp.of("WHERE", float32, [x, one, one]), "the condition must be bool"],
  [UOp.of("BITCAST", dtypes.int8, [one]), "differ in width"],
  [UOp.of("CONST", dtypes.uint8, [], 256), "256 is not a value of uint8"],
  [x.withSources([x, i]), "its limits must be index scalars that use no range"],
  [UOp.of("VECTOR", vectorOf(index, 4), [x]), "takes 4 sources"],
  [UOp.of("LANE", index, [UOp.const(vectorOf(index, 4), 0)], 4), "indexx4 has no lane 4"],
  [x.add(UOp.variable("x", 0, 7, int32).cast(index)), "stands for both index and int32"],
  [op("ADD", undefined, m, input("v", [3])), "must be [2, 3], but is [3]"],
  [UOp.of("INPUT", float32, [], { name: "v", shape: [-1] }), "[-1] are not all sizes"],
  [op("RESHAPE", { shape: [4] }, m), "[2, 3] and [4] differ"],
  [op("PERMUTE", { order: [0, 0] }, m), "not distinct axes"],
  [op("EXPAND", { shape: [4, 3] }, m), "cannot expand [2, 3] to [4, 3]"],
  [op("PAD", { before: [0, 0], after: [1, 1] }, m, m), "the shape of the fill"],
  [op("SHRINK", { starts: [0, 2], shape: [2, 2] }, m), "ends at 4 on axis 1"],
  [op("WINDOW", window(0), m), "must be positive"],
  [op("UNWINDOW", { ...window(2), shape: [2, 4] }, op("WINDOW", window(2), m)), "must be [2, 3, 2]"],
  [op("REDUCE", { reducer: "argmax", axes: [0] }, m), "must be int32"],
  [op("SCAN", { reducer: "sum", axis: 2 }, m), "axes of 2 dimensions"],
  [op("GATHER", { axis: 0 }, m, m), "the indices must be integers"],
  [op("SCATTER", { axis: 0, mode: "add" }, m, input("p", [1, 3], int32), m), "the shape of the updates"],
  [op("CONCAT", { axis: 0 }, m, input("v", [2, 2])), "the shape of a part"],
  [UOp.of("LOAD", float32, [out, one]), "the index must be an integer"],
  [UOp.of("STORE", dtypes.void, [out, x, x]), "the value must be float32"],
  [store(out, x, m), "cannot be part of a kernel"],
  [UOp.of("LOAD", float32, [out, x, x]), "the mask must be bool"],
  [UOp.of("AFTER", pointerTo(float32), [out, i]), "must be an ordered range"],
  [UOp.of("LOOP", dtypes.void, [i, one], { ranges: 1 }), "must be stores and loops"],
  [loop([], [store(out, i, one)]), "no loop binds the range i"],
  [loop([i], [store(out, range("i", 5), one)]), "another range that is also called i"],
  [loop([range("j", i), i], []), "an extent depends on i"],
  [UOp.of("FOLD", dtypes.void, [i, one], { ranges: 1, reducers: ["argmax"] }), "take 2 terms, but it has 1"],
])("%s: %s", (node, message) => {
  expect(() => verify(node)).toThrow(VerifyError);
  expect(() => verify(node)).toThrow(message);
});

test("deep graphs pass", () => expect([chain(), diamond()].map(verify)).toEqual([undefined, undefined]));

test("a user's checks see every node, after the built-in ones", () => {
  const checks = [(node) => (node.op === "NEG" ? "this target cannot negate" : undefined)];
  verify(x.add(1), { checks });
  expect(() => verify(x.neg().add(1), { checks })).toThrow("NEG: this target cannot negate, in -x");
  expect(() => verify(x.neg().replace({ src: [x, x] }), { checks })).not.toThrow("cannot negate");
  expect(() => verify(x, { checks: [() => false] })).toThrow("must return a fault or undefined");
});
