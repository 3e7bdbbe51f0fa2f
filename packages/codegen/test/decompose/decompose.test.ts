import { convert, dtypes, fromStorage, pointerTo, toStorage, vectorOf } from "@weft/dtype";
import { buffer, evaluate, load, loop, Ops, range, store, UOp, verify } from "@weft/uop";
import { arityOf, execute, isAlu, isDefinedOn } from "@weft/uop/internal";
import { describe, expect, test } from "vitest";
import { decompose, decomposeIndices } from "../../dist/decompose/index.js";
import { CompileError } from "../../dist/errors.js";
import { minimal } from "./targets.js";

const { bfloat16, bool, float16, float32, float64, index, int32, int64, uint8, uint16 } = dtypes;
const exactOps = Object.values(Ops).filter((op) => isAlu(op) && !/^(EXP|LOG|POW|SIN|COS|TANH|ERF|WHERE)|CAST/.test(op));
const opsIn = (node) => node.toposort().map(({ op }) => op);

test.each([bool, uint8, int32, int64, float32, float64, index])(
  "every exact op on $name reduces to the base",
  (dtype) => {
    const numbers = [0, 1, -1, 7, -7, 2, -3, 2 ** 24 - 1];
    const extra = dtype.kind === "float" ? [-0, NaN, Infinity, -Infinity, 2.5, -0.3, 3.5] : dtype.bits ? [2 ** 31] : [];
    const values = [...numbers, ...extra].map((value) => convert(dtype, value));
    const data = { a: values.flatMap(() => values), b: values.flatMap((value) => values.map(() => value)) };
    const [a, b] = ["a", "b"].map((name) => UOp.of("INPUT", dtype, [], { name, shape: [data.a.length] }));
    for (const op of exactOps.filter((each) => isDefinedOn(each, dtype))) {
      const node = a.alu(op, ...[b, a].slice(0, arityOf(op) - 1));
      const lowered = decomposeIndices(decompose(node, minimal), minimal);
      expect(opsIn(lowered).filter((used) => isAlu(used) && !minimal.ops.includes(used))).toEqual([]);
      expect(evaluate(lowered, data), op).toEqual(evaluate(node, data));
    }
  },
);

test("what the target has is left alone", () => {
  const node = UOp.variable("x", -1, 1, float16).exp().neg();
  expect(decompose(node, { ...minimal, dtypes: [float16], ops: ["EXP", "NEG"] })).toBe(node);
});

test("indices wait for decomposeIndices, and need no correction where they are not negative", () => {
  const i = range("i", 100);
  const node = i.floorDiv(7).sub(i.floorMod(7)).le(3);
  expect(decompose(node, minimal).equals(node)).toBe(true);
  const target = { ...minimal, ops: [...minimal.ops, "SUB", "MOD", "LE"] };
  expect(decomposeIndices(node, target).equals(i.idiv(7).sub(i.mod(7)).le(3))).toBe(true);
  expect(evaluate(decomposeIndices(i.sub(9).floorDiv(7), target), { i: 1 })).toBe(-2);
});

describe.each([float16, bfloat16])("a target without $name", (half) => {
  /** Runs a kernel before and after decomposing, with 16-bit floats as their bits after, and compares `out`. */
  function expectSame(kernel, from, input, to) {
    const lowered = decompose(kernel, minimal);
    verify(lowered);
    expect(lowered.toposort().filter(({ dtype }) => dtype.element === half)).toEqual([]);
    const plain = { in: [...input], out: new Array(input.length).fill(0) };
    const stored = { in: toStorage(from, input), out: toStorage(to, plain.out) };
    execute(kernel, plain);
    execute(lowered, stored);
    expect([...fromStorage(to, stored.out)]).toEqual(plain.out);
  }
  const mapping = (from, to, length, formula) => {
    const i = range("i", length);
    return loop([i], [store(buffer("out", to), i, formula(load(buffer("in", from), i)))]);
  };
  // Every exponent, with the fractions at which carries and ties happen.
  const patterns = Uint16Array.from({ length: 4096 }, (_, i) => (i >> 2) * 64 + [0, 1, 62, 63][i & 3]);
  const values = [...fromStorage(half, patterns)];

  test("widens", () => {
    const kernel = mapping(half, float32, values.length, (x) => x.cast(float32));
    expectSame(kernel, half, values, float32);
  });

  test("narrows, with ties to even", () => {
    const next = fromStorage(
      half,
      patterns.map((bits) => bits + 1),
    );
    const ties = values.map((value, i) => (value + next[i]) / 2);
    const input = [...ties, ...ties.map((tie) => tie * (1 + 2 ** -23)), 65519.996, 65520, 3.4e38, 1e-45].map(
      Math.fround,
    );
    expectSame(
      mapping(float32, half, input.length, (x) => x.cast(half)),
      float32,
      input,
      half,
    );
  });

  test("rounds after each op, through a stage, a mask, a select and vectors", () => {
    const [k, i] = [range("k", 8), range("i", 2)];
    const x = load(buffer("in", half), k, k.lt(7));
    const fill = store(buffer("tile", half), k, x.lt(0).where(-1.5, x.mulAdd(x, 0.1).sqrt()));
    const tile = UOp.of("STAGE", pointerTo(half), [k, fill], { ranges: 1, name: "tile", length: 8 });
    const four = load(tile, i.mul(4), undefined, 4);
    const reversed = [3, 2, 1, 0].map((lane) => UOp.of("LANE", half, [four], lane));
    const value = UOp.of("VECTOR", vectorOf(half, 4), reversed).add(four.cast(int32).cast(half));
    const input = [0.3, -2, 300, NaN, 1e-6, 7.7, -0, 5].map((number) => convert(half, number));
    expectSame(loop([i], [store(buffer("out", half), i.mul(4), value)]), half, input, half);
  });

  test("copies bits without converting them", () => {
    const copy = (dtype) => mapping(dtype, dtype, 4, (x) => x);
    expect(decompose(copy(half), minimal).equals(copy(uint16))).toBe(true);
  });
});

test.each([
  [UOp.variable("x", 0, 1, float32).div(3), { ops: ["ADD"] }, "DIV of float32: the target lacks DIV"],
  [load(buffer("a", float64), range("i", 4)), { dtypes: [float32] }, "the target lacks float64"],
  [UOp.variable("x", 0, 1, float16), {}, "VARIABLE of float16: the target lacks float16"],
])("what no rule replaces is an error: %#", (node, changes, message) => {
  const attempt = () => decompose(node, { ...minimal, ...changes });
  expect(attempt).toThrow(CompileError);
  expect(attempt).toThrow(message);
});
