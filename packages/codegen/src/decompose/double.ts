// The bits of a float64 as two uint32, on a target that has no 64-bit integer to reinterpret it as. They are worked out
// from its value, by products with powers of two, which are exact.
import { dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";

const BIAS = 1023;
/** How many bits of the fraction lie in the high word. */
const HIGH_BITS = 20;
/** Every distance of an exponent from 0 is a sum of some of these. */
const STEPS = [512, 256, 128, 64, 32, 16, 8, 4, 2, 1];

/** The low and the high word of a float64. Every NaN has those of the plain quiet one. */
export function wordsOfDouble(x: UOp): [low: UOp, high: UOp] {
  const word = (value: UOp): UOp => value.cast(dtypes.uint32);
  const size = x.abs();
  let scaled = size;
  let exponent = word(UOp.const(x.dtype, BIAS));
  for (const step of STEPS) {
    const stays = scaled.lt(2 ** step);
    scaled = stays.where(scaled, scaled.mul(2 ** -step));
    exponent = stays.where(exponent, exponent.add(step));
  }
  for (const step of STEPS) {
    const rises = scaled.lt(2 ** (1 - step));
    scaled = rises.where(scaled.mul(2 ** step), scaled);
    exponent = rises.where(exponent.sub(step), exponent);
  }
  const fraction = exponent
    .eq(0)
    .where(scaled.mul(0.5), scaled.sub(1))
    .mul(2 ** HIGH_BITS);
  const upper = word(fraction);
  const lower = word(fraction.sub(upper.cast(x.dtype)).mul(2 ** 32));
  const isOrdinary = size.lt(Infinity);
  const special = x.eq(x).where(0x7ff00000, UOp.const(upper.dtype, 0x7ff80000));
  // Only its reciprocal shows the sign of a zero.
  const sign = word(x.lt(0).or(UOp.const(x.dtype, 1).div(x).lt(0))).shl(31);
  return [isOrdinary.where(lower, 0), isOrdinary.where(exponent.shl(HIGH_BITS).or(upper), special).or(sign)];
}

/** The float64 that has these words. */
export function doubleOfWords(low: UOp, high: UOp): UOp {
  const double = (value: UOp): UOp => value.cast(dtypes.float64);
  const exponent = high.shr(HIGH_BITS).and(0x7ff);
  const fraction = double(high.and(2 ** HIGH_BITS - 1))
    .add(double(low).mul(2 ** -32))
    .mul(2 ** -HIGH_BITS);
  const isSmall = exponent.lt(BIAS);
  const distance = isSmall.where(exponent.neg().add(BIAS), exponent.sub(BIAS));
  let size = exponent.eq(0).where(fraction.mul(2), fraction.add(1));
  for (const step of STEPS) {
    const factor = isSmall.where(2 ** -step, UOp.const(size.dtype, 2 ** step));
    size = distance.and(step).eq(0).where(size, size.mul(factor));
  }
  const special = fraction.eq(0).where(Infinity, UOp.const(size.dtype, NaN));
  const unsigned = exponent.eq(0x7ff).where(special, size);
  return high.lt(2 ** 31).where(unsigned, unsigned.neg());
}
