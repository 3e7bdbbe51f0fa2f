// What convolutions and pools share: windows that slide over the last dimensions of a padded tensor.
import { ShapeError, type Tensor } from "@weft/tensor";
import { bordered, shapeOf, show, unwindowed, type Window, wholeNumber, windowed } from "@weft/tensor/internal";

/** One number for every spatial dimension, or one for each. */
export type Spatial = number | readonly number[];

/** How a window slides along one axis, and the padding at each end of it. A negative padding cuts. */
export interface Slide extends Window {
  readonly before: number;
  readonly after: number;
}

/** The value as one whole number of at least `min` for each of `count` spatial dimensions. */
export function perDimension(name: string, label: string, value: Spatial, count: number, min: number): number[] {
  const given: readonly unknown[] = Array.isArray(value) ? value : [value];
  if (given.length !== 1 && given.length !== count) {
    throw new ShapeError(`${name}: ${label} must be one number or ${count}, but is ${show(value)}`);
  }
  return Array.from({ length: count }, (_, i) => wholeNumber(name, label, given[i % given.length], min));
}

/** The sizes of the last `count` dimensions. Throws unless channels, and perhaps a batch, come before them. */
export function spatialSizes(name: string, x: Tensor, count: number): readonly number[] {
  const leading = shapeOf(name, x).length - count;
  if (leading === 1 || leading === 2) return x.shape.slice(leading);
  throw new ShapeError(`${name}: the input needs ${count + 2} dims, or ${count + 1} without a batch, but is a ${x}`);
}

/** The distance from a window's first element to just past its last. */
export const spanOf = ({ size, dilation }: Pick<Window, "size" | "dilation">): number => (size - 1) * dilation + 1;

/** Throws unless at least one window fits along each axis of the padded shape. */
export function assertWindowsFit(name: string, shape: readonly number[], slides: readonly Slide[]): void {
  const padded = slides.map(({ axis, before, after }) => before + shape[axis] + after);
  const spans = slides.map(spanOf);
  if (slides.every(({ axis }, i) => shape[axis] > 0 && spans[i] <= padded[i])) return;
  throw new ShapeError(
    `${name}: a kernel that spans ${show(spans)} does not fit the input ${show(shape)}, padded to ${show(padded)}`,
  );
}

const widths = (shape: readonly number[], slides: readonly Slide[], end: "before" | "after", sign: number): number[] =>
  shape.map((_, axis) => sign * (slides.find((slide) => slide.axis === axis)?.[end] ?? 0) + 0);

const windowsOf = (slides: readonly Slide[]): Window[] =>
  slides.map(({ axis, size, stride, dilation }) => ({ axis, size, stride, dilation }));

/** Every window of the padded tensor. Each spatial axis now counts windows, and one for each is appended. */
export function patches(x: Tensor, slides: readonly Slide[], fill: number | bigint = 0): Tensor {
  const padded = bordered(x, widths(x.shape, slides, "before", 1), widths(x.shape, slides, "after", 1), fill);
  return windowed(padded, windowsOf(slides));
}

/** The adjoint of `patches`: adds each element back where it came from, in a tensor of the given shape. */
export function unpatched(windows: Tensor, slides: readonly Slide[], shape: readonly number[]): Tensor {
  const [before, after] = [widths(shape, slides, "before", -1), widths(shape, slides, "after", -1)];
  const padded = shape.map((size, axis) => size - before[axis] - after[axis]);
  return bordered(unwindowed(windows, windowsOf(slides), padded), before, after);
}
