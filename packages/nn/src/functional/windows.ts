// What convolutions and pools share: windows that slide over the last dimensions of a padded tensor.

import { ShapeError, type Sizes, type Tensor } from "@weft/tensor";
import { type Slide, shapeOf, show, wholeNumber } from "@weft/tensor/extend";

/** One number for every spatial dimension, or one for each. */
export type Spatial = number | readonly number[];

/** The value, which must be one item or an array of `count`, as an item for each spatial dimension. */
export function itemsPerDimension(name: string, label: string, value: unknown, count: number): unknown[] {
  const given: readonly unknown[] = Array.isArray(value) ? value : [value];
  if (given.length !== 1 && given.length !== count) {
    throw new ShapeError(`${name}: ${label} must be one number or ${count}, but is ${show(value)}`);
  }
  return Array.from({ length: count }, (_, i) => given[i % given.length]);
}

/** The value as one whole number of at least `min` for each of `count` spatial dimensions. */
export const perDimension = (name: string, label: string, value: Spatial, count: number, min: number): number[] =>
  itemsPerDimension(name, label, value, count).map((item) => wholeNumber(name, label, item, min));

/** The sizes of the last `count` dimensions. Throws unless channels, and perhaps a batch, come before them. */
export function spatialSizes(name: string, x: Tensor, count: number): Sizes {
  const leading = shapeOf(name, x).length - count;
  if (leading === 1 || leading === 2) return x.size().slice(leading);
  throw new ShapeError(`${name}: the input needs ${count + 2} dims, or ${count + 1} without a batch, but is a ${x}`);
}

/** The distance from a window's first element to just past its last. */
export const spanOf = ({ size, dilation }: Pick<Slide, "size" | "dilation">): number => (size - 1) * dilation + 1;
