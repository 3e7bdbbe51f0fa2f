// Ops that take parts of a tensor, at positions that the host knows.
import { ShapeError } from "@weft/uop";
import { IndexError } from "../errors.js";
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
  wholeNumber,
  wholeNumbers,
} from "./arguments.js";
import { upTo } from "./nodes.js";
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
  assertNoExtra("narrow", arguments, 4);
  const axis = existingAxis("narrow", x, dim);
  const first = wholeNumber("narrow", "start", start) + (start < 0 ? x.shape[axis] : 0);
  if (first + wholeNumber("narrow", "length", length, 0) > x.shape[axis] || first < 0) {
    throw new IndexError(`narrow: from ${start} on, ${length} positions do not fit dim ${axis} of a ${x}`);
  }
  return asAlias(along(x, axis, first, length));
}

/** One position along a dimension, which the result lacks. */
export function select(x: Tensor, dim: number, index: number): Tensor {
  const before = Array<null>(existingAxis("select", x, dim)).fill(null);
  return slice(x, [...before, wholeNumber("select", "index", index)]);
}

function spanOf(x: Tensor, axis: number, index: SliceIndex = null): [start: number, length: number, step: number] {
  const size = x.shape[axis];
  const position = (label: string, given: number): number =>
    wholeNumber("slice", label, given) + (given < 0 ? size : 0);
  if (typeof index === "number") {
    const start = position("an index", index);
    if (start >= 0 && start < size) return [start, 1, 1];
    throw new IndexError(`slice: index ${index} is outside dim ${axis} of a ${x}`);
  }
  if (index !== null && (!Array.isArray(index) || index.length > 3)) {
    throw new TypeError(`slice: expected a whole number, null or [start, stop, step], but got ${show(index)}`);
  }
  const start = Math.min(Math.max(position("start", index?.[0] ?? 0), 0), size);
  const length = Math.min(Math.max(position("stop", index?.[1] ?? size), start), size) - start;
  const step = wholeNumber("slice", "step", index?.[2] ?? 1, 1);
  return step < length ? [start, length, step] : [start, Math.min(length, 1), 1];
}

/** Python's `x[a, b, ...]`, with one argument for each leading dimension. A range clamps; a position drops its dimension. */
export function slice(x: Tensor, indices: readonly SliceIndex[]): Tensor {
  // Like every op it takes trailing options, though it has none.
  const given = isOptions(indices.at(-1)) ? indices.slice(0, -1) : indices;
  optional("slice", indices[given.length]);
  if (given.length > shapeOf("slice", x).length)
    throw new ShapeError(`slice: ${given.length} indices are too many for a ${x}`);
  const spans = x.shape.map((_, axis) => spanOf(x, axis, given[axis]));
  const [starts, lengths, steps] = [0, 1, 2].map((field) => spans.map((span) => span[field]));
  const windows = steps.flatMap((stride, axis) => (stride > 1 ? { axis, size: 1, stride, dilation: 1 } : []));
  const shape = steps.flatMap((step, axis) => (typeof given[axis] === "number" ? [] : Math.ceil(lengths[axis] / step)));
  return asAlias(composite(() => windowed(box(x, starts, lengths), windows).reshape(shape)));
}

function parts(x: Tensor, axis: number, sizes: readonly number[]): Tensor[] {
  let end = 0;
  return sizes.map((size) => {
    end += size;
    return asAlias(along(x, axis, end - size, size));
  });
}

/** Parts of one size with a shorter last part, or `fallback` of them if the axis is empty. */
function evenParts(x: Tensor, axis: number, size: number, fallback: number): Tensor[] {
  const total = x.shape[axis];
  return parts(
    x,
    axis,
    upTo(Math.ceil(total / size) || fallback).map((i) => Math.min(size, total - i * size)),
  );
}

const axisToCut = (name: string, x: Tensor, options: DimOptions | undefined): number =>
  existingAxis(name, x, readOptions(name, options, ["dim"]).dim ?? 0);

/** Cuts a dimension into parts of the given sizes, or of one size with a shorter last part. */
export function split(x: Tensor, sizes: number | readonly number[], options?: DimOptions): Tensor[] {
  assertNoExtra("split", arguments, 3);
  const axis = axisToCut("split", x, options);
  const total = x.shape[axis];
  if (typeof sizes === "number")
    return evenParts(x, axis, wholeNumber("split", "the size", sizes, Math.min(total, 1)), 1);
  const given = wholeNumbers("split", "the sizes", sizes);
  if (given.every((size) => size >= 0) && given.reduce((a, b) => a + b, 0) === total) return parts(x, axis, given);
  throw new ShapeError(`split: the sizes ${show(given)} do not make up dim ${axis} of a ${x}`);
}

/** Cuts a dimension into at most `chunks` parts of one size, with a shorter last part. */
export function chunk(x: Tensor, chunks: number, options?: DimOptions): Tensor[] {
  assertNoExtra("chunk", arguments, 3);
  const axis = axisToCut("chunk", x, options);
  return evenParts(x, axis, Math.ceil(x.shape[axis] / wholeNumber("chunk", "chunks", chunks, 1)), chunks);
}
