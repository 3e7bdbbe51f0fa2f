// The 16-bit floats, which JavaScript lacks. A library for float16 would take a third of this package's size, in every
// bundle; the tests compare its three functions with one on every value.

/** The float16 nearest to a float32, and of two the even one. */
export function roundToFloat16(value: number): number {
  const size = Math.abs(value);
  if (!(size < 65520)) return value * Infinity;
  // Doubles of this size lie as far apart as the float16s around the value, so the sum rounds it.
  const large = 2 ** (Math.max(Math.floor(Math.log2(size)), -14) + 42);
  return Math.sign(value) * (size + large - large);
}

/** The bits of a float16. */
export function float16Bits(value: number): number {
  if (Number.isNaN(value)) return 0x7e00;
  const size = Math.min(Math.abs(value), 65536);
  const exponent = Math.max(Math.floor(Math.log2(size)), -14);
  return (value < 0 || Object.is(value, -0) ? 0x8000 : 0) + (exponent + 14 + size / 2 ** exponent) * 1024;
}

/** The float16 with some bits. */
export function float16From(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const finite = exponent > 0 ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  return (bits >> 15 ? -1 : 1) * (exponent < 31 ? finite : fraction > 0 ? NaN : Infinity);
}

const float32 = /* @__PURE__ */ new Float32Array(1);
const float32Bits = /* @__PURE__ */ new Uint32Array(float32.buffer);

/** The bfloat16 nearest to a float32, and of two the even one. */
export function roundToBfloat16(value: number): number {
  if (Number.isNaN(value)) return value;
  float32[0] = value;
  float32Bits[0] = (float32Bits[0] + 0x7fff + ((float32Bits[0] >>> 16) & 1)) & 0xffff0000;
  return float32[0];
}

/** The bits of a bfloat16, which are the high half of its float32's. */
export function bfloat16Bits(value: number): number {
  float32[0] = value;
  return float32Bits[0] >>> 16;
}

/** The bfloat16 with some bits. */
export function bfloat16From(bits: number): number {
  float32Bits[0] = bits << 16;
  return float32[0];
}
