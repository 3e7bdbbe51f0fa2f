// How many threads share a scatter, on a target with workgroups. With few updates in a line, each thread owns some of the
// line's elements and goes through all its updates in order. With many, a thread has one update and applies it with an
// atomic. Only integers are combined so, as sums or maxima, and so no result depends on the order of the threads.
import { MANY_THREADS, typicalSize } from "@weft/codegen/internal";
import { type DType, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { mostOf } from "../rules/blocks.js";
import { estimateElements } from "../sizes.js";
import { hasFewNeighbours } from "./lines.js";

type Scatter = UOp<"SCATTER">;

// A thread takes milliseconds to go through a long line's updates. A size that varies may rarely be far too long.
const LONG = 2 ** 14;
const TOO_LONG = 2 ** 16;
const RARELY = 16;
// Fewer updates than these, in a line or in all, do not repay more threads.
const LEAST_IN_LINE = 8;
const LEAST_UPDATES = 2 ** 13;
// Atomics need passes over the whole base, which may be so many times as large as the updates.
const MOST_BASE = 16;

const { int32, int64, float32 } = dtypes;

function hasManyUpdates({ shape, src: [, indices], arg: { axis } }: Scatter): boolean {
  const [count, updates] = [typicalSize(indices.shape[axis]), estimateElements(indices.shape)];
  if (count > TOO_LONG || mostOf(indices.shape[axis]) > RARELY * TOO_LONG) return true;
  const isScattered = count >= LEAST_IN_LINE && updates >= LEAST_UPDATES && hasFewNeighbours(indices.shape, axis);
  return (isScattered || count > LONG) && estimateElements(shape) <= MOST_BASE * updates;
}

/** Whether each of a scatter's updates is applied by an atomic. */
export function isAtomic(node: Scatter): boolean {
  const { dtype, arg } = node;
  const isInteger = dtype.kind === "signed" || dtype.kind === "unsigned";
  const fits = arg.mode === "add" ? dtype.bits >= 32 : arg.mode === "max" && dtype.bits === 32;
  return isInteger && fits && hasManyUpdates(node);
}

/** Among how many threads to divide the elements of each line, if there are no atomics. */
export function ownersOf({ shape, src: [, indices], arg: { axis } }: Scatter): number {
  const count = typicalSize(indices.shape[axis]);
  const wanted = Math.ceil((2 * MANY_THREADS * count) / estimateElements(indices.shape));
  return 2 ** Math.floor(Math.log2(Math.max(1, Math.min(wanted, count / LEAST_IN_LINE, typicalSize(shape[axis])))));
}

const filled = ({ shape }: UOp, dtype: DType, value: number): UOp =>
  UOp.const(dtype, dtype.bits === 64 ? BigInt(value) : value)
    .reshape(shape.map(() => 1))
    .expand(shape);

const scattered = ({ src: [, indices], arg: { axis } }: Scatter, mode: "add" | "max", base: UOp, updates: UOp): UOp =>
  UOp.of("SCATTER", base.dtype, [base, indices, updates], { axis, mode });

const gathered = ({ arg: { axis } }: Scatter, source: UOp, indices: UOp): UOp =>
  UOp.of("GATHER", source.dtype, [source, indices], { axis });

/** Each element finds the last update that names it. */
function byLastUpdate(node: Scatter, updates: UOp): UOp {
  const { shape } = updates;
  const positions = UOp.of("IOTA", int32, [], { size: shape[node.arg.axis] })
    .reshape(shape.map((size, axis) => (axis === node.arg.axis ? size : 1)))
    .expand(shape);
  const last = scattered(node, "max", filled(node, int32, -1), positions);
  return last.lt(0).where(node.src[0], gathered(node, updates, last));
}

const FRACTION_BITS = 23;
const NOT_FINITE = 255;

/**
 * Sums float32s as int64s. Each element's unit follows from the largest exponent among its updates, and leaves just room
 * for all of them, so a sum of 2^24 terms keeps 38 bits below the largest.
 */
function inFixedPoint(node: Scatter, updates: UOp): UOp {
  const [base, indices] = node.src;
  const precision = 62 - Math.ceil(Math.log2(Math.min(2 ** 31, mostOf(indices.shape[node.arg.axis]))));
  const bits = updates.bitcast(int32);
  const [field, fraction] = [bits.shr(FRACTION_BITS).and(NOT_FINITE), bits.and(2 ** FRACTION_BITS - 1)];
  const exponent = field.maximum(1);
  const largest = scattered(node, "max", filled(node, int32, 0), exponent);

  const own = gathered(node, largest, indices);
  const significand = field.eq(0).where(fraction, fraction.or(2 ** FRACTION_BITS));
  const shift = own.sub(exponent).maximum(0).minimum(63).cast(int64);
  const magnitude = significand
    .cast(int64)
    .shl(precision - FRACTION_BITS - 1)
    .shr(shift);
  const isNegative = bits.lt(0);
  // Where any update is not finite, the low word counts those that are Infinity and the high one -Infinity. NaN is both.
  const countOf = (hasSign: UOp): UOp =>
    field
      .eq(NOT_FINITE)
      .and(hasSign.or(fraction.ne(0)))
      .cast(int64);
  const infinities = countOf(isNegative).shl(32).or(countOf(isNegative.not()));
  const terms = own.eq(NOT_FINITE).where(infinities, isNegative.where(magnitude.neg(), magnitude));
  const sum = scattered(node, "add", filled(node, int64, 0), terms);

  // The scale of a sum that is not finite is Infinity itself.
  const scale = largest.shl(FRACTION_BITS).bitcast(float32);
  const finite = sum
    .cast(float32)
    .mul(2 ** (1 - precision))
    .mul(scale);
  const [hasPositive, hasNegative] = [sum, sum.shr(32)].map((word) => word.cast(int32).ne(0));
  const infinite = hasNegative.where(hasPositive.where(Number.NaN, scale.neg()), scale);
  return largest.eq(0).where(base, base.add(largest.eq(NOT_FINITE).where(infinite, finite)));
}

/** The same tensor as a SCATTER, in which many updates meet only in atomics. That of float64 sums stays as it is. */
export function scatterByAtomics(node: Scatter): UOp {
  if (!hasManyUpdates(node) || isAtomic(node)) return node;
  const { dtype, arg, src } = node;
  const [base, indices, given] = src;
  const updates = given.shape.length > 0 ? given : given.reshape(indices.shape.map(() => 1)).expand(indices.shape);
  if (arg.mode === "set") return byLastUpdate(node, updates);
  if (arg.mode === "add" && dtype === float32) return inFixedPoint(node, updates);
  if (dtype.kind === "float" || dtype.bits === 64) return node;
  return scattered(node, arg.mode, base.cast(int32), updates.cast(int32)).cast(dtype);
}
