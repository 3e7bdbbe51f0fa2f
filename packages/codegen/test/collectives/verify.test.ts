import { CompileError, type Program, reference, type Statement, verifyProgram } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { declare, int, named, program, read, repeat, write } from "../programs.js";
import { atomic, barrier, id, reduce, shuffle } from "./cases.js";
import { plain, sized } from "./devices.js";

const { int32, int64, float16, float32 } = dtypes;
const [zero, one] = [int(0), UOp.const(float32, 1)];
const cells = { name: "cells", dtype: int32, length: 1, atomic: true };
const kernel = (body: Statement[], rest?: Partial<Program>) =>
  program({ out: int32, a: float32 }, body, { threads: 64, locals: [cells], ...rest });
const matrix = (name: string, rest: object) => ({ kind: "matrix", name, ...rest }) as Statement;
const result = matrix("c", { op: "declare", type: { role: "result", dtype: float32, rows: 8, columns: 4 } });
const place = { buffer: "a", index: zero, stride: 4, columnMajor: false };

function refuses(code: Program, problem: string, device = sized(4)) {
  const verify = () => verifyProgram(code, device.renderer.target);
  expect(verify).toThrow(CompileError);
  expect(verify).toThrow(problem);
}

test.each<[string, UOp]>([
  ["ATOMIC must be the whole value of a let", atomic("load", "cells", int32, zero).add(1)],
  ["SHUFFLE must be the whole value of a let", shuffle("up", zero, zero).neg()],
  ["out is accessed by an ATOMIC, but is not marked as atomic", atomic("load", "out", int32, zero)],
  ["cells is atomic, so only an ATOMIC may access it", read("cells", int32, zero)],
  ["ATOMIC cannot make int32", atomic("compare-exchange", "cells", int32, zero, zero)],
  ["SHUFFLE cannot make float32", shuffle("xor", one, one)],
  ["the target has no SHUFFLE up of int64", shuffle("up", zero.cast(int64), zero)],
  ["WORKGROUP_REDUCE sum of int32, which must be lowered first", reduce("WORKGROUP_REDUCE", "sum", zero)],
  ["SUBGROUP_REDUCE max of float32, which must be lowered first", reduce("SUBGROUP_REDUCE", "max", one)],
  ["ID globals, which must be lowered first", id("globals")],
])("values: %s", (problem, value) => refuses(kernel([declare("x", value)]), problem));

test.each<[string, Statement[]]>([
  ["cells is atomic, so only an ATOMIC may access it", [write("cells", zero, zero)]],
  ["SUBGROUP_REDUCE must be the whole value of a let", [write("out", zero, reduce("SUBGROUP_REDUCE", "sum", zero))]],
  [
    "no matrix left float16[4, 4]",
    [matrix("x", { op: "declare", type: { role: "left", dtype: float16, rows: 4, columns: 4 } })],
  ],
  ["no product of the matrices result", [result, matrix("c", { op: "multiply", left: "c", right: "c" })]],
  ["a is not a matrix", [matrix("a", { op: "fill", value: one })]],
  ["c is not in scope", [repeat("i", zero, result), matrix("c", { op: "fill", value: one })]],
  ["c is void, but is used as float32", [result, declare("x", named("c", float32))]],
  ["the matrix c holds float32, but is given int32", [result, matrix("c", { op: "scale", value: zero })]],
  ["needs a stride of at least 8, not 4", [result, matrix("c", { op: "load", ...place, columnMajor: true })]],
  ["the matrix c has an index of float32", [result, matrix("c", { op: "load", ...place, index: one })]],
  ["out is int32*, but the matrix c holds float32", [result, matrix("c", { op: "load", ...place, buffer: "out" })]],
  ["a load of the matrix c cannot have a mask", [result, matrix("c", { op: "load", ...place, mask: zero.eq(0) })]],
  ["a is stored to, but is not marked as written", [result, matrix("c", { op: "store", ...place })]],
])("statements: %s", (problem, body) => refuses(kernel(body), problem));

test("declarations", () => {
  refuses(kernel([], { threads: 257 }), "it has 257 threads, and the target takes from 1 to 256");
  refuses(kernel([result], { threads: 32 }), "matrices need a multiple of 64 threads, not 32");
  refuses(kernel([], { locals: [{ name: "tile", dtype: int32 }] }), "the local tile needs a fixed length");
  refuses(kernel([], { locals: [{ ...cells, dtype: float32 }] }), "cells is atomic, but is float32");
  refuses(kernel([], { locals: [], buffers: [{ ...cells, written: false }] }), "is not marked as written");
});

test("a target has only what it declares", () => {
  refuses(kernel([declare("x", id("lane"))]), "the target has no ID lane", plain());
  refuses(kernel([declare("x", id("subgroups"))]), "the target has no ID subgroups", sized(4, { numbered: false }));
  refuses(kernel([], { threads: 1 }), "cells is atomic, and the target has no workgroups", reference());
  for (const [statement, name] of [
    [barrier, "barrier"],
    [declare("x", id("thread")), "ID"],
    [result, "matrix"],
  ] as const) {
    const code = program({}, [statement]);
    refuses(code, name, reference());
    expect(() => wasmRenderer().render(code)).toThrow(name);
  }
  expect(() => wasmRenderer().render(kernel([]))).toThrow("it has no workgroups");
});
