// The second level: a pure graph under loops. These are the ways to find and rebuild its binders: LOOP, FOLD and STAGE.

import { type DType, dtypes } from "@weft/dtype";
import { bounds } from "@weft/symbolic";
import { linearForm } from "@weft/symbolic/internal";
import { type Combiner, fold, type Range, type Reducer, type Size, UOp } from "@weft/uop";
import { mapGraph, sizeNode } from "@weft/uop/internal";
import type { Lowered } from "./linearize/linearize.js";
import type { Planner } from "./lower.js";

/** One launch's work. Each of its ranges has a name of its own, which only copies of one loop share. */
export interface Kernel {
  /** Says what it does. It must be a plain identifier. */
  readonly name: string;
  /** A LOOP or, for a program that is ready-made or a nest, a node that tells it from every other. */
  readonly root: UOp;
  readonly ready?: Lowered;
  readonly nest?: Nest;
  /** What `packConstants` is to use in place of `planLoops`. */
  readonly planner?: Planner;
  /** For a kernel that `packConstants` made, the lengths that it was given. */
  readonly constants?: ReadonlyMap<string, number>;
}

/** A loop over the roots of kernels, and over other such loops. They know its counter as an index variable. */
export interface NestedLoop {
  readonly counter: string;
  readonly count: Size;
  readonly body: readonly (UOp | NestedLoop)[];
}

/** Kernels that run as one, in which each iteration of the outermost loop is a grid point. Some buffers are its locals. */
export interface Nest extends NestedLoop {
  readonly locals: readonly { readonly name: string; readonly dtype: DType; readonly length: Size }[];
}

/** The kernel for a nest. */
export function nestedKernel(name: string, nest: Nest): Kernel {
  const graphOf = (part: UOp | NestedLoop): UOp =>
    part instanceof UOp ? part : UOp.of("SINK", dtypes.void, [sizeNode(part.count), ...part.body.map(graphOf)]);
  const root = UOp.of("SINK", dtypes.void, [graphOf(nest), ...nest.locals.map(({ length }) => sizeNode(length))]);
  return { name, root, nest };
}

/** Two iterations of a nest's loop whose mean work is typical. They mirror each other, so a triangle's counts as half. */
export function typicalIterations(count: Size): UOp[] {
  const early = sizeNode(count).floorDiv(4);
  return [early, sizeNode(count).sub(early).sub(1)];
}

/** The roots of the kernels in a nest. */
export const kernelsIn = ({ body }: NestedLoop): UOp[] =>
  body.flatMap((part) => (part instanceof UOp ? part : kernelsIn(part)));

/** Whether a kernel is one graph under loops, which can be packed, tuned, and shared with others like it. */
export const isPlain = ({ ready, nest }: Kernel): boolean => !ready && !nest;

/** What a binder runs for each value of its ranges: statements, or a fold's terms. */
export const bodyOf = (binder: UOp): readonly UOp[] => binder.src.slice(binder.bound.length);

/** A range's extent, as a number if it is constant. */
export const extentOf = ({ src: [extent] }: Range): Size => (extent.is("CONST") ? Number(extent.arg) : extent);

/** The least and the greatest value that a range's extent can have. */
export function extentBounds(range: Range): { min: number; max: number } {
  const { min, max } = bounds(range.src[0]);
  return { min: Number(min), max: Number(max) };
}

const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/** The greatest number that is known to divide a range's extent, whatever its variables are. */
export function extentDivisor({ src: [extent] }: Range): number {
  const { terms, constant } = linearForm(extent);
  return terms.reduce((divisor, { factor }) => gcd(divisor, Math.abs(factor)), Math.abs(constant));
}

const TYPICAL_VARIABLE = 512;
// Between limits that are no further apart than this, any value is as likely as another.
const NARROW = 4;
const typicalSizes = /* @__PURE__ */ new WeakMap<UOp, number>();

/** A middling value of a variable. One that is always large is seldom at its least. */
const middleOf = (min: number, max: number): number =>
  min > TYPICAL_VARIABLE ? Math.floor(Math.min(8 * min, Math.sqrt(min * max))) : Math.min(max, TYPICAL_VARIABLE);

