// How the window of a convolution or a pool moves, from the attributes that they share.

import { ShapeError } from "@weft/tensor";
import { assertWindowsFit, type Slide, show } from "@weft/tensor/extend";
import type { Call } from "../run/call.js";

/** The distance from a window's first element to just past its last. */
export const spanOf = ({ size, dilation }: Slide): number => (size - 1) * dilation + 1;

/** An attribute with `count` whole numbers of at least `min`, which are `min` unless it is given. */
export function perAxis(n: Call, name: string, count: number, min: number): readonly number[] {
  const given = n.numbers(name, []);
  if (given.length === 0) return Array<number>(count).fill(min);
  if (given.length === count && given.every((value) => value >= min)) return given;
  throw new ShapeError(`the attribute "${name}" must be ${count} numbers of at least ${min}, but is ${show(given)}`);
}

/** The slides with the padding that "pads" states. */
export function statedSlides(n: Call, kernel: readonly number[]): Slide[] {
  const count = kernel.length;
  const [strides, dilations, pads] = [
    perAxis(n, "strides", count, 1),
    perAxis(n, "dilations", count, 1),
    perAxis(n, "pads", 2 * count, 0),
  ];
  return kernel.map((size, i) => ({
    axis: 2 + i,
    size,
    stride: strides[i],
    dilation: dilations[i],
    before: pads[i],
    after: pads[count + i],
  }));
}

/** How "auto_pad" is to pad. The odd element goes after for "upper", and before for "lower". */
export const paddingOf = (n: Call): "stated" | "none" | "upper" | "lower" =>
  n.choose("auto_pad", "NOTSET", {
    NOTSET: "stated",
    "": "stated",
    VALID: "none",
    SAME_UPPER: "upper",
    SAME_LOWER: "lower",
  } as const);

/** The slides of a kernel over a batch of the given shape. */
export function slidesOver(n: Call, shape: readonly number[], kernel: readonly number[]): Slide[] {
  if (shape.length !== kernel.length + 2 || kernel.some((size) => size < 1)) {
    throw new ShapeError(`a kernel of ${show(kernel)} does not suit an input of ${show(shape)}`);
  }
  const padding = paddingOf(n);
  const slides = statedSlides(n, kernel).map((slide) => {
    if (padding === "stated") return slide;
    const length = shape[slide.axis];
    const total =
      padding === "none"
        ? 0
        : Math.max((Math.ceil(length / slide.stride) - 1) * slide.stride + spanOf(slide) - length, 0);
    const before = padding === "upper" ? Math.floor(total / 2) : Math.ceil(total / 2);
    return { ...slide, before, after: total - before };
  });
  if (!n.flag("ceil_mode")) assertWindowsFit("the window", shape, slides);
  return slides;
}

/** How many windows there are along a slide's axis, which has the given length. */
export const countAlong = (slide: Slide, length: number): number =>
  Math.floor((slide.before + length + slide.after - spanOf(slide)) / slide.stride) + 1;
