import { convert, DTypeError, dtypes, limits } from "@weft/dtype";
import { expect, test } from "vitest";

test.each([
  ["bool", Number.NaN, 1],
  ["bool", -0, 0],
  ["bool", 2n ** 64n, 1],
  ["uint8", 260, 4],
  ["uint8", true, 1],
  ["int8", 128, -128],
  ["int16", -0.9, 0],
  ["int32", Infinity, 0],
  ["int32", 2n ** 60n + 5n, 5],
  ["uint32", -1, 2 ** 32 - 1],
  ["int64", 2n ** 63n, -(2n ** 63n)],
  ["int64", Number.NaN, 0n],
  ["uint64", -1, 2n ** 64n - 1n],
  ["index", -0, 0],
  ["index", 2n ** 40n, 2 ** 40],
  ["float16", 65519, 65504],
  ["float16", 65520, Infinity],
  ["float16", 2049, 2048],
  ["float16", -(2 ** -25), -0],
  ["bfloat16", 257, 256],
  ["bfloat16", 259, 260],
  ["bfloat16", 3.4e38, Infinity],
  ["bfloat16", Number.NaN, Number.NaN],
  ["float32", 2 ** 24 + 1, 2 ** 24],
  // By way of a double, these two would land on a tie and round the other way.
  ["float32", 2n ** 60n + 2n ** 36n + 1n, 2 ** 60 + 2 ** 37],
  ["float32", -(2n ** 100n + 2n ** 76n + 1n), -(2 ** 100 + 2 ** 77)],
  ["float64", 2n ** 53n + 1n, 2 ** 53],
])("%s of %s is %s", (name, value, expected) => expect(convert(dtypes[name], value)).toBe(expected));

test.each([2 ** 53, -(2n ** 53n), Number.NaN, Infinity])("an index of %s throws", (value) => {
  expect(() => convert(dtypes.index, value)).toThrow(RangeError);
});

test("the limits of a type are values of it, and the last finite ones", () => {
  for (const type of Object.values(dtypes).filter(({ bits }) => bits > 0)) {
    const { min, max } = limits(type);
    expect([convert(type, min), convert(type, max)]).toEqual([min, max]);
    if (type.kind === "float") expect(convert(type, max * (1 + 2 ** -7))).toBe(Infinity);
    else if (type.kind !== "bool") expect(convert(type, BigInt(max) + 1n)).toBe(min);
  }
});

test("void has no values", () => {
  expect(() => limits(dtypes.void)).toThrow(DTypeError);
  expect(() => convert(dtypes.void, 0)).toThrow(DTypeError);
});
