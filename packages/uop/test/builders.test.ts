import { DTypeError, dtypes, limits, vectorOf } from "@weft/dtype";
// biome-ignore format: one list
import {
  bindVariables, buffer, evaluate, execAlu, fold, freeVariables, graphRewrite, identityOf, load, loop, opGroups, PatternMatcher,
  PatternTable, range, rule, ShapeError, store, UOp, UPat, verify, when,
} from "@weft/uop";
import { arityOf, isDefinedOn } from "@weft/uop/internal";
import { expect, test } from "vitest";
import { input, x, y } from "./graphs.js";

const { bool, float32, index, int32 } = dtypes;
const scalars = Object.values(dtypes).filter(({ kind }) => kind !== "void");
const [f, g] = ["f", "g"].map((name) => UOp.variable(name, float32));
const [m, out, i] = [input("m", [2, 3]), buffer("out", float32), range("i", 4)];
const pair = UOp.vector([f, g]);
const bindings = { f: 8, g: 2, m: [1, 2, 3, 4, 5, 6] };

function accepts(make) {
  try {
    make();
    return true;
  } catch (error) {
    if (!/^(DType|Shape|Verify)Error/.test(error.name)) throw error;
    return false;
  }
}

test("arithmetic is refused at the call just where the verifier would refuse it", () => {
  const operands = [...scalars, vectorOf(bool, 2), vectorOf(float32, 4)].map((dtype) =>
    UOp.variable(dtype.name, dtype),
  );
  operands.push(out, UOp.sink([]), m, input("v", [3]), m.lt(0));
  const disagreements = [];
  for (const op of opGroups.alu) {
    const converts = op === "CAST" || op === "BITCAST";
    for (const a of operands) {
      for (const b of operands.filter((each) => converts || op === "WHERE" || each.dtype === a.dtype || each === m)) {
        if (converts && (b.dtype.element === a.dtype.element || b.dtype.element !== b.dtype || b.dtype.kind === "void"))
          continue;
        const rest = Array(arityOf(op) - 1).fill(b);
        const compared = opGroups.comparison.includes(op) ? bool : b.dtype;
        const dtype =
          op === "WHERE" ? b.dtype : converts || compared === bool ? vectorOf(compared, a.dtype.lanes) : a.dtype;
        const raw = UOp.of(op, converts || op === "WHERE" || opGroups.comparison.includes(op) ? dtype : a.dtype, [
          a,
          ...rest,
        ]);
        const build = () => (converts ? a[op.toLowerCase()](b.dtype) : a.alu(op, ...rest));
        if (accepts(build) !== accepts(() => verify(raw))) disagreements.push(`${op} ${a} ${b}`);
      }
    }
  }
  expect(disagreements).toEqual([]);
});

