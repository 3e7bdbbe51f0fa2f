// Shapes, and the tensors that follow from a shape alone.
import type { DType, Scalar } from "@weft/dtype";
import { arange, cat, type Dim, full, type SizeLike, type Sizes, type Tensor } from "@weft/tensor";
import { composite, guardedRelation, sizeProduct } from "@weft/tensor/extend";

/** 0, 1, 2 and so on, up to but without `count`. */
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i);

/** How many elements a shape has. */
export const elementsOf = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

/** The row-major strides of a shape. */
export const stridesOf = (shape: readonly number[]): number[] =>
  shape.map((_, axis) => elementsOf(shape.slice(axis + 1)));

/** Whether `a < b`. Where that depends on a dynamic size, each answer gets a trace of its own; likewise below. */
export const isBelow = (a: SizeLike, b: SizeLike): boolean => guardedRelation(a, "<", b);

/** Whether two sizes are equal. */
export const areEqual = (a: SizeLike, b: SizeLike): boolean => guardedRelation(a, "==", b);

/** The lesser of two sizes. Unlike `sizeMin` it is one of the two, which keeps later sizes simple. */
export const lesser = (a: SizeLike, b: SizeLike): SizeLike => (isBelow(b, a) ? b : a);

/** The greater of two sizes. */
export const greater = (a: SizeLike, b: SizeLike): SizeLike => (isBelow(a, b) ? b : a);

/** Whether a tensor has no elements. */
export const isEmpty = (x: Tensor): boolean => x.size().some((size) => areEqual(size, 0));

/** Whether a tensor has exactly one element. */
export const isSingle = (x: Tensor): boolean => areEqual(sizeProduct(x.size()), 1);

/** The int32 positions along one axis of a shape, with size 1 on every other axis. */
export const positions = (device: Tensor["device"], shape: Sizes, axis: number): Tensor =>
  arange(shape[axis], { dtype: "int32", device }).reshape(shape.map((size, other) => (other === axis ? size : 1)));

/** One value in a whole shape. Unlike `full`, it may be larger than a buffer, as long as it is never stored. */
export const filled = (device: Tensor["device"], dtype: DType, shape: Sizes, value: Scalar | boolean | Dim): Tensor =>
  composite(() => full([], value, { dtype, device }).expand(shape));

/** A tensor of a few elements, some of which are dynamic sizes. */
export const listed = (
  device: Tensor["device"],
  dtype: DType,
  shape: readonly number[],
  elements: readonly (Scalar | Dim)[],
): Tensor => composite(() => cat(elements.map((element) => full([1], element, { dtype, device }))).reshape(shape));
