// The exponentials and logarithms, and POW, which is one of each.
import { UOp } from "@weft/uop";
import { aluFunction } from "@weft/uop/internal";
import { float32Fits } from "./coefficients.js";
import { bitsOf, formatOf, highHalf, leading, polynomial, withSignFlipped } from "./format.js";

/** `x` within two ends. NaN fails both comparisons, and so stays. */
export function clamp(x: UOp, low: number, high: number): UOp {
  const raised = x.lt(low).where(low, x);
  return UOp.const(x.dtype, high).lt(raised).where(high, raised);
}

/** Adding this, which has no bits to spare for a fraction, rounds to a whole n and leaves n + 2 * bias in the low bits. */
function magicOf(x: UOp): number {
  const { fractionBits, bias } = formatOf(x);
  return 1.5 * 2 ** fractionBits + 2 * bias;
}

/** `exp(r) - 1 - r`, for a small `r`. */
const expTail = (r: UOp): UOp => polynomial(r, formatOf(r).coefficients.exp).mul(r.mul(r));

// Where this is NaN the result is too, whatever its bits make of the power of two.
const exponentBits = (biased: UOp): UOp => bitsOf(biased).replace({ arg: "any-nan" });

/** `x * 2^n`, given n plus the magic. 2^n comes in halves, as it may be no float where the result is nearly none. */
function scaled(x: UOp, biased: UOp): UOp {
  const exponents = exponentBits(biased);
  const half = exponents.shr(1);
  const power = (exponent: UOp): UOp => exponent.shl(formatOf(x).fractionBits).bitcast(x.dtype);
  return x.mul(power(half)).mul(power(exponents.sub(half)));
}

/** `exp(x) = 2^n * exp(r)`, where `r = x - n * ln 2` is small. */
export function exp(given: UOp): UOp {
  const { ln2, ends } = formatOf(given);
  const x = clamp(given, ...ends.exp);
  const biased = x.mul(Math.LOG2E).add(magicOf(x));
  const n = biased.sub(magicOf(x));
  const r = x.sub(n.mul(ln2[0])).sub(n.mul(ln2[1]));
  return scaled(expTail(r).add(r).add(1), biased);
}

/**
 * `exp(x) = 2^n * 2^f` for a float32 of at most 0, in two thirds of the steps. The power of two is 2^64 too large and
 * the polynomial as much too small, so that one product makes denormal results too.
 */
export function roughExp(x: UOp): UOp {
  const magic = 1.5 * 2 ** 23 + 127 + 64;
  const unbounded = x.mul(Math.LOG2E);
  const power = unbounded.lt(-190).where(-190, unbounded);
  const biased = power.add(magic);
  const f = power.sub(biased.sub(magic));
  const coefficients = [1, ...float32Fits.rough].map((each) => each / 2 ** 64);
  // In pairs, so that fewer steps wait for each other than by Horner's rule.
  const pairs = [4, 2, 0].map((k) => polynomial(f, coefficients.slice(k, k + 2)));
  const value = pairs.reduce((higher, pair) => higher.mul(f.mul(f)).add(pair));
  return value.mul(exponentBits(biased).shl(23).bitcast(x.dtype));
}

/** `2^x = 2^n * exp(r)`, where `r = (x - n) * ln 2`. `excess` is what rounding has taken from `x`. */
export function exp2(given: UOp, excess?: UOp): UOp {
  const { ln2, bias } = formatOf(given);
  const x = clamp(given, 10 - 2 * bias, bias + 2);
  const n = x.round();
  // The first 8 bits of x - n give a part of r that is exact, and stays so when 1 is added.
  const coarse = x
    .mul(256)
    .round()
    .mul(1 / 256);
  const [first, rest] = [coarse.sub(n), x.sub(coarse)];
  const high = first.mul(ln2[0]);
  const low = (excess?.add(rest) ?? rest).mul(Math.LN2).add(first.mul(ln2[1]));
  return scaled(expTail(high.add(low)).add(low).add(high.add(1)), n.add(magicOf(x)));
}

/**
 * `[n, f, s, tail]` for `x = 2^n * (1 + f)`, where `1 + f` is within a factor of √2 of 1. With `s = f / (2 + f)`,
 * `log(1 + f) = 2s + s * tail`. `lessOne` is `x - 1`, where that is known better than `x` is.
 */
