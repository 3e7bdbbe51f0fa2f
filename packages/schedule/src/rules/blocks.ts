// Blocks of a tensor graph, and loops over them, for the rules that restate an operation a block at a time.
import { flatIndex } from "@weft/codegen/internal";
import { bounds } from "@weft/symbolic";
import { simplifier } from "@weft/symbolic/internal";
import { type Shape, type Size, UOp } from "@weft/uop";
import { isAlu, isView, sameArg, sizeNode } from "@weft/uop/internal";
import { viewed } from "../fusion/traits.js";
import { estimateElements } from "../sizes.js";
import { type Coordinates, throughView } from "../views.js";

/** Some consecutive positions along an axis. */
export interface Span {
  readonly start: Size;
  readonly length: Size;
  /** Set if zeros follow its positions, up to this length. */
  readonly padded?: number;
}

/** How many positions a box has along a span. */
export const widthOf = ({ length, padded }: Span): Size => padded ?? length;

/** An expression of sizes in its simplest form, which is a number if it can be. */
export function settled(size: Size): Size {
  if (typeof size === "number") return size;
  const simplest = simplifier()(size);
  return simplest.is("CONST") ? Number(simplest.arg) : simplest;
}

/** The most that a size can be. */
export const mostOf = (size: Size): number => Number(bounds(sizeNode(size)).max);

/** How many blocks it takes to cover a length. */
export const blocksIn = (length: Size, block: Size): Size =>
  settled(sizeNode(length).add(block).sub(1).floorDiv(block));

/** The variable of a loop. A name with a space is no user's. */
export const counter = (name: string, count: Size): UOp<"VARIABLE"> =>
  UOp.variable(` ${name}`, 0, Math.min(mostOf(count), 2 ** 31) - 1);

/** The block of a span that has some number. The last may be short. */
export function blockOf({ start, length }: Span, block: Size, number: Size): Span {
  const skipped = sizeNode(number).mul(block);
  const isWhole = settled(sizeNode(length).floorMod(block)) === 0;
  // No block is empty, and MAX shows the compiler so.
  const own = isWhole ? block : sizeNode(length).sub(skipped).minimum(block).maximum(1);
  return { start: settled(skipped.add(start)), length: settled(own) };
}

/** The coordinates of the element of a shape that has some number. */
export function coordinatesOf(number: UOp, shape: Shape): Size[] {
  let rest = number;
  const backwards = shape.toReversed().map((size) => {
    const coordinate = settled(rest.floorMod(size));
    rest = rest.floorDiv(size);
    return coordinate;
  });
  return backwards.reverse();
}

/** A box of a tensor. An axis with no span is taken whole, and so is one that is to be broadcast. */
export function boxOf(x: UOp, given: readonly (Span | undefined)[]): UOp {
  const spans = x.shape.map((length, axis): Span => (length !== 1 && given[axis]) || { start: 0, length });
  const starts = spans.map(({ start }) => start);
  const box = x.shrink(
    starts,
    spans.map(({ length }) => length),
  );
  const shape = spans.map(widthOf);
  if (sameArg(shape, box.shape)) return box;
  const after = spans.map((span) => settled(sizeNode(widthOf(span)).sub(span.length)));
  return box
    .pad(
      after.map(() => 0),
      after,
    )
    .reshape(shape);
}

/** The same value as one that a loop stores beforehand. A view it would read where it lies. */
export const stored = (x: UOp): UOp => x.mul(1);

/** The matrices, copied if they are a view whose rows lie apart. A block of those would crowd a few sets of the cache. */
export function withDenseRows(x: UOp): UOp {
  function addressOf(row: number, column: number): Size {
    let coordinates: Coordinates = [...x.shape.slice(2).map(() => 0), row, column].map(sizeNode);
    let node = x;
    for (; isView(node.op); node = node.src[0]) coordinates = throughView(node, coordinates);
    return flatIndex(coordinates, node.shape);
  }
  const isStep = (row: number, column: number, step: Size): boolean =>
    settled(sizeNode(addressOf(row, column)).sub(addressOf(0, 0)).sub(step)) === 0;
  const width = x.shape[x.shape.length - 1];
  return isStep(1, 0, width) && (width === 1 || isStep(0, 1, 1)) ? x : stored(x);
}

const MOST_RECOMPUTED = 6;

/** Whether a node is cheap pointwise work on tensors that are all smaller than it, as a mask made of positions is. */
function isInflated(node: UOp, depth = MOST_RECOMPUTED): boolean {
  const isSmall = (source: UOp): boolean =>
    estimateElements(viewed(source).shape) < estimateElements(node.shape) || isInflated(viewed(source), depth - 1);
  return depth > 0 && isAlu(node.op) && node.shape.length > 0 && node.src.every(isSmall);
}

/** What `take` makes of a tensor. A loop stores what it takes blocks of, so an inflated one is made of its sources' blocks. */
export function takenFrom(x: UOp, take: (whole: UOp) => UOp): UOp {
  if (isView(x.op)) return takenFrom(x.src[0], (source) => take(x.replace({ dtype: source.dtype, src: [source] })));
  if (!isInflated(x)) return take(x);
  return x.withSources(x.src.map((source) => (source.shape.length === 0 ? source : takenFrom(source, take))));
}
