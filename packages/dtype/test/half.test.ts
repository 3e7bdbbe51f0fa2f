import { f16round, getFloat16 } from "@petamoriken/float16";
import { convert, dtypes, fromStorage, toStorage } from "@weft/dtype";
import { expect, test } from "vitest";
import { float16Bits, float16From, roundToFloat16, wordOf } from "../dist/half.js";

const view = new DataView(new ArrayBuffer(4));
const everyPattern = Array.from({ length: 2 ** 16 }, (_, bits) => bits);

function valueOfBits(bits) {
  view.setUint16(0, bits);
  return getFloat16(view, 0);
}

test("every pattern of bits has the library's value, and every value its bits", () => {
  const isWrong = (bits, value = valueOfBits(bits)) =>
    !Object.is(float16From(bits), value) || float16Bits(wordOf(value)) !== (Number.isNaN(value) ? 0x7e00 : bits);
  expect(everyPattern.filter((bits) => isWrong(bits))).toEqual([]);
});

test("rounding agrees with the library at every float16, at every tie, and on both sides of each", () => {
  const neighbours = (value) =>
    [-1, 0, 1].map((step) => {
      view.setFloat32(0, value);
      view.setUint32(0, view.getUint32(0) + step);
      return view.getFloat32(0);
    });
  const ties = everyPattern.map((bits) => (valueOfBits(bits) + valueOfBits(bits + 1)) / 2);
  const values = [...everyPattern.map(valueOfBits), ...ties, 65520, -65520, 1e30].flatMap(neighbours);
  expect(values.filter((value) => !Object.is(roundToFloat16(value), f16round(value)))).toEqual([]);
});

test.each(["float16", "bfloat16"])("a view of float32s is stored as %s just as each is converted", (name) => {
  const words = Uint32Array.from({ length: 2 ** 14 }, (_, i) => Math.imul(i, 0x9e3779b1));
  words.set([0, 0x7f800001, 0xffffffff, 0x7f800000, 0xff7fffff, 0x80000000, 0x3f808000, 0x3f818000]);
  const values = new Float32Array(words.buffer).subarray(1);
  const stored = fromStorage(dtypes[name], toStorage(dtypes[name], values));
  const expected = name === "float16" ? f16round : (value) => convert(dtypes.bfloat16, value);
  expect([...values].filter((value, i) => !Object.is(stored[i], expected(value)))).toEqual([]);
  expect([...stored.subarray(0, 5)]).toEqual([NaN, NaN, Infinity, -Infinity, -0]);
});
