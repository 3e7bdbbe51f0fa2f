// Windows that slide over a padded tensor, from which convolutions and pools are made.

import { ShapeError } from "@weft/uop";
import type { Window } from "@weft/uop/internal";
import { leastOf, sizeAdd, sizeFloorDiv, sizeMul, sizeSub } from "../dim/arithmetic.js";
import { requireShape, requireSizes } from "../dim/conditions.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { show, sizeArgument, sizeArguments, sizesOf, wholeNumber } from "../ops/arguments.js";
import { bordered, unwindowed, windowed } from "../ops/regions.js";
import type { Tensor } from "../tensor.js";

/** How a window slides along one axis, and the padding at each end of it. A negative padding cuts. */
export interface Slide<Width extends SizeLike = number> extends Window {
  readonly before: Width;
  readonly after: Width;
}

const spanOf = ({ size, dilation }: Window): number => (size - 1) * dilation + 1;

/** Throws unless at least one window fits along each axis of the padded shape. */
export function assertWindowsFit(name: string, shape: Sizes, slides: readonly Slide<SizeLike>[]): void {
  const sizes = sizesIn(shape);
  const padded = slides.map(({ axis, before, after }) => sizeAdd(sizes[axis], sizeAdd(before, after)));
  const spans = slides.map(spanOf);
  const refusal = (): Error =>
    new ShapeError(
      `${name}: a kernel that spans ${show(spans)} does not fit the input ${show(shape)}, padded to ${show(padded)}`,
    );
  for (const [i, { axis }] of slides.entries()) {
    requireSizes(0, "<", sizes[axis], refusal);
    requireSizes(spans[i], "<=", padded[i], refusal);
  }
}

/** The shape that `patches` gives. Throws, naming the op, unless the slides are sound and suit the shape. */
function shapeOfPatches(name: string, shape: Sizes, slides: readonly Slide<SizeLike>[]): SizeLike[] {
  const counts = [...shape];
  for (const [i, slide] of slides.entries()) {
    for (const key of ["size", "stride", "dilation"] as const) wholeNumber(name, key, slide[key], 1);
    const { axis, stride } = slide;
    if (shape[axis] === undefined || slides.findIndex((other) => other.axis === axis) < i) {
      throw new ShapeError(`${name}: each slide needs an axis of its own in ${show(shape)}, but one has ${show(axis)}`);
    }
    const margins = sizeAdd(sizeArgument(name, "before", slide.before), sizeArgument(name, "after", slide.after));
    const room = sizeSub(sizeAdd(shape[axis], margins), spanOf(slide));
    if (leastOf(room) < 0) assertWindowsFit(name, shape, [slide]);
    counts[axis] = sizeAdd(sizeFloorDiv(room, stride), 1);
  }
  return [...counts, ...slides.map(({ size }) => size)];
}

const widths = (shape: Sizes, slides: readonly Slide<SizeLike>[], end: "before" | "after", sign: number): SizeLike[] =>
  shape.map((_, axis) => sizeMul(sign, slides.find((slide) => slide.axis === axis)?.[end] ?? 0));

const windowsOf = (slides: readonly Slide<SizeLike>[]): Window[] =>
  slides.map(({ axis, size, stride, dilation }) => ({ axis, size, stride, dilation }));

/** Every window of the padded tensor. Each slide's axis now counts windows, and one more counts within them, at the end. */
export function patches(x: Tensor, slides: readonly Slide<SizeLike>[], fill: number | bigint = 0): Tensor {
  shapeOfPatches("patches", sizesOf("patches", x), slides);
  const padded = bordered(x, widths(x.sizes, slides, "before", 1), widths(x.sizes, slides, "after", 1), fill);
  return windowed(padded, windowsOf(slides));
}

/** The adjoint of `patches`: adds each element back where it came from, in a tensor of the given shape. */
export function unpatched(windows: Tensor, slides: readonly Slide<SizeLike>[], shape: Sizes): Tensor {
  const sizes = sizeArguments("unpatched", "the shape", shape);
  const expected = shapeOfPatches("unpatched", sizes, slides);
  const refusal = (): Error =>
    new ShapeError(`unpatched: the windows must have the shape ${show(expected)}, but are a ${windows}`);
  requireShape(sizesOf("unpatched", windows), expected, refusal);
  const before = widths(sizes, slides, "before", -1);
  const after = widths(sizes, slides, "after", -1);
  const padded = sizes.map((size, axis) => sizeSub(size, sizeAdd(before[axis], after[axis])));
  return bordered(unwindowed(windows, windowsOf(slides), padded), before, after);
}
