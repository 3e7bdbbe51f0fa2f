// Ops that take parts of a tensor, at positions that the host knows.

import { ShapeError } from "@weft/uop";
import {
  fromStart,
  leastOf,
  mostOf,
  sizeAdd,
  sizeCeilDiv,
  sizeMax,
  sizeMin,
  sizeMul,
  sizeSub,
} from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import { Dim, type SizeLike, type Sizes } from "../dim/dim.js";
import { IndexError, TraceError } from "../errors.js";
import { asAlias } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import {
  assertNoExtra,
  existingAxis,
  isOptions,
  optional,
  readOptions,
  shapeOf,
  show,
  sizeArgument,
  sizeArguments,
  wholeNumber,
} from "./arguments.js";
import { along, box, windowed } from "./regions.js";
import { composite } from "./scope.js";

/** What `slice` takes from one dimension: one position, null for all, or Python's `start:stop:step`. */
export type SliceIndex =
  SizeLike | null | readonly [start?: SizeLike | null, stop?: SizeLike | null, step?: number | null];

/** The options of ops that work along one dimension. */
export interface DimOptions {
  /** The dimension, which is 0 unless given. */
  readonly dim?: number;
}

/** `length` positions along a dimension, from `start` on, which may count from the end. */
export function narrow(x: Tensor, dim: number, start: SizeLike, length: SizeLike): Tensor {
  assertNoExtra("narrow", arguments, 4);
  const axis = existingAxis("narrow", x, dim);
  const first = fromStart(sizeArgument("narrow", "start", start), x.sizes[axis]);
  const count = sizeArgument("narrow", "length", length, 0);
  const refusal = (): Error =>
    new IndexError(`narrow: from ${start} on, ${length} positions do not fit dim ${axis} of a ${x}`);
  requireSizes(0, "<=", first, refusal);
  requireSizes(sizeAdd(first, count), "<=", x.sizes[axis], refusal);
  return asAlias(along(x, axis, first, count));
}

/** One position along a dimension, which the result lacks. */
export function select(x: Tensor, dim: number, index: SizeLike): Tensor {
  const before = Array<null>(existingAxis("select", x, dim)).fill(null);
  return slice(x, [...before, sizeArgument("select", "index", index)]);
}

const isPosition = (index: unknown): index is SizeLike => typeof index === "number" || index instanceof Dim;

/** What `slice` takes from one dimension: every `step`th of `length` positions. */
interface Span {
  readonly start: SizeLike;
  readonly length: SizeLike;
  readonly step: number;
}

function spanOf(x: Tensor, axis: number, index: SliceIndex = null): Span {
  const size = x.sizes[axis];
  const position = (label: string, given: SizeLike): SizeLike => fromStart(sizeArgument("slice", label, given), size);
  if (isPosition(index)) {
    const start = position("an index", index);
    const refusal = (): Error => new IndexError(`slice: index ${index} is outside dim ${axis} of a ${x}`);
    requireSizes(0, "<=", start, refusal);
    requireSizes(start, "<", size, refusal);
    return { start, length: 1, step: 1 };
  }
  if (index !== null && (!Array.isArray(index) || index.length > 3)) {
    throw new TypeError(`slice: expected a whole number, null or [start, stop, step], but got ${show(index)}`);
  }
  const within = (label: string, given: SizeLike): SizeLike => sizeMin(sizeMax(position(label, given), 0), size);
  const first = index?.[0] ?? null;
  const last = index?.[1] ?? null;
  const start = first === null ? 0 : within("start", first);
  const stop = last === null ? size : within("stop", last);
  // With an end left out, the other cannot cross it.
  const length = first === null || last === null ? sizeSub(stop, start) : sizeMax(sizeSub(stop, start), 0);
  const step = wholeNumber("slice", "step", index?.[2] ?? 1, 1);
  return step < mostOf(length) ? { start, length, step } : { start, length: sizeMin(length, 1), step: 1 };
}