// biome-ignore format: a table
test.each([
  [() => UOp.variable("i", 0, 15).div(2), DTypeError, "DIV is not defined on index; use floorDiv or idiv"],
  [() => x.where(f, 0), DTypeError, "the condition must be bool"],
  [() => x.cast(dtypes.void), DTypeError, "CAST is not defined on void"],
  [() => x.cast("float"), DTypeError, "float is not a dtype"],
  [() => x.cast(int32).gt(2 ** 31), DTypeError, "cannot hold"],
  [() => f.add(undefined), TypeError, "expected a number, but got undefined"],
  [() => f.add("1"), TypeError, "expected a number"],
  [() => f.alu("ADD"), TypeError, "ADD is not an arithmetic operation on 1 operands"],
  [() => f.alu("LOAD", f), TypeError, "LOAD is not an arithmetic operation"],
  [() => m.add(input("v", [3])), ShapeError, "the shapes are [2, 3] and [3]"],
  [() => pair.lane(2), RangeError, "float32x2 has no lane 2"],
  [() => UOp.vector([f, x]), DTypeError, "the lanes are float32 and index"],
  [() => UOp.vector([pair, pair]), DTypeError, "cannot make a vector"],
  [() => UOp.vector([]), TypeError, "one or more lanes"],
  [() => UOp.input("m", [-1], float32), ShapeError, "[-1] are not all sizes"],
  [() => UOp.input("m", [f], float32), ShapeError, "not all sizes"],
  [() => pair.reshape([1]), DTypeError, "a tensor cannot hold float32x2"],
  [() => m.reshape([4]), ShapeError, "reshape: [2, 3] and [4] differ"],
  [() => m.reshape(6), ShapeError, "not all sizes"],
  [() => m.permute([1]), ShapeError, "must name all 2 axes"],
  [() => m.expand([4, 3]), ShapeError, "cannot expand"],
  [() => m.pad([1], [1]), ShapeError, "must have 2 sizes"],
  [() => m.pad([0, 0], [1, 1], x), DTypeError, "the fill must be float32"],
  [() => m.pad([0, 0], [1, 1], m), ShapeError, "the fill must have no dimensions"],
  [() => m.shrink([0, 2], [2, 2]), ShapeError, "ends at 4 on axis 1"],
  [() => m.flip([2]), ShapeError, "not distinct axes"],
  [() => m.window([{ axis: 1, size: 9, stride: 1, dilation: 1 }]), ShapeError, "not all sizes"],
  [() => m.reduce("mean", [0]), ShapeError, "mean is not a reducer"],
  [() => UOp.variable("v", 3), TypeError, "two limits, or none"],
  [() => UOp.variable("v", 0, NaN, int32), RangeError, "cannot be int32"],
  [() => UOp.variable("v", 0, i), DTypeError, "use no range"],
  [() => UOp.variable("v", 0, x, int32), DTypeError, "index scalars"],
  [() => range("k", f), DTypeError, "the extent must be index"],
  [() => load(f, x), DTypeError, "expected a buffer"],
  [() => load(out, f), DTypeError, "the index must be an integer"],
  [() => load(out, x, pair.lt(0), 4), DTypeError, "the mask must be boolx4"],
  [() => store(out, x, x), DTypeError, "the value must be float32"],
  [() => loop([x], []), TypeError, "expected ranges"],
  [() => loop([i], [f]), TypeError, "expected stores and loops"],
  [() => fold([i], ["mean"], [f]), TypeError, "mean is not a reducer"],
  [() => fold([i], ["argmax"], [f]), TypeError, "take 2 terms"],
  [() => fold([i], ["argmax"], [f, f]), DTypeError, "term 1 of argmax must be int32"],
  [() => identityOf("XOR", float32), DTypeError, "not defined on float32"],
])("%s is refused", (build, kind, words) => {
  expect(build).toThrow(kind);
  expect(build).toThrow(words);
});

// biome-ignore format: a table
test.each([
  ["gt", f, [g], 1], ["gt", f, [8], 0], ["ge", f, [8], 1], ["ge", f, [NaN], 0], ["pow", f, [g], 64],
  ["exp2", g, [], 4], ["log2", f, [], 3], ["log10", f.add(g), [], 1], ["log1p", g, [], Math.fround(Math.log(3))],
  ["sin", g, [], Math.fround(Math.sin(2))], ["cos", g, [], Math.fround(Math.cos(2))],
  ["lane", pair, [1], 2],
  ["reshape", m, [[3, 2]], [1, 2, 3, 4, 5, 6]],
  ["permute", m, [[1, 0]], [1, 4, 2, 5, 3, 6]],
  ["expand", f.reshape([1]), [[2]], [8, 8]],
  ["pad", m, [[0, 1], [0, 0]], [0, 1, 2, 3, 0, 4, 5, 6]],
  ["pad", m, [[0, 0], [0, 1], 9], [1, 2, 3, 9, 4, 5, 6, 9]],
  ["shrink", m, [[1, 1], [1, 2]], [5, 6]],
  ["flip", m, [[1]], [3, 2, 1, 6, 5, 4]],
  ["window", m, [[{ axis: 1, size: 2, stride: 1, dilation: 1 }]], [1, 2, 2, 3, 4, 5, 5, 6]],
  ["reduce", m, ["argmax", [1]], [2, 2]],
])("%s of %s builds a node, and the pattern that matches it", (method, receiver, given, value) => {
  const node = receiver[method](...given);
  verify(node);
  expect(evaluate(node, bindings)).toEqual(value);
  const captured = (...rest) => new PatternTable([when(UPat.var("a")[method](...rest), ({ a }) => a)]).match(node);
  expect(captured(...given.map((each) => (each instanceof UOp ? UPat.var("b") : each)))).toBe(receiver);
  if (node.arg === undefined) return;
  expect(captured()).toBe(receiver);
  expect(captured([7])).toBeUndefined();
});

