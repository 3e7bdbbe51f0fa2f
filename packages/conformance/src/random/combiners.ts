// Folds with combiners of their own, for random graphs. Each is exact on small whole numbers, in whatever order.
import { type DType, dtypes } from "@weft/dtype";
import { type Combiner, combiner, UOp } from "@weft/uop";
import type { Choices } from "./choices.js";

const { bool, float32, int32 } = dtypes;
const int = (value: number): UOp => UOp.const(int32, value);

/** The two greatest values, of which none is below `least`. */
const topTwo = (least: UOp): Combiner =>
  combiner("top_two", [least, least], ([a, nextA], [b, nextB]) => [
    a.maximum(b),
    a.minimum(b).maximum(nextA.maximum(nextB)),
  ]);

/** The least value, how often it comes, and whether a flag is set at any of those places. */
const leastAndCount = (dtype: DType): Combiner =>
  combiner("least_and_count", [UOp.const(dtype, 100), int(0), UOp.const(bool, false)], (a, b) => {
    const [hasA, hasB] = [a[0].le(b[0]), b[0].le(a[0])];
    return [a[0].minimum(b[0]), hasA.where(a[1], 0).add(hasB.where(b[1], 0)), hasA.and(a[2]).or(hasB.and(b[2]))];
  });

/** A running softmax in base 2: the greatest exponent, and the sum of the weights as scaled to it. */
const runningPowers = (): Combiner =>
  combiner("running_powers", [int(-3), UOp.const(float32, 0)], ([a, sumA], [b, sumB]) => {
    const greatest = a.maximum(b);
    const scale = (exponent: UOp): UOp => exponent.sub(greatest).add(127).shl(23).bitcast(float32);
    return [greatest, sumA.mul(scale(a)).add(sumB.mul(scale(b)))];
  });

/** The product of complex integers, which wraps. */
const complexProduct = (): Combiner =>
  combiner("complex_product", [int(1), int(0)], ([a, ai], [b, bi]) => [
    a.mul(b).sub(ai.mul(bi)),
    a.mul(bi).add(ai.mul(b)),
  ]);

/** All the results of a random fold over some axes. `x` holds whole numbers from -3 to 3, and `other` has its shape. */
export function randomFold({ pick }: Choices, x: UOp, other: UOp, axes: readonly number[]): UOp[] {
  const least = UOp.const(x.dtype, x.dtype.kind === "unsigned" ? 0 : -3);
  const [own, ...terms] = pick<() => [Combiner, ...UOp[]]>([
    () => [topTwo(least), x, least],
    () => [leastAndCount(x.dtype), x, int(1), other.eq(1)],
    () => [runningPowers(), x.cast(int32), other.lt(1).cast(float32)],
    // One part is odd and the other even, so that the product never wraps to 0.
    () => [complexProduct(), x.cast(int32).or(1), other.lt(1).cast(int32).mul(2)],
  ])();
  return own.start.map(({ dtype }, result) => UOp.of("COMBINE", dtype, terms, { combiner: own, axes, result }));
}
