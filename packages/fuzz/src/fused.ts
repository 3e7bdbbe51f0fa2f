// A fused multiply-add: the exact `a * b + c`, rounded once.
import { convert, type DType } from "@weft/dtype";

/** A finite double as `[whole, exponent]`, for `whole * 2 ** exponent`. */
function partsOf(value: number): readonly [bigint, number] {
  const [bits] = new BigUint64Array(Float64Array.of(Math.abs(value)).buffer);
  const field = Number(bits >> 52n);
  const whole = BigInt.asUintN(52, bits) | (field > 0 ? 1n << 52n : 0n);
  return [value < 0 ? -whole : whole, Math.max(field, 1) - 1075];
}

/** `a * b + c` with one rounding. A 16-bit float is worked on as float32, as in all its arithmetic. */
export function fusedMultiplyAdd(dtype: DType, a: number, b: number, c: number): number {
  if (!Number.isFinite(a) || !Number.isFinite(b)) return a * b + c;
  if (!Number.isFinite(c)) return c;
  const [[x, xExponent], [y, yExponent], [z, zExponent]] = [a, b, c].map(partsOf);
  const exponent = Math.min(xExponent + yExponent, zExponent);
  const sum = ((x * y) << BigInt(xExponent + yExponent - exponent)) + (z << BigInt(zExponent - exponent));
  if (sum === 0n) return a * b + c;

  const [precision, least] = dtype.bits === 64 ? [53, -1074] : [24, -149];
  const size = sum < 0n ? -sum : sum;
  const last = Math.max(size.toString(2).length + exponent - precision, least, exponent);
  const dropped = BigInt(last - exponent);
  const kept = size >> dropped;
  const excess = 2n * (size - (kept << dropped)) - (1n << dropped);
  const rounded = kept + (excess > 0n || (excess === 0n && kept % 2n === 1n) ? 1n : 0n);
  return Number(convert(dtype, (sum < 0n ? -1 : 1) * Number(rounded) * 2 ** last));
}
