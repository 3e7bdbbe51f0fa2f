// SIN and COS. Each takes its argument apart as `x = n * π/2 + r`, where `r` is in two floats and at most π/4.
import { dtypes } from "@weft/dtype";
import { fold, range, UOp } from "@weft/uop";
import { bitsOf, formatOf, leading, polynomial, withSignFlipped } from "./format.js";

/** What π/2 has beyond the nearest float64. */
const HALF_PI_EXCESS = 6.123233995736766e-17;
/** How many digits of 2/π multiply the argument. No float is near enough to a multiple of π/2 to need more. */
const DIGITS = 8;

/** 2/π with 1,400 binary places, from `π/2 = 1 + 1/3 + (1 * 2)/(3 * 5) + ...`. */
function twoOverPi(): bigint {
  let halfPi = 0n;
  for (let term = 1n << 1400n, k = 1n; term > 0n; term = (term * k) / (2n * k++ + 1n)) halfPi += term;
  return (1n << 2800n) / halfPi;
}

/** The digits of `2/π * 2^(shift - 1 - fractionBits)` in base `2^halfBits`, from the last of its whole part on. */
function digitsOf(x: UOp, given: UOp): UOp[] {
  const { fractionBits, halfBits, bias } = formatOf(x);
  const all = twoOverPi();
  // Each word holds two digits, so that one shift finds a digit at any offset.
  let words = Array.from({ length: 48 }, (_, i): UOp => {
    const word = all >> BigInt(1401 + fractionBits - halfBits * (i + 1));
    return UOp.const(given.dtype, BigInt.asUintN(2 * halfBits, word));
  });
  // A kernel has no tables, so the words move down by each power of two in turn.
  let shift = given;
  for (let step = bias > 127 ? 32 : 8; step >= 1; step /= 2) {
    const stays = shift.lt(step * halfBits);
    shift = stays.where(shift, shift.sub(step * halfBits));
    words = words.slice(0, DIGITS + step - 1).map((word, i) => stays.where(word, words[i + step] ?? word));
  }
  return words.map((word) =>
    word
      .shl(shift)
      .shr(halfBits)
      .and(2 ** halfBits - 1),
  );
}

/** Payne and Hanek's `[n, high, low]`: an integer product with only those bits of 2/π that matter at this exponent. */
function reduceExactly(x: UOp, bits: UOp): UOp[] {
  const { fractionBits, halfBits, bias } = formatOf(x);
  const digits = digitsOf(x, bits.shr(fractionBits).sub(bias - 1));
  const significand = bits.and(2 ** fractionBits - 1).or(2 ** fractionBits);
  const [upper, lower] = [significand.shr(halfBits), significand.and(2 ** halfBits - 1)];
  const column = (i: number): UOp => lower.mul(digits[i]).add(upper.mul(digits[i + 1]));
  const first = leading(Math.PI / 2, x);
  let total = column(DIGITS - 2);
  let high: UOp = UOp.const(x.dtype, 0);
  let low = high;
  for (let i = DIGITS - 2; i > 0; i--) {
    // A rounded carry leaves digits of either sign, so that n is the nearest multiple and nothing cancels in r.
    const carry = total.add(2 ** (halfBits - 1)).shr(halfBits);
    const digit = total.sub(carry.shl(halfBits)).cast(x.dtype);
    const scale = 2 ** (-halfBits * i);
    const term = digit.mul(first * scale);
    const sum = term.add(high);
    low = low.add(term.sub(sum).add(high)).add(digit.mul((Math.PI / 2 - first + HALF_PI_EXCESS) * scale));
    high = sum;
    total = carry.add(column(i - 1));
  }
  return [total, high, low];
}

/** Whether the condition holds in any lane. */
function inAnyLane(condition: UOp): UOp {
  const { lanes } = condition.dtype;
  if (lanes === 1) return condition;
  return Array.from({ length: lanes }, (_, lane): UOp => condition.lane(lane)).reduce((any, lane) => any.or(lane));
}

/** `[n, high, low]` for an `x` that is not negative. Only the last two bits of the integer `n` count. */
function reduce(x: UOp): UOp[] {
  const { integer, fractionBits, halfBits } = formatOf(x);
  // Cody and Waite's way: π/2 in three parts, of which two are so short that their products with a small n are exact.
  const whole = x.dtype.bits === 32 ? Math.fround(Math.PI / 2) : Math.PI / 2;
  const first = leading(whole, x);
  const n = x.mul(2 / Math.PI).round();
  const high = x.sub(n.mul(first)).sub(n.mul(whole - first));
  const low = n.mul(whole - Math.PI / 2 - HALF_PI_EXCESS);
  const quick = [bitsOf(n.add(2 ** fractionBits)), high, low];
  // That fails if n is large, or if r is so small that the rounding of the third part shows. NaN fails the comparison.
  const least = n.lt(2 ** (fractionBits - halfBits)).where(n.mul(2 ** (3 - fractionBits)), n);
  const fails = high.add(low).abs().lt(least);
  // A fold of no turn or one is a branch. The turn is 0, and only ties the work to the loop, lest it be hoisted.
  const turn = range("exact", inAnyLane(fails).cast(dtypes.index));
  const { lanes } = x.dtype;
  const zero = turn.cast(integer);
  const bits = bitsOf(x);
  const tied = bits.add(UOp.vector(Array<UOp>(lanes).fill(zero)));
  const exact = fold([turn], ["sum", "sum", "sum"], reduceExactly(x, tied));
  return quick.map((part, i) => fails.where(exact[i], part));
}

/** `sin(x)`, or `cos(x)`, which is the sine a quarter of a turn further on. */
export function sine(x: UOp, isCosine: boolean): UOp {
  const { coefficients } = formatOf(x);
  const [n, high, low] = reduce(x.abs());
  const r = high.add(low);
  const excess = high.sub(r).add(low);
  const square = r.mul(r);
  const drop = square.mul(-0.5);
  const nearOne = drop.add(1);
  const sin = polynomial(square, coefficients.sin).mul(square.mul(r)).add(excess.mul(nearOne)).add(r);
  const cosTail = polynomial(square, coefficients.cos).mul(square.mul(square)).sub(excess.mul(r));
  const cos = drop.sub(nearOne.sub(1)).add(cosTail).add(nearOne);
  const quadrant = isCosine ? n.add(1) : n;
  const sign = quadrant.shl(x.dtype.bits - 2);
  return withSignFlipped(quadrant.and(1).eq(0).where(sin, cos), isCosine ? sign : sign.xor(bitsOf(x)));
}
