// SQRT for a target that lacks it: Newton's method in floats, and then the last bit in integers.
import { dtypes } from "@weft/dtype";
import { type Rule, rule, UOp, UPat } from "@weft/uop";
import { bitsOf, formatOf } from "./format.js";

function squareRoot(x: UOp): UOp {
  const { integer, fractionBits, halfBits, bias } = formatOf(x);
  const unit = 2 ** fractionBits;
  const isDenormal = x.lt(2 ** (1 - bias));
  const bits = bitsOf(isDenormal.where(x.mul(4 ** halfBits), x));
  // x = m * 4^k, with m from 1 up to 4.
  const k = bits.sub(bias * unit).shr(fractionBits + 1);
  const m = bits.sub(k.shl(fractionBits + 1)).bitcast(x.dtype);
  // The line is 4% off at most, and each step squares that.
  let estimate = m.mul(1 / 3).add(0.7);
  for (let step = x.dtype.bits === 32 ? 3 : 4; step > 0; step--) estimate = estimate.add(m.div(estimate)).mul(0.5);
  const root = estimate.mul(unit).cast(integer);
  // Both terms wrap, but their difference is a few times the root at most.
  const rest = m.mul(unit).cast(integer).shl(fractionBits).sub(root.mul(root));
  const nearest = root.add(root.lt(rest).cast(integer)).sub(rest.le(root.neg()).cast(integer));
  const exponent = isDenormal.where(k.sub(halfBits), k).add(bias - 1);
  const result = nearest.add(exponent.shl(fractionBits)).bitcast(x.dtype);
  const isOrdinary = UOp.const(x.dtype, 0).lt(x).and(x.lt(Infinity));
  return isOrdinary.where(result, x.lt(0).where(NaN, x));
}

/** The correctly rounded root, on every float type. */
export function rootRules(): Rule[] {
  const { bfloat16, float16, float32, float64 } = dtypes;
  return [
    rule("root-by-newton", UPat.var("x", [float32, float64]).sqrt(), ({ x }) => squareRoot(x)),
    rule("root-in-float32", UPat.var("x", [float16, bfloat16]).sqrt(), ({ x }) => x.cast(float32).sqrt().cast(x.dtype)),
  ];
}
