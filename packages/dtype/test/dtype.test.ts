import { DTypeError, dtypes, isInteger, pointerTo, promote, vectorOf } from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { describe, expect, test } from "vitest";

const stored = Object.values(dtypes).filter(({ bits }) => bits > 0);

describe("types", () => {
  test("each exists once, under its own name", () => {
    for (const [name, type] of Object.entries(dtypes)) expect(resolveDType(name, "test")).toBe(type);
    expect(vectorOf(dtypes.float32, 4)).toBe(vectorOf(dtypes.float32, 4));
    expect(vectorOf(dtypes.float32, 1)).toBe(dtypes.float32);
    expect(pointerTo(dtypes.int8)).toBe(pointerTo(dtypes.int8));
  });

  test("a vector has the kind of its lanes, and a pointer knows its element", () => {
    expect(vectorOf(dtypes.uint8, 16)).toMatchObject({ name: "uint8x16", kind: "unsigned", bits: 8, lanes: 16 });
    expect(pointerTo(dtypes.int8).element).toBe(dtypes.int8);
    expect([dtypes.index, dtypes.uint8, dtypes.bool, dtypes.float32].map(isInteger)).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });

  test("a type can be serialised", () => expect(JSON.parse(JSON.stringify(dtypes.float32)).name).toBe("float32"));

  test.each([
    ["no lanes", () => vectorOf(dtypes.int32, 0), /0 lanes/],
    ["a vector of vectors", () => vectorOf(vectorOf(dtypes.int32, 2), 2), /int32x2/],
    ["a pointer to nothing", () => pointerTo(dtypes.void), /not void/],
    ["an unknown name", () => resolveDType("toString", "cast"), /cast: toString is not a dtype; use one of bool/],
    ["a type of another copy", () => resolveDType({ ...dtypes.int32 }, "cast"), /second copy/],
  ])("%s is refused", (_, make, message) => {
    expect(make).toThrow(DTypeError);
    expect(make).toThrow(message);
  });
});

describe("promote", () => {
  test.each([
    ["bool", "uint8", "uint8"],
    ["int8", "uint8", "int16"],
    ["int8", "uint32", "int64"],
    ["int32", "uint16", "int32"],
    ["uint8", "uint64", "uint64"],
    ["int64", "float16", "float16"],
    ["float16", "bfloat16", "float32"],
    ["bfloat16", "float64", "float64"],
  ])("%s and %s meet in %s", (a, b, both) => {
    expect(promote(dtypes[a], dtypes[b])).toBe(dtypes[both]);
    expect(promote(dtypes[b], dtypes[a])).toBe(dtypes[both]);
  });

  test("only uint64 and a signed type fail to meet", () => {
    for (const a of stored) {
      for (const b of stored) {
        const fails = [a, b].includes(dtypes.uint64) && [a.kind, b.kind].includes("signed");
        if (fails) expect(() => promote(a, b)).toThrow(DTypeError);
        else expect(promote(promote(a, b), a)).toBe(promote(a, b));
      }
    }
    expect(() => promote(dtypes.index, dtypes.int32)).toThrow(/index and int32/);
  });
});
