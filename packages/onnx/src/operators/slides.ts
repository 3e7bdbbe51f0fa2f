// How the window of a convolution or a pool moves, from the attributes that they share.

import { ShapeError, type SizeLike, type Sizes } from "@weft/tensor";
import {
  assertWindowsFit,
  type Slide,
  show,
  sizeAdd,
  sizeCeilDiv,
  sizeFloorDiv,
  sizeMax,
  sizeMod,
  sizeSub,
} from "@weft/tensor/extend";
import type { Call } from "../run/call.js";

/** The distance from a window's first element to just past its last. */
export const spanOf = ({ size, dilation }: Slide<SizeLike>): number => (size - 1) * dilation + 1;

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
export function slidesOver(n: Call, shape: Sizes, kernel: readonly number[]): Slide<SizeLike>[] {
  if (shape.length !== kernel.length + 2 || kernel.some((size) => size < 1)) {
    throw new ShapeError(`a kernel of ${show(kernel)} does not suit an input of ${show(shape)}`);
  }
  const padding = paddingOf(n);
  const slides = statedSlides(n, kernel).map((slide) => {
    if (padding === "stated") return slide;
    if (padding === "none") return { ...slide, before: 0, after: 0 };
    const length = shape[slide.axis];
    // The last window starts this far before the last element.
    const rest = sizeMod(sizeSub(length, 1), slide.stride);
    const total = sizeMax(sizeSub(spanOf(slide) - 1, rest), 0);
    const before = padding === "upper" ? sizeFloorDiv(total, 2) : sizeCeilDiv(total, 2);
    // Padding that no window reaches changes nothing, and with it the count of windows is a simpler formula.
    return { ...slide, before, after: sizeSub(typeof total === "number" ? total : spanOf(slide) - 1, before) };
  });
  if (!n.flag("ceil_mode")) assertWindowsFit("the window", shape, slides);
  return slides;
}

/** How many windows there are along a slide's axis, which has the given length. */
export function countAlong(slide: Slide<SizeLike>, length: SizeLike): SizeLike {
  const padded = sizeAdd(length, sizeAdd(slide.before, slide.after));
  return sizeAdd(sizeFloorDiv(sizeSub(padded, spanOf(slide)), slide.stride), 1);
}