test("patterns have every method that builds a node from another", () => {
  const methodsOf = (type) => Object.getOwnPropertyNames(type.prototype);
  // biome-ignore format: one list
  expect(methodsOf(UOp).filter((name) => !methodsOf(UPat).includes(name))).toEqual([
    "is", "cases", "value", "equals", "dependsOn", "withSources", "replace", "toposort", "substitute", "toString", "constLike",
  ]);
  const table = new PatternTable([when(UPat.vector([UPat.var("a"), UPat.var("b")]), ({ b }) => b)]);
  expect([table.match(pair), table.match(UOp.vector([f, g, f]))]).toEqual([g, undefined]);
});

test("a constant like a node can take its place, in a vector or a tensor too", () => {
  const rules = new PatternMatcher([rule("to-zero", UPat.var("a").neg(), ({ a }) => a.constLike(0))]);
  const values = [f, pair, m].map((node) => evaluate(graphRewrite(node.neg(), rules)));
  expect(values).toEqual([0, [0, 0], [0, 0, 0, 0, 0, 0]]);
});

test("each group of operations has its property and no other operation does, and each identity is exact", () => {
  const samplesOf = (dtype) =>
    (dtype.kind === "float" ? [0, -0, 1, 2, -4, NaN, Infinity, -Infinity] : [0, 1, 2, 3, 7, -5]).map(
      (value) => UOp.const(dtype, value).value,
    );
  const holdsAlways = (law) => (op) =>
    scalars
      .filter((dtype) => isDefinedOn(op, dtype))
      .every((dtype) => {
        const values = samplesOf(dtype);
        const apply = (a, b) => execAlu(op, dtype, [a, b]);
        return values.every((a) => values.every((b) => values.every((c) => Object.is(...law(apply, a, b, c)))));
      });
  const having = (law) => opGroups.binary.filter(holdsAlways(law)).toSorted();
  // The dot products of like integers commute too, but no rule gains from that.
  expect(having((op, a, b) => [op(a, b), op(b, a)])).toEqual([...opGroups.commutative, "DOT_I16", "DOT_I8"].toSorted());
  expect(having((op, a, b, c) => [op(op(a, b), c), op(a, op(b, c))])).toEqual(opGroups.associative.toSorted());
  expect(having((op, a) => [op(a, a), a])).toEqual(opGroups.idempotent.toSorted());
  for (const op of opGroups.associative) {
    for (const dtype of scalars.filter((each) => isDefinedOn(op, each))) {
      const values = [...samplesOf(dtype), limits(dtype).min, limits(dtype).max];
      expect(values.map((value) => execAlu(op, dtype, [identityOf(op, dtype).value, value]))).toEqual(values);
    }
  }
  expect(identityOf("SUB", int32)).toBeUndefined();
});

test("a variable may have no limit, on one side or on both", () => {
  const made = [UOp.variable("v"), UOp.variable("v", 1, Infinity, dtypes.int64), UOp.variable("v", bool), f];
  expect(made.map(({ dtype, arg }) => [dtype, arg.min, arg.max])).toEqual([
    [index, -Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER],
    [dtypes.int64, 1n, 2n ** 63n - 1n],
    [bool, 0, 1],
    [float32, -Infinity, Infinity],
  ]);
});

test("or limits that are expressions", () => {
  const v = UOp.variable("v", y, x.sub(1));
  verify(v);
  expect(freeVariables(v).map(String)).toEqual(["y", "x", "v"]);
  expect(evaluate(v.add(1), { v: 3 })).toBe(4);
  expect(bindVariables(v, { v: 3, x: 4 }).value).toBe(3);
  expect(() => bindVariables(v, { v: 4, x: 4 })).toThrow("cannot be 4");
  expect(() => bindVariables(bindVariables(v, { y: 2 }), { v: 1 })).toThrow("cannot be 1");
});
