// The oracle's values. It works out their shapes for itself, so that it can disagree with the compiler.
import type { Scalar } from "@weft/dtype";
import { ShapeError } from "../errors.js";

/** Values in row-major order. A scalar has no dimensions, and a vector has one. */
export interface Grid {
  readonly shape: readonly number[];
  readonly data: Scalar[];
}

/** A grid of one value and no dimensions. */
export const single = (value: Scalar): Grid => ({ shape: [], data: [value] });

/** How many values a shape holds. */
export function countOf(shape: readonly number[]): number {
  if (shape.some((size) => size < 0)) throw new ShapeError(`evaluate: [${shape.join(", ")}] has a negative size`);
  return shape.reduce((count, size) => count * size, 1);
}

/** Every point of a shape, in row-major order. */
export function* pointsOf(shape: readonly number[]): Generator<number[]> {
  const point = shape.map(() => 0);
  for (let left = countOf(shape); left > 0; left--) {
    yield [...point];
    for (let axis = shape.length - 1; axis >= 0 && ++point[axis] === shape[axis]; axis--) point[axis] = 0;
  }
}

/** The grid that has `valueAt` each point. */
export const tabulate = (shape: readonly number[], valueAt: (point: number[]) => Scalar): Grid => ({
  shape,
  data: Array.from(pointsOf(shape), valueAt),
});

/** Whether a point lies within a shape. */
export const contains = (shape: readonly number[], point: readonly number[]): boolean =>
  point.length === shape.length && point.every((position, axis) => position >= 0 && position < shape[axis]);

/** Where a point lies in row-major order. */
export function offsetOf(shape: readonly number[], point: readonly number[]): number {
  if (!contains(shape, point)) {
    throw new ShapeError(`evaluate: [${point.join(", ")}] lies outside the shape [${shape.join(", ")}]`);
  }
  return point.reduce((offset, position, axis) => offset * shape[axis] + position, 0);
}

/** The value at a point. */
export const at = ({ shape, data }: Grid, point: readonly number[]): Scalar => data[offsetOf(shape, point)];

/** The value at an offset. A grid of no dimensions has its value at every offset. */
export const spread = ({ shape, data }: Grid, offset: number): Scalar => data[shape.length > 0 ? offset : 0];

/** Applies a function element by element, to grids of one shape or of no dimensions. */
export function pointwise(grids: readonly Grid[], apply: (...values: Scalar[]) => Scalar): Grid {
  const widest = grids.find(({ shape }) => shape.length > 0) ?? grids[0];
  for (const { shape } of grids) {
    if (shape.length > 0 && shape !== widest.shape && String(shape) !== String(widest.shape)) {
      throw new ShapeError(`evaluate: cannot combine [${widest.shape.join(", ")}] with [${shape.join(", ")}]`);
    }
  }
  const data = widest.data.map((_, offset) => apply(...grids.map((grid) => spread(grid, offset))));
  return { shape: widest.shape, data };
}
