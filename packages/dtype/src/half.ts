// The 16-bit floats, which JavaScript lacks. A library for float16 would take a third of this package's size, in every
// bundle; the tests compare its three functions with one on every value.

const float32 = /* @__PURE__ */ new Float32Array(1);
const float32Bits = /* @__PURE__ */ new Uint32Array(float32.buffer);

// In the bits of a float32: the difference of the two types' exponent biases, and float16's least normal value.
const REBIAS = (127 - 15) << 23;
const LEAST_NORMAL = REBIAS + (1 << 23);
const INFINITY = 0x7f800000;

/** The bits of a number's float32. */
export function wordOf(value: number): number {
  float32[0] = value;
  return float32Bits[0];
}

/** An integer shifted right, to the nearest and of two the even one. */
const shiftRounding = (value: number, by: number): number =>
  (value + (1 << (by - 1)) - 1 + ((value >>> by) & 1)) >>> by;

/** The bits of the float16 nearest to the float32 with some bits, and of two the even one. */
export function float16Bits(word: number): number {
  const sign = (word >>> 16) & 0x8000;
  const size = word & 0x7fffffff;
  if (size > INFINITY) return 0x7e00;
  if (size >= LEAST_NORMAL) return sign | Math.min(shiftRounding(size - REBIAS, 13), 0x7c00);
  const significand = (size & 0x7fffff) | 0x800000;
  return sign | shiftRounding(significand, Math.min(126 - (size >> 23), 25));
}

/** The float16 with some bits. */
export function float16From(bits: number): number {
  const size = bits & 0x7fff;
  if (size > 0x7c00) return NaN;
  if (size < 0x400) float32[0] = size * 2 ** -24;
  else float32Bits[0] = size < 0x7c00 ? (size << 13) + REBIAS : INFINITY;
  float32Bits[0] |= (bits & 0x8000) << 16;
  return float32[0];
}

/** The float16 nearest to a float32, and of two the even one. */
export const roundToFloat16 = (value: number): number => float16From(float16Bits(wordOf(value)));

/** The bits of the bfloat16 nearest to the float32 with some bits, and of two the even one. */
export const bfloat16Bits = (word: number): number =>
  (word & 0x7fffffff) > INFINITY ? 0x7fc0 : shiftRounding(word, 16);

/** The bfloat16 with some bits. */
export function bfloat16From(bits: number): number {
  float32Bits[0] = bits << 16;
  return float32[0];
}

/** The bfloat16 nearest to a float32, and of two the even one. */
export const roundToBfloat16 = (value: number): number => bfloat16From(bfloat16Bits(wordOf(value)));
