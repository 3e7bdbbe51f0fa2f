// Windows that slide over a padded tensor, from which convolutions and pools are made.
import { ShapeError } from "@weft/uop";
import { sameArg, type Window } from "@weft/uop/internal";
import { shapeOf, show, wholeNumber, wholeNumbers } from "../ops/arguments.js";
import { bordered, unwindowed, windowed } from "../ops/regions.js";
import type { Tensor } from "../tensor.js";

/** How a window slides along one axis, and the padding at each end of it. A negative padding cuts. */
export interface Slide extends Window {
  readonly before: number;
  readonly after: number;
}

const spanOf = ({ size, dilation }: Slide): number => (size - 1) * dilation + 1;

/** Throws unless at least one window fits along each axis of the padded shape. */
export function assertWindowsFit(name: string, shape: readonly number[], slides: readonly Slide[]): void {
  const padded = slides.map(({ axis, before, after }) => before + shape[axis] + after);
  const spans = slides.map(spanOf);
  if (slides.every(({ axis }, i) => shape[axis] > 0 && spans[i] <= padded[i])) return;
  throw new ShapeError(
    `${name}: a kernel that spans ${show(spans)} does not fit the input ${show(shape)}, padded to ${show(padded)}`,
  );
}

/** The shape that `patches` gives. Throws, naming the op, unless the slides are sound and suit the shape. */
function shapeOfPatches(name: string, shape: readonly number[], slides: readonly Slide[]): number[] {
  const counts = [...shape];
  for (const [i, slide] of slides.entries()) {
    for (const key of ["size", "stride", "dilation"] as const) wholeNumber(name, key, slide[key], 1);
    const { axis, stride } = slide;
    if (shape[axis] === undefined || slides.findIndex((other) => other.axis === axis) < i) {
      throw new ShapeError(`${name}: each slide needs an axis of its own in ${show(shape)}, but one has ${show(axis)}`);
    }
    const length = wholeNumber(name, "before", slide.before) + shape[axis] + wholeNumber(name, "after", slide.after);
    if (length < spanOf(slide)) assertWindowsFit(name, shape, [slide]);
    counts[axis] = Math.floor((length - spanOf(slide)) / stride) + 1;
  }
  return [...counts, ...slides.map(({ size }) => size)];
}

const widths = (shape: readonly number[], slides: readonly Slide[], end: "before" | "after", sign: number): number[] =>
  shape.map((_, axis) => sign * (slides.find((slide) => slide.axis === axis)?.[end] ?? 0) + 0);

const windowsOf = (slides: readonly Slide[]): Window[] =>
  slides.map(({ axis, size, stride, dilation }) => ({ axis, size, stride, dilation }));

/** Every window of the padded tensor. Each slide's axis now counts windows, and one more counts within them, at the end. */
export function patches(x: Tensor, slides: readonly Slide[], fill: number | bigint = 0): Tensor {
  shapeOfPatches("patches", shapeOf("patches", x), slides);
  const padded = bordered(x, widths(x.shape, slides, "before", 1), widths(x.shape, slides, "after", 1), fill);
  return windowed(padded, windowsOf(slides));
}

/** The adjoint of `patches`: adds each element back where it came from, in a tensor of the given shape. */
export function unpatched(windows: Tensor, slides: readonly Slide[], shape: readonly number[]): Tensor {
  const expected = shapeOfPatches("unpatched", wholeNumbers("unpatched", "the shape", shape), slides);
  if (!sameArg(shapeOf("unpatched", windows), expected)) {
    throw new ShapeError(`unpatched: the windows must have the shape ${show(expected)}, but are a ${windows}`);
  }
  const [before, after] = [widths(shape, slides, "before", -1), widths(shape, slides, "after", -1)];
  const padded = shape.map((size, axis) => size - before[axis] - after[axis]);
  return bordered(unwindowed(windows, windowsOf(slides), padded), before, after);
}
