// The values at which arithmetic goes wrong.
import { convert, type DType, limits, type Scalar } from "@weft/dtype";
import { upTo } from "../case.js";
import { formatOf } from "./tolerance.js";

// The plain ones come first, so that a failure is shown with those if it can be.
const INTEGERS = [7, 2, -3, 1, 0, -1, 31, 32, 33, 63, 64, 127, 128, 255, 2 ** 15, 2 ** 16 - 1];
const WORDS = [2n ** 31n, 2n ** 32n - 1n, 2n ** 32n, -(2n ** 32n) - 1n, 0x123456789abcdefn, -0xfedcba987654321n];
// Ties in rounding to float32, and their neighbours. The last rounds wrongly by way of float64.
const TIES = [2n ** 40n + 2n ** 16n, 2n ** 40n + 2n ** 16n + 1n, 2n ** 62n + 2n ** 38n, 2n ** 62n + 2n ** 38n + 1n];
// The greatest odd numbers that float16 and float32 hold.
const ODD = [2 ** 11 - 1, 2 ** 24 - 1];
const FLOATS = [3, 1.5, -2.5, 1, -1, 0, 0.1, 0.5, -7.75, 127.5, -129, 255.5, 256, 2049, 32768, 65504];
const HUGE = [2 ** 31, -(2 ** 31), 2 ** 32, 1.5e12, -1.5e12, 2 ** 63, -(2 ** 63), 1.5 * 2 ** 63, 2 ** 64, -1e30];
// What only a float64 holds.
const DOUBLES = [1e300, -1e-300, 2 ** -1060, 2 ** 53 + 2, 2 ** 30 + 1.5];
const SPECIAL = [-0, Number.NaN, Infinity, -Infinity, 2 ** -24, -3e-6, 2 ** -130];

/** Words at whose fields a dot product saturates if it can, and the bits of float16's infinity and of a signalling NaN. */
export const PACKED_WORDS: readonly number[] = [0x80808080, 0x80008000, 0x7f7f7f7f, 0x7c00, 0xfc01];

/** The values, as the type has them, each once. */
export function distinct(dtype: DType, wanted: readonly Scalar[]): Scalar[] {
  const values = wanted.map((value) => convert(dtype, value));
  return values.filter((value, i) => values.findIndex((other) => Object.is(other, value)) === i);
}

/** `isInexact` leaves out the floats that a GPU need not keep: NaN, infinities, -0 and denormals. */
export function edgesOf(dtype: DType, isInexact = false): Scalar[] {
  const { min, max } = limits(dtype);
  if (dtype.kind !== "float") return distinct(dtype, [...INTEGERS, ...ODD, ...WORDS, ...TIES, min, max]);
  return isInexact
    ? distinct(dtype, [...FLOATS, ...HUGE]).filter(Number.isFinite)
    : distinct(dtype, [...FLOATS, ...HUGE, ...(dtype.bits === 64 ? DOUBLES : []), ...SPECIAL]);
}

/** Different values that need the type's whole width: each has its lowest bit set, and every other its highest. */
export function fullValues(dtype: DType, count: number): Scalar[] {
  const [{ kind, bits }, { min, max }] = [dtype, limits(dtype)];
  return upTo(count, (i) => {
    if (kind === "bool") return (0x53 >> (i % 7)) & 1;
    if (kind === "float") return (-1) ** i * 2 ** (i >> 5) * (2 - (2 * (i % 32) + 1) * formatOf(dtype)[0]);
    const step = BigInt(2 * i) % 2n ** BigInt(bits - 1);
    return convert(dtype, i % 2 ? BigInt(min) + step + 1n : BigInt(max) - step);
  });
}
