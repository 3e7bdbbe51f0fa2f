import { convert, DTypeError, dtypes, limits, vectorOf } from "@weft/dtype";
import { execAlu, Ops } from "@weft/uop";
import { arityOf, isAlu, isComparison, isDefinedOn } from "@weft/uop/internal";
import { describe, expect, test } from "vitest";

const MIN = -(2 ** 31);
const { NaN: nan } = Number;

test.each([
  ["ADD", "uint8", [250, 10], 4],
  ["MUL", "int32", [123456789, 987654321], -67153019],
  ["MUL", "index", [-3, 0], 0],
  ["ADD", "int64", [2n ** 63n - 1n, 1], -(2n ** 63n)],
  ["IDIV", "int32", [-7, 2], -3],
  ["MOD", "int32", [7, -3], 1],
  ["FLOOR_DIV", "int32", [-7, 2], -4],
  ["FLOOR_MOD", "int32", [7, -2], -1],
  ["FLOOR_DIV", "index", [2 ** 53 - 1, -2], -(2 ** 52)],
  ["IDIV", "int32", [MIN, -1], MIN],
  ["FLOOR_DIV", "int32", [5, 0], 5],
  ["FLOOR_MOD", "uint64", [5n, 0n], 0n],
  ["ABS", "int32", [MIN], MIN],
  ["SHL", "int8", [1, 9], 2],
  ["SHR", "int32", [-8, 33], -4],
  ["SHR", "uint32", [2 ** 31, 31], 1],
  ["AND", "index", [2 ** 40 + 5, 2 ** 40 + 6], 2 ** 40 + 4],
  ["ADD", "bool", [1, 1], 1],
  ["MIN", "bool", [true, false], 0],
  ["NOT", "bool", [1], 0],
  ["ADD", "float32", [1e8, 1], 1e8],
  ["ADD", "float16", [2048, 1], 2048],
  ["ADD", "float32", [-0, 0], 0],
  ["MUL_ADD", "float32", [1 + 2 ** -12, 1 + 2 ** -12, -1], 2 ** -11],
  ["DIV", "float32", [1e-39, 1e-39], 1],
  ["MAX", "float32", [1, nan], nan],
  ["MIN", "float32", [0, -0], -0],
  ["ROUND", "float32", [2.5], 2],
  ["ROUND", "float32", [-0.5], -0],
  ["ROUND", "float64", [-1.5], -2],
  ["ROUND", "float64", [0.49999999999999994], 0],
  ["TANH", "float32", [1e-8], Math.fround(1e-8)],
  ["LOG", "float32", [-0], -Infinity],
  ["ERF", "float32", [-0], -0],
  ["ERF", "float32", [-Infinity], -1],
  ["ERF", "float32", [nan], nan],
  ["LT", "bool", [2, 3], 1],
  ["LT", "uint8", [256, 1], 1],
  ["EQ", "float32", [0, -0], 1],
  ["NE", "float32", [nan, nan], 1],
  ["LE", "float32", [nan, nan], 0],
  ["WHERE", "uint8", [256, 1, 2], 1],
])("%s on %s of %s is %s", (op, type, values, expected) => expect(execAlu(op, dtypes[type], values)).toBe(expected));

test.each([
  ["CAST", "float32", 1e20, "int32", 2 ** 31 - 1],
  ["CAST", "float32", -1.5, "uint8", 0],
  ["CAST", "float32", -1.5, "int8", -1],
  ["CAST", "float64", 2 ** 63, "int64", 2n ** 63n - 1n],
  ["CAST", "float32", nan, "int64", 0n],
  ["CAST", "float32", nan, "index", 0],
  ["CAST", "float32", nan, "bool", 1],
  ["CAST", "int32", 260, "uint8", 4],
  ["BITCAST", "float32", -0, "int32", MIN],
  ["BITCAST", "float32", nan, "uint32", 0x7fc00000],
  ["BITCAST", "uint16", 0x3c00, "float16", 1],
  ["BITCAST", "float16", 1.875, "bfloat16", 1],
  ["BITCAST", "float64", 1, "int64", 0x3ff0000000000000n],
])("%s of the %s %s to %s is %s", (op, from, value, to, expected) => {
  expect(execAlu(op, dtypes[to], [value], dtypes[from])).toBe(expected);
});

