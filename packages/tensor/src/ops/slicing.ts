// Ops that take parts of a tensor, at positions that the host knows.
import { ShapeError } from "@weft/uop";
import { IndexError } from "../errors.js";
import { asAlias } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import {
  existingAxis,
  isOptions,
  optional,
  readOptions,
  shapeOf,
  show,
  wholeNumber,
  wholeNumbers,
} from "./arguments.js";
import { along, box, windowed } from "./regions.js";
import { composite } from "./scope.js";

/** What `slice` takes from one dimension: one position, null for all, or Python's `start:stop:step`. */
export type SliceIndex = number | null | readonly [start?: number | null, stop?: number | null, step?: number | null];

/** The options of ops that work along one dimension. */
export interface DimOptions {
  /** The dimension, which is 0 unless given. */
  readonly dim?: number;
}

/** `length` positions along a dimension, from `start` on, which may count from the end. */
export function narrow(x: Tensor, dim: number, start: number, length: number): Tensor {
  const axis = existingAxis("narrow", x, dim);
  const first = wholeNumber("narrow", "start", start) + (start < 0 ? x.shape[axis] : 0);
  if (first + wholeNumber("narrow", "length", length, 0) > x.shape[axis] || first < 0) {
    throw new IndexError(`narrow: ${length} positions from ${start} on do not fit dim ${axis} of a ${x}`);
  }
  return asAlias(along(x, axis, first, length));
}

function spanOf(x: Tensor, axis: number, index: SliceIndex = null): { start: number; length: number; step: number } {
  const size = x.shape[axis];
  if (typeof index === "number") {
    const start = wholeNumber("slice", "an index", index) + (index < 0 ? size : 0);
    if (start >= 0 && start < size) return { start, length: 1, step: 1 };
    throw new IndexError(`slice: index ${index} is outside dim ${axis} of a ${x}`);
  }
  if (index !== null && (!Array.isArray(index) || index.length > 3)) {
    throw new TypeError(`slice: expected a whole number, null or [start, stop, step], but got ${show(index)}`);
  }
  const clamped = (label: string, end: number): number =>
    Math.min(Math.max(wholeNumber("slice", label, end) + (end < 0 ? size : 0), 0), size);
  const [start, stop] = [clamped("start", index?.[0] ?? 0), clamped("stop", index?.[1] ?? size)];
  const [length, step] = [Math.max(stop - start, 0), wholeNumber("slice", "step", index?.[2] ?? 1, 1)];
  return step < length ? { start, length, step } : { start, length: Math.min(length, 1), step: 1 };
}

/** Python's `x[a, b, ...]`, with one argument for each leading dimension. A range clamps; a position drops its dimension. */
export function slice(x: Tensor, indices: readonly SliceIndex[]): Tensor {
  // Like every op it takes trailing options, though it has none.
  const given = isOptions(indices.at(-1)) ? indices.slice(0, -1) : indices;
  optional("slice", indices[given.length]);
  if (given.length > shapeOf("slice", x).length)
    throw new ShapeError(`slice: ${given.length} indices are too many for a ${x}`);
  const spans = x.shape.map((_, axis) => spanOf(x, axis, given[axis]));
  const windows = spans.flatMap(({ step }, axis) => (step > 1 ? [{ axis, size: 1, stride: step, dilation: 1 }] : []));
  const [starts, lengths] = [spans.map(({ start }) => start), spans.map(({ length }) => length)];
  const shape = spans.flatMap(({ length, step }, axis) =>
    typeof given[axis] === "number" ? [] : Math.ceil(length / step),
  );
  const result = composite(() => {
    const part = box(x, starts, lengths);
    return (windows.length > 0 ? windowed(part, windows) : part).reshape(shape);
  });
  return asAlias(result);
}

function parts(x: Tensor, axis: number, sizes: readonly number[]): Tensor[] {
  let end = 0;
  return sizes.map((size) => {
    end += size;
    return asAlias(along(x, axis, end - size, size));
  });
}

const evenSizes = (total: number, size: number, count: number): number[] =>
  Array.from({ length: count }, (_, i) => Math.min(size, total - i * size));

/** Cuts a dimension into parts of the given sizes, or of one size with a shorter last part. */
export function split(x: Tensor, sizes: number | readonly number[], options?: DimOptions): Tensor[] {
  const axis = existingAxis("split", x, readOptions("split", options, ["dim"]).dim ?? 0);
  const total = x.shape[axis];
  if (typeof sizes === "number") {
    wholeNumber("split", "the size", sizes, Math.min(total, 1));
    return parts(x, axis, evenSizes(total, sizes, total === 0 ? 1 : Math.ceil(total / sizes)));
  }
  const given = wholeNumbers("split", "the sizes", sizes);
  if (given.every((size) => size >= 0) && given.reduce((a, b) => a + b, 0) === total) return parts(x, axis, given);
  throw new ShapeError(`split: the sizes ${show(given)} do not make up dim ${axis} of a ${x}`);
}

/** Cuts a dimension into at most `chunks` parts of one size, with a shorter last part. */
export function chunk(x: Tensor, chunks: number, options?: DimOptions): Tensor[] {
  const axis = existingAxis("chunk", x, readOptions("chunk", options, ["dim"]).dim ?? 0);
  const total = x.shape[axis];
  const size = Math.ceil(total / wholeNumber("chunk", "chunks", chunks, 1));
  return parts(x, axis, evenSizes(total, size, total === 0 ? chunks : Math.ceil(total / size)));
}
