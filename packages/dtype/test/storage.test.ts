import { runInNewContext } from "node:vm";
import { arrayTypeOf, convert, DTypeError, dtypes, fromStorage, toStorage } from "@weft/dtype";
import { decode, dtypeOfArray, encode } from "@weft/dtype/internal";
import { expect, test } from "vitest";

test("values come back from storage as their type rounds them", () => {
  const values = [0, -0, 1.5, -300, 1e10, Number.NaN, -Infinity, 2n ** 40n, true];
  for (const type of Object.values(dtypes).filter(({ bits }) => bits > 0)) {
    const array = toStorage(type, values);
    expect(array).toBeInstanceOf(arrayTypeOf(type));
    expect(array.BYTES_PER_ELEMENT * 8).toBe(type.bits);
    expect([...fromStorage(type, array)]).toEqual(values.map((value) => convert(type, value)));
  }
});

test("16-bit floats are stored as their bits", () => {
  expect([...toStorage(dtypes.float16, [1, -2, Infinity])]).toEqual([0x3c00, 0xc000, 0x7c00]);
  expect([...toStorage(dtypes.bfloat16, [1, -2, Infinity])]).toEqual([0x3f80, 0xc000, 0x7f80]);
});

test.each([dtypes.float16, dtypes.bfloat16])("every number of %s survives decoding, rounding and encoding", (type) => {
  const lost = Array.from({ length: 2 ** 16 }, (_, bits) => bits).filter((bits) => {
    const value = decode(type, bits);
    return !Number.isNaN(value) && encode(type, convert(type, value)) !== bits;
  });
  expect(lost).toEqual([]);
});

test("a typed array tells its type, even one from another context", () => {
  expect(dtypeOfArray(new Uint16Array())).toBe(dtypes.uint16);
  expect(dtypeOfArray(new Uint8ClampedArray())).toBe(dtypes.uint8);
  expect(dtypeOfArray(runInNewContext("new BigInt64Array()"))).toBe(dtypes.int64);
  expect([[], new DataView(new ArrayBuffer(1)), null].map(dtypeOfArray)).toEqual([undefined, undefined, undefined]);
});

test("an index cannot be stored", () => expect(() => arrayTypeOf(dtypes.index)).toThrow(DTypeError));