/** Python's `x[a, b, ...]`, with one argument for each leading dimension. A range clamps; a position drops its dimension. */
export function slice(x: Tensor, indices: readonly SliceIndex[]): Tensor {
  // Like every op it takes trailing options, though it has none.
  const given = isOptions(indices.at(-1)) ? indices.slice(0, -1) : indices;
  optional("slice", indices[given.length]);
  if (given.length > shapeOf("slice", x).length)
    throw new ShapeError(`slice: ${given.length} indices are too many for a ${x}`);
  const spans = x.sizes.map((_, axis) => spanOf(x, axis, given[axis]));
  const starts = spans.map(({ start }) => start);
  const lengths = spans.map(({ length }) => length);
  const windows = spans.flatMap(({ step }, axis) => (step > 1 ? { axis, size: 1, stride: step, dilation: 1 } : []));
  const shape = spans.flatMap(({ length, step }, axis) => (isPosition(given[axis]) ? [] : sizeCeilDiv(length, step)));
  return asAlias(composite(() => windowed(box(x, starts, lengths), windows).reshape(shape)));
}

function parts(x: Tensor, axis: number, sizes: Sizes): Tensor[] {
  let end: SizeLike = 0;
  return sizes.map((size) => {
    const start = end;
    end = sizeAdd(end, size);
    return asAlias(along(x, axis, start, size));
  });
}

/** So many parts of one size, but for a shorter last part. */
function evenParts(x: Tensor, axis: number, size: SizeLike, count: number): Tensor[] {
  const last = sizeSub(x.sizes[axis], sizeMul(size, count - 1));
  return parts(x, axis, [...Array<SizeLike>(count - 1).fill(size), last]);
}

const axisToCut = (name: string, x: Tensor, options: DimOptions | undefined): number =>
  existingAxis(name, x, readOptions(name, options, ["dim"]).dim ?? 0);

/** Cuts a dimension into parts of the given sizes, or of one size with a shorter last part. */
export function split(x: Tensor, sizes: SizeLike | Sizes, options?: DimOptions): Tensor[] {
  assertNoExtra("split", arguments, 3);
  const axis = axisToCut("split", x, options);
  const total = x.sizes[axis];
  if (isPosition(sizes)) {
    const size = sizeArgument("split", "the size", sizes, total === 0 ? 0 : 1);
    const count = total === 0 ? 1 : sizeMax(sizeCeilDiv(total, size), 1);
    if (typeof count === "number") return evenParts(x, axis, size, count);
    throw new TraceError(`split: the number of parts of ${size} in dim ${axis} of a ${x} is dynamic; list their sizes`);
  }
  const given = sizeArguments("split", "the sizes", sizes);
  const refusal = (): Error => new ShapeError(`split: the sizes ${show(given)} do not make up dim ${axis} of a ${x}`);
  for (const size of given) requireSizes(0, "<=", size, refusal);
  requireSizes(given.reduce(sizeAdd, 0), "==", total, refusal);
  return parts(x, axis, given);
}

/** Cuts a dimension into at most `chunks` parts of one size, with a shorter last part. */
export function chunk(x: Tensor, chunks: number, options?: DimOptions): Tensor[] {
  assertNoExtra("chunk", arguments, 3);
  const axis = axisToCut("chunk", x, options);
  const total = x.sizes[axis];
  const size = sizeCeilDiv(total, wholeNumber("chunk", "chunks", chunks, 1));
  if (typeof total === "number") return evenParts(x, axis, size, Math.ceil(total / leastOf(size)) || chunks);
  // The trace cannot give another number of parts. An empty tensor gives them all.
  const refusal = (): Error =>
    new TraceError(`chunk: dim ${axis} of a ${x} gives fewer than ${chunks} parts; use split with a list of sizes`);
  requireSizes(sizeMul(size, chunks - 1), "<", sizeMax(total, 1), refusal);
  return evenParts(x, axis, size, chunks);
}
