import { dtypes } from "@weft/dtype";
import { evaluate, fromJson, ParseError, parse, print, toJson, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { input, x } from "../graphs.js";

const f = UOp.variable("f", dtypes.float32);
const n = UOp.variable("n", dtypes.int32);

test.each([
  ["2 + 3 * x", 17],
  ["x - 2 - 1", 2],
  ["x-2", 3],
  ["100 // x // 3", 6],
  ["-x // 2", -3],
  ["x-max(x, 7)", -2],
  ["x > 4 | x < 2 & x == 0", 1],
  ["1 << n + 1", 64],
  ["n >> 1 >= 2", 1],
  ["~n ^ 1", -5],
  ["f * 2 + 0.5", 10.5],
  ["1 + 0.5", 1.5],
  ["(1 - 2) as uint8", 255],
  ["18446744073709551615 as uint64", 2n ** 64n - 1n],
  ["\r\n  y = x + 1\r\n\r\n  y *\u00a0y \r\n", 36],
  ["s = fold:\n\tfor k < x:\n\t\tsum(k)\ns + 1", 11],
])("%j, with each name at 5, is %s", (text, value) => {
  expect(evaluate(parse(text, { scope: [f, n] }), { x: 5, n: 5, f: 5 })).toBe(value);
});

test("a name is what the scope has, or else an index with no limits", () => {
  expect(parse("x + y", { scope: [x.mul(2)] }).equals(x.add(UOp.variable("y")))).toBe(true);
  expect(print(parse("(x + 3) * 8"))).toBe("(x + 3) * 8");
});

// What stands between « and » is what must be pointed at.
test.each([
  ["«»", "the line ends"],
  ["x +«»\ny", "the line ends"],
  ["x + «*» 2", 'found "*"'],
  ["2 «x»", "expected an operator"],
  ["x «&&» y", "write &"],
  ["x «😀» 2", 'found "😀"'],
  ["x * «(»y + 1", "nothing closes"],
  ['x + «"»y', "nothing closes"],
  ['«"\\q"»', "not a string"],
  ["«x / 2»", "write //"],
  ["1 + x * «1.5»", "1.5 is not a value of index; x is not declared, and so is an index"],
  ["«256» as uint8", "not a value of uint8"],
  ["«9007199254740992»", "not a value of index"],
  ["«x» as int32", "this is index, and not int32"],
  ["x as «float»", "not a dtype"],
  ["«constructor»(1)", "no operation constructor"],
  ["«min(x)»", "takes 2 sources"],
  ["«where(x, 1, 2)»", "the condition must be bool"],
  ["«$3» + 1", "$3 is not defined"],
  ["x: index = variable(0, 7)\nx + «y»", "y is not defined"],
  ["«x: int8 = variable(3, 2)»", "no value lies"],
  ["«m»[0]", "not a buffer"],
  ["«x»\ny", "one result"],
  ["m: int32[] = buffer\nfor i < 2:\n    m[i] = 1\n  «»m[i] = 2", "not indented like"],
  ["m: int32[] = buffer\n«for i < 2 (fast)»:\n  m[i] = 1", 'arg.kind must be "ordered" or'],
  ["m: int32[] = buffer\nfor i < 2:\n  «m[i] = i»", "must be int32, but is index"],
  ["«for i < 2»:\n  i", "must be stores and loops"],
  ["s = fold:\n  for i < 2:\n    «mean»(i)", "no combiner mean"],
  ["m: int32[2] = input\n«reshape(m, shape: [3])»", "differ in their number of elements"],
  ["m: int32[2] = input\n«flip(m, axis: 0)»", 'arg has no field "axis"'],
  ["m: int32[2] = input\n«k: int32[3] = -m»", "the shape is [2], and not [3]"],
  ["«combiner c from (int32 0)»:\n  (a0, b0)", "combines to (int32, int32)"],
  ["@«rsqrt»(1.0)", "no intrinsic @rsqrt"],
  [`${"(".repeat(250)}«»${"(".repeat(20_000)}`, "nested over 250 deep"],
])("fault %#", (marked, words) => {
  const [start, end] = [marked.indexOf("«"), marked.indexOf("»") - 1];
  const before = marked.slice(0, start).split("\n");
  const [line, column] = [before.length, before.at(-1).length + 1];
  const read = () => parse(marked.replace(/[«»]/g, ""));
  expect(read).toThrow(ParseError);
  expect(read).toThrow(`line ${line}, column ${column}: `);
  expect(read).toThrow(expect.objectContaining({ fault: expect.stringContaining(words), line, column, start, end }));
});

test("a check of one's own is reported at its node", () => {
  const checks = [({ op }) => (op === "MUL" ? "no products" : undefined)];
  expect(() => parse("1 + x * 2", { checks })).toThrow("line 1, column 5: no products");
});

test("a scope is an array", () => {
  expect(() => parse("x", { scope: { x } })).toThrow("parse: scope must be an array of graphs");
});

test("JSON has each node once, and what JSON lacks in objects of its own", () => {
  const sum = UOp.variable("k", 0, 1, dtypes.int64).cast(dtypes.float32).add(-0);
  expect(toJson(UOp.sink([sum, sum.add(-0).src[1], input("m", [x])]))).toStrictEqual({
    format: "weft-uop",
    version: 1,
    nodes: [
      { op: "VARIABLE", dtype: "int64", arg: { name: "k", min: { $bigint: "0" }, max: { $bigint: "1" } } },
      { op: "CAST", dtype: "float32", src: [0] },
      { op: "CONST", dtype: "float32", arg: { $number: "-0" } },
      { op: "ADD", dtype: "float32", src: [1, 2] },
      { op: "VARIABLE", dtype: "index", arg: { name: "x", min: 0, max: 7 } },
      { op: "INPUT", dtype: "float32", arg: { name: "m", shape: [{ $node: 4 }] } },
      { op: "SINK", dtype: "void", src: [3, 2, 5] },
    ],
  });
});

const one = { op: "CONST", dtype: "int32", arg: 1 };
const graph = (...nodes) => ({ format: "weft-uop", version: 1, nodes });

test.each([
  ["{", "the text is not JSON"],
  [null, "a graph must be an object, but is null"],
  [{ nodes: [] }, 'format must be "weft-uop", but is missing'],
  [{ ...graph(one), version: 2 }, "version must be 1, but is 2"],
  [graph(), "nodes[0] must be an object"],
  [graph({ ...one, op: "toString" }), "nodes[0].op must be one of Ops"],
  [graph({ ...one, dtype: "void*" }), "nodes[0].dtype must be a dtype"],
  [graph({ ...one, tag: 3 }), "nodes[0].tag must be a string"],
  [graph({ ...one, srcs: [] }), 'nodes[0] has no field "srcs"'],
  [graph({ ...one, arg: "1" }), 'nodes[0] (CONST): arg must be a number, but is "1"'],
  [graph({ ...one, arg: 1.5 }), "1.5 is not a value of int32"],
  [graph({ ...one, arg: { $bigint: "1e3" } }), "nodes[0].arg.$bigint must be"],
  [graph({ ...one, arg: JSON.parse(`${"[".repeat(99)}${"]".repeat(99)}`) }), "nested too deeply"],
  [graph(one, { op: "NEG", dtype: "int32", src: [1] }), "nodes[1].src[0] must be the position of an earlier node"],
  [graph(one, { op: "NEG", dtype: "int32", src: [0], arg: 0 }), "arg must be left out"],
  [graph(one, { op: "DIV", dtype: "int32", src: [0, 0] }), "nodes[1] (DIV): it is not defined on int32"],
  [graph({ op: "IOTA", dtype: "int32", arg: { size: { $node: 0 } } }), "nodes[0].arg.size.$node must be"],
  [graph({ op: "INPUT", dtype: "int32", arg: { name: "m", shape: [2, null] } }), "arg.shape[1] must be a size"],
  [graph({ op: "PERMUTE", dtype: "int32", arg: { order: [0] } }), "its sources do not fit its argument"],
  [
    graph(one, {
      op: "INTRINSIC",
      dtype: "int32",
      src: [0],
      arg: { name: "f", operands: [{ $node: 0 }], result: { $node: 0 }, ulps: 0 },
    }),
    "its operands must be the scalar inputs",
  ],
  [graph(one, { op: "COMPOSITE", dtype: "int32", src: [0], arg: { kind: "mine" } }), "arg.kind must be"],
])("bad JSON %# is refused", (json, words) => {
  expect(() => fromJson(json)).toThrow(TypeError);
  expect(() => fromJson(json)).toThrow(words);
});
