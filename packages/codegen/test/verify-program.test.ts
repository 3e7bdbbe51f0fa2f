import { CompileError, type Program, type Statement, type Target, verifyProgram } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes, vectorOf } from "@weft/dtype";
import { buffer, range, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { assign, declare, int, named, program, read, repeat, splat, vector, write } from "./programs.js";

const { bool, int32, float16, float32, float64, index } = dtypes;
const { target } = wasmRenderer();
const [zero, one, yes] = [int(0), UOp.const(float32, 1), UOp.const(bool, true)];
const kernel = (body: Statement[], rest?: Partial<Program>) => program({ out: float32, a: float32 }, body, rest);

function refuses(code: Program, problem: string, changes: Partial<Target> = {}) {
  const verify = () => verifyProgram(code, { ...target, ...changes });
  expect(verify).toThrow(CompileError);
  expect(verify).toThrow(problem);
}

test.each<[string, Statement[]]>([
  ["x is declared twice", [repeat("i", zero, declare("x", one)), declare("x", one)]],
  ["a is declared twice", [declare("a", one)]],
  ['"x y" is not a plain identifier', [declare("x y", one)]],
  ["x is not in scope", [declare("x", named("x"))]],
  ["y is not in scope", [repeat("i", zero, declare("y", zero)), declare("x", named("y"))]],
  ["i is not in scope", [repeat("i", zero), declare("x", named("i"))]],
  ["x is float32, but is used as int32", [declare("x", one), declare("y", named("x"))]],
  ["x is assigned, but is not mutable", [declare("x", one), assign("x", one)]],
  ["x is float32, but is assigned int32", [declare("x", one, true), assign("x", zero)]],
  ["a is stored to, but is not marked as written", [write("a", zero, one)]],
  ["out is float32*, but int32 is stored to it", [write("out", zero, zero)]],
  ["a store to out has an index of float32", [write("out", one, one)]],
  ["a store of float32 to out cannot have a mask", [write("out", zero, one, yes)]],
  ["cannot have a mask of int32x4", [write("out", zero, splat(one), splat(zero))]],
  ["the extent of i must be a constant or a name", [repeat("i", zero.add(1))]],
  ["a condition is boolx4", [{ kind: "if", condition: splat(yes), body: [] }]],
])("statements: %s", (problem, body) => refuses(kernel(body), problem));

test.each<[string, UOp]>([
  ["the target has no type index", UOp.const(index, 1)],
  ["the target has no type float16", one.cast(float16)],
  ["the target has no type float64x4", splat(one).cast(float64)],
  ["the target has no type float32x2", vector([one, one])],
  ["the target has no EXP on float32, in exp(1.0)", one.exp()],
  ["the target has no IDIV on int32x4", splat(zero).idiv(2)],
  ["ADD cannot make float32 of (float32, int32)", UOp.of("ADD", float32, [one, zero])],
  ["SQRT cannot make int32", UOp.of("SQRT", int32, [zero])],
  ["BITCAST cannot make float64", UOp.of("BITCAST", float64, [one])],
  ["WHERE cannot make float32 of (boolx4", UOp.of("WHERE", float32, [splat(yes), one, one])],
  ["VECTOR cannot make", UOp.of("VECTOR", vectorOf(float32, 4), [one, one, one, zero])],
  ["LANE cannot make", UOp.of("LANE", float32, [splat(one)], 4)],
  ["LOAD cannot make", UOp.of("LOAD", float32, [buffer("a", float32), one])],
  ["a is float32*, but is used as int32*", read("a", int32, zero)],
  ["a is memory, but is used as a value", read("a", float32, zero).src[0]],
  ["a program cannot hold a RANGE", UOp.of("RANGE", int32, [zero], range("r", 1).arg)],
])("expressions: %s", (problem, value) => refuses(kernel([declare("x", value)]), problem));

test("a while needs a target that has it, and a mutable bool", () => {
  const looping = (mutable: boolean) =>
    kernel([declare("going", yes, mutable), { kind: "while", condition: named("going", bool), body: [] }]);
  verifyProgram(looping(true), target);
  refuses(looping(false), "must be the name of a mutable bool");
  refuses(looping(true), "it has a while loop, and the target has none", { whileLoops: false });
});

test("the target's limits hold", () => {
  const five = program({ out: bool, a: bool, b: bool, c: bool, d: bool }, []);
  refuses(five, "it has 5 buffers, past the limit of 4", { maxBuffers: 4 });
  refuses(kernel([], { locals: [{ name: "tile", dtype: float32 }] }), "no local memory", { maxLocalBytes: 0 });
  refuses(program({ out1: bool, out2: bool }, []), "it has 2 outputs", { writes: "own-element" });
  refuses(kernel([declare("x", splat(one))]), "no type float32x4", { vectors: undefined });
  refuses(program({ out: float16 }, []), "out is float16, which is no scalar type of the target");
  refuses(kernel([], { grid: [{ name: "i", dtype: float32 }] }), "the grid axis i is float32");
});
