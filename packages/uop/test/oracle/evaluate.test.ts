import { dtypes, pointerTo, vectorOf } from "@weft/dtype";
import { buffer, EvaluateError, evaluate, fold, load, loop, range, store, UOp, verify } from "@weft/uop";
import { execute } from "@weft/uop/internal";
import { expect, test } from "vitest";
import { chain, diamond, input, repeat, x } from "../graphs.js";

const { bool, float32, index, int32 } = dtypes;
const [data, out, tile] = ["data", "out", "tile"].map((name) => buffer(name, float32));
const [i, k] = [range("i", 2), range("k", 3)];
const at = (position) => UOp.const(index, position);
const sum = (ranges, term) => fold(ranges, ["sum"], [term])[0];
const bindings = { data: [1, 5, 3, 4, 2, 6], x: 5, i: 1 };
const row = load(data, i.mul(3).add(k));
const staged = UOp.of("STAGE", pointerTo(float32), [k, store(tile, k, row)], { ranges: 1, name: "tile", length: 4 });
const mask = UOp.of("VECTOR", vectorOf(bool, 2), [x.lt(6), x.lt(5)]);
const j = range("j", i.add(1));

test.each([
  ["an index", x.mul(8).add(3).floorMod(4), 3],
  ["64 bits", x.cast(dtypes.int64).shl(60), 5n << 60n],
  ["a vector", load(data, i, undefined, 2).add(1), [6, 4]],
  ["a lane", UOp.of("LANE", float32, [load(data, i, undefined, 2)], 1), 3],
  ["a masked load", load(data, x.add(9), x.lt(0)), 0],
  ["a mask for each lane", load(data, x, mask, 2), [6, 0]],
  ["a fold under a free range", sum([k], row), 12],
  ["a fold of vectors", sum([k], load(data, k.mul(2), undefined, 2)), [6, 15]],
  ["an extent that depends on an outer range", sum([i, j], j.add(1)), 4],
  ["an empty fold reads nothing", sum([range("none", 0)], load(data, at(99))), 0],
  ["a range that is bound again within", sum([k], k.add(sum([k], k)).mul(k)), 14],
  ["argmax beside another reducer", fold([k], ["min", "argmax"], [row, row, k.cast(int32)])[2], 2],
  ["a stage is filled anew for each outer turn", sum([i], load(staged, at(1))), 7],
  ["what a stage leaves unwritten", load(staged, at(3)), Number.NaN],
])("%s", (_, node, expected) => {
  verify(node);
  expect(evaluate(node, bindings)).toEqual(expected);
});

test("bound values are rounded to their type", () => {
  expect(evaluate(input("t", [2], dtypes.float16), { t: [2049, true] })).toEqual([2048, 1]);
});

test("deep graphs take no recursion, and shared nodes are computed once", () => {
  expect(evaluate(chain(), bindings)).toBe(100_005);
  expect(evaluate(diamond(), bindings)).toBe(65);
  const folds = repeat(x, 10_000, (node) => fold([k], ["max"], [node.add(k)])[0]);
  expect(evaluate(folds, bindings)).toBe(20_005);
});

test("execute writes the bound arrays, where gates allow", () => {
  const memory = { ...bindings, out: new Float32Array(3).fill(9) };
  execute(loop([i], [store(out, i, sum([k], row).neg(), i.ne(0))]), memory);
  expect([...memory.out]).toEqual([9, -12, 9]);
});

test("an ordered loop sees its earlier turns", () => {
  const turn = range("turn", 6, "ordered");
  const total = load(UOp.of("AFTER", out.dtype, [out, turn]), at(0)).add(load(data, turn));
  const kernel = UOp.of("SINK", dtypes.void, [
    store(out, at(0), UOp.const(float32, 0)),
    loop([turn], [store(out, at(0), total)]),
  ]);
  const memory = { ...bindings, out: [9] };
  verify(kernel);
  execute(kernel, memory);
  expect(memory.out).toEqual([21]);
});

test.each([
  [x, {}, 'no value is bound to "x"'],
  [x, { x: 0.5 }, '"x" holds index, but is given 0.5'],
  [input("t", [2]), { t: [1, 2, 3] }, '"t" needs 2 values, but is given 3'],
  [load(data, x), { data: 1, x: 0 }, 'the buffer "data" needs an array'],
  [load(data, x, undefined, 2), bindings, 'out of range at element 6 of "data", which has 6'],
  [loop([], []), {}, "a LOOP has no value"],
])("bad input %# is refused", (node, given, message) => {
  expect(() => evaluate(node, given)).toThrow(EvaluateError);
  expect(() => evaluate(node, given)).toThrow(message);
});
