// Shapes, and the tensors that follow from a shape alone.
import type { DType, Scalar } from "@weft/dtype";
import { arange, full, type Tensor } from "@weft/tensor";
import { composite } from "@weft/tensor/extend";

/** 0, 1, 2 and so on, up to but without `count`. */
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

/** How many elements a shape has. */
export const elementsOf = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

/** The row-major strides of a shape. */
export const stridesOf = (shape: readonly number[]): number[] =>
  shape.map((_, axis) => elementsOf(shape.slice(axis + 1)));

/** Whether two shapes are the same. */
export const sameShape = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((size, axis) => size === b[axis]);

/** The int32 positions along one axis of a shape, with size 1 on every other axis. */
export const positions = (device: Tensor["device"], shape: readonly number[], axis: number): Tensor =>
  arange(shape[axis], { dtype: "int32", device }).reshape(shape.map((size, other) => (other === axis ? size : 1)));

/** One value in a whole shape. Unlike `full`, it may be larger than a buffer, as long as it is never stored. */
export const filled = (
  device: Tensor["device"],
  dtype: DType,
  shape: readonly number[],
  value: Scalar | boolean,
): Tensor => composite(() => full([], value, { dtype, device }).expand(shape));
