// Shapes, and positions along their axes.
import { arange, type Sizes, type Tensor } from "@weft/tensor";

/** 0, 1, 2 and so on, up to but without `count`. */
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

/** How many elements a shape has. */
export const elementsOf = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

/** Whether two shapes are the same. */
export const sameShape = (a: Sizes, b: Sizes): boolean =>
  a.length === b.length && a.every((size, axis) => size === b[axis]);

/** The int32 positions along one axis of a shape, with size 1 on every other axis. */
export const positions = (device: Tensor["device"], shape: Sizes, axis: number): Tensor =>
  arange(shape[axis], { dtype: "int32", device }).reshape(shape.map((size, other) => (other === axis ? size : 1)));