function logTerms(x: UOp, lessOne?: UOp): UOp[] {
  const { integer, fractionBits, bias, coefficients } = formatOf(x);
  const isDenormal = x.lt(2 ** (1 - bias));
  const bits = bitsOf(isDenormal.where(x.mul(2 ** fractionBits), x));
  const exponent = bits.sub(aluFunction("BITCAST", integer, x.dtype)(Math.SQRT1_2)).shr(fractionBits);
  const fraction = bits.sub(exponent.shl(fractionBits)).bitcast(x.dtype).sub(1);
  const n = isDenormal.where(exponent.sub(fractionBits), exponent).cast(x.dtype);
  const f = lessOne ? n.eq(0).where(lessOne, fraction) : fraction;
  const s = f.div(f.add(2));
  const square = s.mul(s);
  return [n, f, s, polynomial(square, coefficients.log).mul(square)];
}

/** A logarithm of `x`, given what it is if `x` is positive and finite. */
const withLimits = (x: UOp, result: UOp): UOp =>
  UOp.const(x.dtype, 0)
    .lt(x)
    .where(x.lt(Infinity).where(result, x), x.eq(0).where(-Infinity, UOp.const(x.dtype, NaN)));

/** `log(x) = n * ln 2 + log(1 + f)`. Since `2s = f - s * f`, the exact `f` carries most of the result. */
export function log(x: UOp, lessOne?: UOp): UOp {
  const { ln2 } = formatOf(x);
  const [n, f, s, tail] = logTerms(x, lessOne);
  const correction = s.mul(f.sub(tail)).sub(n.mul(ln2[1]));
  return withLimits(x, n.mul(ln2[0]).add(f.sub(correction)));
}

/** `log(1 + x)`, which keeps -0. */
export const log1p = (x: UOp): UOp => x.eq(0).where(x, log(x.add(1), x));

/** `[exact, rest]`, which sum to `(high + low) * factor` for a `highHalf`. `excess` is what the factor lacks. */
function product(high: UOp, low: UOp, factor: number, excess: number): UOp[] {
  const first = leading(factor, high);
  return [high.mul(first), high.mul(factor - first + excess).add(low.mul(factor))];
}

/** `log2(x)` as a `highHalf` and the rest, which together have about 6 bits more than one float. */
function log2Parts(x: UOp): [UOp, UOp] {
  const [n, f, s, tail] = logTerms(x);
  const [sHigh, fHigh] = [highHalf(s), highHalf(f)];
  const twice = sHigh.add(sHigh);
  // What the division leaves, if it stops at the high half. Times 1 - s, that is the rest of 2s.
  const left = f
    .sub(twice)
    .sub(sHigh.mul(fHigh))
    .sub(sHigh.mul(f.sub(fHigh)));
  const [exact, rest] = product(twice, left.add(s.mul(tail.sub(left))), Math.LOG2E, 2.0355e-17);
  const high = highHalf(n.add(exact).add(rest));
  return [high, n.sub(high).add(exact).add(rest)];
}

const sum = ([high, low]: readonly UOp[]): UOp => high.add(low);

/** The logarithm to base 2, which is exact at the powers of 2. */
export const log2 = (x: UOp): UOp => withLimits(x, sum(log2Parts(x)));

/** The logarithm to base 10, which is exact at the powers of 10. */
export const log10 = (x: UOp): UOp => withLimits(x, sum(product(...log2Parts(x), Math.log10(2), -2.8037e-18)));

/** `|x|^y = 2^(y * log2 |x|)`. An error in that exponent is a relative one in the result, so it is kept in two floats. */
export function pow(x: UOp, y: UOp): UOp {
  const size = x.abs();
  const [high, low] = log2Parts(size);
  const [exponent, yHigh] = [y.mul(log2(size)), highHalf(y)];
  const excess = yHigh
    .mul(high)
    .sub(exponent)
    .add(y.sub(yHigh).mul(high).add(y.mul(low)));
  const power = exp2(exponent, exponent.abs().lt(2048).where(excess, 0));
  const result = y.eq(0).or(size.eq(1)).where(1, power);
  const half = y.mul(0.5);
  const signed = withSignFlipped(result, half.eq(half.round()).where(0, bitsOf(x)));
  return y.eq(y.round()).where(signed, x.lt(0).and(size.lt(Infinity)).where(NaN, result));
}
