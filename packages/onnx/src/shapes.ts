// Shapes, the tensors that follow from a shape alone, and changes of shape that several operators share.
import type { DType, Scalar } from "@weft/dtype";
import { arange, cat, type Dim, full, type SizeLike, type Sizes, type Tensor } from "@weft/tensor";
import { bordered, composite, guardedRelation, sizeProduct } from "@weft/tensor/extend";
import { OnnxError } from "./errors.js";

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

/** `x` with zeros at the end of its last dimension, up to a length. */
export function lengthened(x: Tensor, length: number): Tensor {
  const none = x.size().map(() => 0);
  const missing = length - Number(x.size(-1));
  return missing === 0 ? x : bordered(x, none, none.with(-1, missing));
}

/** `x` with its second dimension last. */
export const channelsLast = (x: Tensor): Tensor => x.permute([0, ...upTo(x.shape.length).slice(2), 1]);

/** The inverse of `channelsLast`. */
export const channelsFirst = (x: Tensor): Tensor =>
  x.permute([0, x.shape.length - 1, ...upTo(x.shape.length).slice(1, -1)]);

/** Bytes as the narrower integers that they hold along the last axis, lowest bits first. */
export function unpacked(bytes: Tensor, bits: number): Tensor {
  if (![2, 4, 8].includes(bits)) throw new OnnxError(`weft lacks weights of ${bits} bits`);
  const shifts = positions(bytes.device, [8 / bits], 0).mul(bits);
  return bytes
    .to("int32")
    .unsqueeze(-1)
    .bitwiseRightShift(shifts)
    .bitwiseAnd(2 ** bits - 1)
    .flatten(-2);
}
