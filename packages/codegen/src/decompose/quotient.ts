// A GPU's division may be a few ULPs off, so that 41 / 41 is just under 1. That does no harm until the quotient is
// rounded to a whole number, and there it is replaced by one that is right to the last bit.
import { dtypes, isInteger } from "@weft/dtype";
import { type Rule, rule, UOp, UPat } from "@weft/uop";

const FRACTION_BITS = 23;
const ONE = 2 ** FRACTION_BITS;

const exponentOf = (bits: UOp): UOp => bits.shr(FRACTION_BITS).and(0xff);
const significandOf = (bits: UOp): UOp => bits.and(ONE - 1).or(ONE);
const isNormal = (exponent: UOp): UOp => UOp.const(exponent.dtype, 0).lt(exponent).and(exponent.lt(0xff));

/**
 * `x / y` of float32s, correctly rounded even by a division that is not, unless one of the three is no normal number.
 * Floats only give estimates, whose remainders are exact in integers, so regrouping and fusing do no harm either.
 */
export function nearestQuotient(x: UOp, y: UOp): UOp {
  const { float32, int32 } = dtypes;
  const xBits = x.bitcast(int32);
  const yBits = y.bitcast(int32);
  const divisor = significandOf(yBits);
  // Doubling the smaller significand puts the quotient between 1 and 2.
  const doublings = significandOf(xBits).lt(divisor).cast(int32);
  const dividend = significandOf(xBits).add(significandOf(xBits).mul(doublings));
  const reciprocal = UOp.const(x.dtype, 1).div(divisor.cast(float32));
  const estimate = dividend.cast(float32).mul(reciprocal).mul(ONE).cast(int32);
  // Both products wrap, but their difference is a few times the divisor at most.
  const rest = dividend.shl(FRACTION_BITS).sub(estimate.mul(divisor));
  const correction = rest.cast(float32).mul(reciprocal).cast(int32);
  const twiceLeft = rest.sub(correction.mul(divisor)).shl(1);
  // A quotient never lies halfway between two floats.
  const rounding = divisor.lt(twiceLeft).cast(int32).sub(twiceLeft.lt(divisor.neg()).cast(int32));
  const fraction = estimate.add(correction).add(rounding).sub(ONE);
  const exponent = exponentOf(xBits).sub(exponentOf(yBits)).sub(doublings).add(127);
  const bits = exponent
    .shl(FRACTION_BITS)
    .add(fraction)
    .or(xBits.xor(yBits).and(-(2 ** 31)));
  const applies = isNormal(exponentOf(xBits))
    .and(isNormal(exponentOf(yBits)))
    .and(isNormal(exponent));
  return applies.where(bits.bitcast(float32), x.div(y));
}

/** Exact rules for a target with `inexactFloats`, wherever a quotient becomes a whole number. */
export function quotientRules(): Rule[] {
  const quotient = UPat.var("x", dtypes.float32).div(UPat.var("y"));
  return [
    rule("truncate-nearest-quotient", quotient.trunc(), ({ x, y }) => nearestQuotient(x, y).trunc()),
    rule("floor-nearest-quotient", quotient.floor(), ({ x, y }) => nearestQuotient(x, y).floor()),
    rule("ceil-nearest-quotient", quotient.neg().floor(), ({ x, y }) => nearestQuotient(x, y).neg().floor()),
    rule("round-nearest-quotient", quotient.round(), ({ x, y }) => nearestQuotient(x, y).round()),
    rule("cast-nearest-quotient", quotient.cast().named("node"), ({ node, x, y }) =>
      isInteger(node.dtype) ? nearestQuotient(x, y).cast(node.dtype) : undefined,
    ),
  ];
}
