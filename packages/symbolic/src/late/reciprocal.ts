// Division by a constant as a multiplication and a shift. With m = ceil(2^s / d), x * m / 2^s exceeds x / d by
// x * (m * d - 2^s) / (d * 2^s), which cannot reach the next whole number while x * (m * d - 2^s) is below 2^s.
import { type DType, limits } from "@weft/dtype";
import type { UOp } from "@weft/uop";

/** The quotient of a number from 0 to `most`, worked out in the first of the types that has room for it. */
export function byReciprocal(x: UOp, most: bigint, divisor: bigint, types: readonly DType[]): UOp | undefined {
  let [shift, multiplier] = [0n, 1n];
  while (most * (multiplier * divisor - (1n << shift)) >= 1n << shift) {
    shift++;
    multiplier = ((1n << shift) + divisor - 1n) / divisor;
  }
  const hasRoom = (type: DType, factor: bigint): boolean => most * factor <= limits(type).max && shift < type.bits;
  const direct = types.find((type) => hasRoom(type, multiplier));
  if (direct) return x.cast(direct).mul(multiplier).shr(shift).cast(x.dtype);
  // The multiplier may be one bit wider than the number. That bit's share of the product is the number itself.
  const width = BigInt(most.toString(2).length);
  const rest = multiplier - (1n << width);
  const wide = types.find((type) => rest >= 0n && most * rest <= limits(type).max && width + 1n < type.bits);
  if (!wide || shift < width || shift - width >= wide.bits) return undefined;
  const number = x.cast(wide);
  return number
    .mul(rest)
    .shr(width)
    .add(number)
    .shr(shift - width)
    .cast(x.dtype);
}