test.each([
  [1e-20, 1.1283791670955125e-20],
  [0.5, 0.5204998778130465],
  [1, 0.8427007929497149],
  [-1.5, -0.9661051464753108],
  [3, 0.9999779095030014],
  [5, 0.9999999999984626],
])("erf(%s) is right to double precision", (x, expected) => {
  expect(Math.abs(execAlu("ERF", dtypes.float64, [x]) / expected - 1)).toBeLessThan(2 ** -51);
});

const edgesOf = (type) => [limits(type).min, limits(type).max, ...[0, 1, -1, 7, -3, 65].map((x) => convert(type, x))];

describe("machine integers agree with exact arithmetic, wrapped", () => {
  const floored = (a, b) => (a - (((a % b) + b) % b)) / b;
  const exact = {
    ADD: (a, b) => a + b,
    SUB: (a, b) => a - b,
    MUL: (a, b) => a * b,
    IDIV: (a, b) => (b ? a / b : a),
    MOD: (a, b) => (b ? a % b : 0n),
    FLOOR_DIV: (a, b) => (b ? floored(a, b) : a),
    FLOOR_MOD: (a, b) => (b ? a - floored(a, b) * b : 0n),
    XOR: (a, b) => a ^ b,
    SHL: (a, b, bits) => a * 2n ** (((b % bits) + bits) % bits),
    SHR: (a, b, bits) => floored(a, 2n ** (((b % bits) + bits) % bits)),
  };
  test.each(Object.values(dtypes).filter(({ kind }) => kind.endsWith("signed")))("%s", (type) => {
    const wrap = type.kind === "signed" ? BigInt.asIntN : BigInt.asUintN;
    for (const [op, compute] of Object.entries(exact)) {
      for (const values of edgesOf(type).flatMap((a) => edgesOf(type).map((b) => [a, b]))) {
        const expected = wrap(type.bits, compute(...values.map(BigInt), BigInt(type.bits)));
        expect(BigInt(execAlu(op, type, values)), `${op} ${values}`).toBe(expected);
      }
    }
  });
});

test("every operation gives a value of its type where it is defined, and a DTypeError elsewhere", () => {
  for (const op of Object.values(Ops).filter(isAlu)) {
    for (const type of Object.values(dtypes)) {
      const run = () => execAlu(op, type, [1, 2, 3].slice(0, arityOf(op)), type);
      if (isDefinedOn(op, type)) expect(run()).toBe(convert(isComparison(op) ? dtypes.bool : type, run()));
      else expect(run).toThrow(DTypeError);
    }
  }
  expect(execAlu("ADD", vectorOf(dtypes.uint8, 4), [255, 2])).toBe(1);
});

test.each([
  [() => execAlu("MUL", dtypes.index, [2 ** 30, 2 ** 23]), RangeError],
  [() => execAlu("SHL", dtypes.index, [1, 1]), "SHL is not defined on index"],
  [() => execAlu("DIV", dtypes.int32, [1, 1]), "DIV is not defined on int32"],
  [() => execAlu("CAST", dtypes.int32, [1]), "needs the type that its value comes from"],
  [() => execAlu("BITCAST", dtypes.int8, [1], dtypes.float32), "differ in width"],
  [() => execAlu("ADD", dtypes.int32, [1]), "ADD takes 2 numbers, but got [1]"],
  [() => execAlu("NEG", dtypes.int32, ["1"]), TypeError],
  [() => execAlu("LOAD", dtypes.int32, []), "LOAD is not an arithmetic operation"],
])("bad input %# is refused", (run, error) => expect(run).toThrow(error));
