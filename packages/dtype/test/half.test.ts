import { f16round, getFloat16 } from "@petamoriken/float16";
import { expect, test } from "vitest";
import { float16Bits, float16From, roundToFloat16 } from "../dist/half.js";

const view = new DataView(new ArrayBuffer(4));
const everyPattern = Array.from({ length: 2 ** 16 }, (_, bits) => bits);

function valueOfBits(bits) {
  view.setUint16(0, bits);
  return getFloat16(view, 0);
}

test("every pattern of bits has the library's value, and every value its bits", () => {
  const isWrong = (bits, value = valueOfBits(bits)) =>
    !Object.is(float16From(bits), value) || float16Bits(value) !== (Number.isNaN(value) ? 0x7e00 : bits);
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
