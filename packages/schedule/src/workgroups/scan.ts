// Restates a scan for a target with workgroups, where one thread for each line would be too few, or would read memory
// far from its neighbours. It scans short blocks, and then adds to each the scanned totals of those before it.
import { MANY_THREADS, typicalSize } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { type Shape, type Size, UOp } from "@weft/uop";
import { addSizes, combine, identities, multiplySizes, type PlainReducer } from "@weft/uop/internal";
import { blocksIn, mostOf } from "../rules/blocks.js";
import { estimateElements } from "../sizes.js";
import { hasFewNeighbours } from "./lines.js";

const BLOCK = 16;
// One thread scans this many elements in about the time of the launches that blocks would add.
const SHORT = 256;
// It takes milliseconds over this many.
const LONG = 2 ** 14;
// Lines whose number varies may turn out to be several times fewer than is usual.
const AMPLE_LINES = 4 * MANY_THREADS;
// With fewer elements than this, it matters little how they are read.
const LARGE = 2 ** 16;

const only = (shape: Shape, axis: number, size: Size): Shape => shape.map((_, i) => (i === axis ? size : 0));

function needsBlocks(shape: Shape, axis: number): boolean {
  const length = typicalSize(shape[axis]);
  const isLarge = estimateElements(shape) >= LARGE;
  if (mostOf(shape[axis]) > LONG) return true;
  if (hasFewNeighbours(shape, axis) && isLarge) return length > 2;
  return estimateElements(shape) / length < AMPLE_LINES && length > (isLarge ? BLOCK : SHORT);
}

/** The scan of a short axis, in which each element folds those up to itself. */
function byTriangle(source: UOp, reducer: PlainReducer, axis: number): UOp {
  const { shape } = source;
  const pairs = shape.toSpliced(axis, 0, shape[axis]);
  const [own, other] = [axis, axis + 1].map((along) =>
    UOp.of("IOTA", dtypes.int32, [], { size: shape[axis] })
      .reshape(pairs.map((size, i) => (i === along ? size : 1)))
      .expand(pairs),
  );
  const terms = source.reshape(shape.toSpliced(axis, 0, 1)).expand(pairs);
  return other
    .le(own)
    .where(terms, identities([reducer], [source])[0])
    .reduce(reducer, [axis + 1])
    .reshape(shape);
}

function scan(source: UOp, reducer: PlainReducer, axis: number): UOp {
  const { shape, dtype } = source;
  if (!needsBlocks(shape, axis)) return UOp.of("SCAN", dtype, [source], { reducer, axis });
  if (mostOf(shape[axis]) <= BLOCK) return byTriangle(source, reducer, axis);
  const [identity] = identities([reducer], [source]);
  const none = only(shape, axis, 0);
  const count = blocksIn(shape[axis], BLOCK);
  const surplus = addSizes(multiplySizes(count, BLOCK), multiplySizes(shape[axis], -1));
  const whole = surplus === 0 ? source : source.pad(none, only(shape, axis, surplus), identity);
  const blocks = whole.reshape(shape.toSpliced(axis, 1, count, BLOCK));

  const totals = scan(blocks.reduce(reducer, [axis + 1]).reshape(shape.with(axis, count)), reducer, axis);
  const earlier = totals.pad(only(shape, axis, 1), none, identity).shrink(none, totals.shape);
  const spread = earlier.reshape(blocks.shape.with(axis + 1, 1)).expand(blocks.shape);
  const within = hasFewNeighbours(shape, axis)
    ? byTriangle(blocks, reducer, axis + 1)
    : UOp.of("SCAN", dtype, [blocks], { reducer, axis: axis + 1 });
  const scanned = combine([reducer], [spread], [within])[0].reshape(whole.shape);
  return surplus === 0 ? scanned : scanned.shrink(none, shape);
}

/** The same tensor as a SCAN, by kernels that many threads can share. */
export const scanInBlocks = ({ src: [source], arg: { reducer, axis } }: UOp<"SCAN">): UOp =>
  scan(source, reducer, axis);