/** A size as a number for weighing choices: its value if each variable has a middling one, and at most if it has ranges. */
export function typicalSize(size: Size): number {
  if (typeof size === "number") return size;
  let typical = typicalSizes.get(size);
  if (typical === undefined) {
    const pinned = mapGraph<UOp>(size, (node, src) => {
      // A size that a constant caps, as a block's is, counts as a variable of its own.
      const isCapped = node.op === "MIN" && node.src[1].op === "CONST";
      if (!node.is("VARIABLE") && !isCapped) return node.withSources(src);
      const { min, max } = bounds(node);
      const isNarrow = node.is("VARIABLE") && min > 1 && max <= NARROW * Number(min);
      const middle = isNarrow ? Math.floor(Math.sqrt(Number(min) * Number(max))) : middleOf(Number(min), Number(max));
      return UOp.const(node.dtype, middle);
    });
    typical = Math.max(1, Number(bounds(pinned).max));
    typicalSizes.set(size, typical);
  }
  return typical;
}

/** A size, known at launch, that the range's extent never passes. */
export function extentLimit(range: Range): Size {
  const { min, max } = extentBounds(range);
  // A range of at most one turn is a condition, which may be on data.
  return range.src[0].ranges.length > 0 || max <= 1 || min === max ? max : extentOf(range);
}

/** A size, known at launch, that the range's extent has on average. Where it depends on data, that is its limit. */
export function expectedExtent(range: Range): Size {
  const [extent] = range.src;
  const nodes = extent.toposort();
  const isOfSizes = nodes.every(({ dtype }) => dtype === dtypes.index || dtype === dtypes.bool);
  if (extent.ranges.length === 0 || !isOfSizes || !nodes.some(({ op }) => op === "VARIABLE")) return extentLimit(range);
  const halfway = (node: UOp, src: UOp[]): UOp =>
    node.is("RANGE") ? src[0].sub(1).floorDiv(2) : node.withSources(src);
  return mapGraph(extent, halfway).maximum(0);
}

/** Reduces terms over ranges, of which there may be none. */
export const foldOver = (
  ranges: readonly Range[],
  reducers: readonly (Reducer | Combiner)[],
  terms: readonly UOp[],
): UOp[] => (ranges.length === 0 ? [...terms] : fold(ranges, reducers, terms));

/** Whether a fold is one plain sum. */
export const isSum = ({ arg: { reducers } }: UOp<"FOLD">): boolean => reducers.length === 1 && reducers[0] === "sum";

/** A binder like the given one, with other ranges and another body. For a fold it gives the results. */
export function rebind(binder: UOp, ranges: readonly UOp[], body: readonly UOp[]): UOp[] {
  const bound = ranges.filter((range) => range.is("RANGE"));
  if (binder.is("FOLD")) return foldOver(bound, binder.arg.reducers, body);
  const src = [...bound, ...body];
  if (binder.is("STAGE")) return [UOp.of("STAGE", binder.dtype, src, { ...binder.arg, ranges: bound.length })];
  return [UOp.of("LOOP", binder.dtype, src, { ranges: bound.length })];
}

/**
 * Replaces each binder of a range that `pick` accepts, innermost first. `replace` gets the binder and that range, and
 * gives what `rebind` gives.
 */
export function mapBinders(
  root: UOp,
  pick: (range: Range) => boolean,
  replace: (binder: UOp, range: Range) => UOp[],
): UOp {
  const visit = (node: UOp, src: UOp[]): UOp => {
    if (!node.hasLoops) return node;
    // A replaced fold passes its results up as a SINK.
    if (node.is("RESULT") && src[0].op === "SINK") return src[0].src[node.arg];
    const rebuilt = node.withSources(src);
    const range = rebuilt.bound.find(pick);
    if (!range) return rebuilt;
    const replacement = replace(rebuilt, range);
    return node.op === "FOLD" ? UOp.of("SINK", node.dtype, replacement) : replacement[0];
  };
  return mapGraph(root, visit, ({ hasLoops }) => hasLoops);
}

/** The nodes with expressions in place of some free ranges, by name. `adjust` may then change each node that had one. */
export function substituteRanges(
  nodes: readonly UOp[],
  values: ReadonlyMap<string, UOp>,
  adjust: (node: UOp) => UOp = (node) => node,
): UOp[] {
  const sink = UOp.of("SINK", dtypes.void, nodes);
  const isReplaced = ({ arg }: Range): boolean => values.has(arg.name);
  const changes = (node: UOp): boolean => node.ranges.some(isReplaced);
  const visit = (node: UOp, src: UOp[]): UOp => {
    // The walk gives sources only to the nodes that change.
    if (src.length === 0) return node;
    return (node.is("RANGE") && values.get(node.arg.name)) || adjust(node.withSources(src));
  };
  return [...mapGraph(sink, visit, changes).src];
}

/** The row-major position of some coordinates. */
export const flatIndex = (coordinates: readonly UOp[], sizes: readonly Size[]): UOp =>
  coordinates.reduce((flat, coordinate, axis) => flat.mul(sizes[axis]).add(coordinate), sizeNode(0));
