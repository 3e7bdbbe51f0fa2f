// The 8-bit floats, which weft has no dtype for. Each is exact as a float32.

/** A format's name in a file, and the value of each byte. */
export interface Float8 {
  readonly code: string;
  readonly decode: (byte: number) => number;
}

/** The value of a byte that is neither NaN nor infinite. */
function finite(byte: number, mantissaBits: number, bias: number): number {
  const exponent = (byte & 0x7f) >> mantissaBits;
  const fraction = (byte % (1 << mantissaBits)) / (1 << mantissaBits);
  const magnitude = exponent === 0 ? fraction * 2 ** (1 - bias) : (1 + fraction) * 2 ** (exponent - bias);
  return byte < 0x80 ? magnitude : -magnitude;
}

function e5m2(byte: number): number {
  if (byte === 0x7c) return Infinity;
  if (byte === 0xfc) return -Infinity;
  return (byte & 0x7f) > 0x7c ? NaN : finite(byte, 2, 15);
}

export const FLOAT8: readonly Float8[] = [
  { code: "F8_E4M3", decode: (byte) => ((byte & 0x7f) === 0x7f ? NaN : finite(byte, 3, 7)) },
  { code: "F8_E5M2", decode: e5m2 },
  { code: "F8_E4M3FNUZ", decode: (byte) => (byte === 0x80 ? NaN : finite(byte, 3, 8)) },
  { code: "F8_E5M2FNUZ", decode: (byte) => (byte === 0x80 ? NaN : finite(byte, 2, 16)) },
  { code: "F8_E8M0", decode: (byte) => (byte === 0xff ? NaN : 2 ** (byte - 127)) },
];

export function widen({ decode }: Float8, bytes: Uint8Array): Float32Array {
  const table = Float32Array.from({ length: 256 }, (_, byte) => decode(byte));
  const values = new Float32Array(bytes.length);
  for (let i = 0; i < bytes.length; i++) values[i] = table[bytes[i]];
  return values;
}
