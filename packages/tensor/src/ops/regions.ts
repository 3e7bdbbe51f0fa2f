// Boxes, borders and windows: what slices, convolutions and pools are made of. They come in pairs, each the
// derivative of the other, and trust their arguments.

import { sameArg, type Window } from "@weft/uop/internal";
import { leastOf, sizeAdd, sizeMax, sizeSub } from "../dim/arithmetic.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { graphShape } from "../dim/shape.js";
import { constant, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { onAxis } from "./nodes.js";
import type { ScalarLike } from "./promotion.js";
import { operation } from "./scope.js";

/** The box of the given shape that begins at `starts`. */
export function box(x: Tensor, starts: Sizes, shape: Sizes): Tensor {
  const after = x.sizes.map((size, axis) => sizeSub(sizeSub(size, starts[axis]), shape[axis]));
  const forward = (): Tensor =>
    sameArg(shape, x.sizes)
      ? x
      : primitive("SHRINK", x.dtype, [x], { starts: graphShape(starts), shape: graphShape(shape) });
  return operation("slice", [x], forward, (g) => [padded(g, starts, after)]);
}

/** `length` positions along one axis, from `start` on. */
export const along = (x: Tensor, axis: number, start: SizeLike, length: SizeLike): Tensor =>
  box(x, onAxis(x.sizes, axis, start), x.sizes.with(axis, length));

/** `x` with a border before and after each axis. */
export function padded(x: Tensor, before: Sizes, after: Sizes, fill: ScalarLike = 0): Tensor {
  const isBare = [...before, ...after].every((width) => width === 0);
  const forward = (): Tensor =>
    isBare
      ? x
      : primitive("PAD", x.dtype, [x, constant(x.device, x.dtype, fill)], {
          before: graphShape(before),
          after: graphShape(after),
        });
  return operation("pad", [x], forward, (g, { inputs }) => [box(g, before, inputs[0].sizes)]);
}

/** `padded`, where a negative width cuts instead. */
export function bordered(x: Tensor, before: Sizes, after: Sizes, fill: ScalarLike = 0): Tensor {
  const positive = (widths: Sizes): Sizes => widths.map((width) => sizeMax(width, 0));
  const grown = padded(x, positive(before), positive(after), fill);
  if ([...before, ...after].every((width) => leastOf(width) >= 0)) return grown;
  const kept = x.sizes.map((size, axis) => sizeAdd(size, sizeAdd(before[axis], after[axis])));
  return box(grown, positive(before.map((width) => sizeSub(0, width))), kept);
}

/** Sliding windows. Each windowed axis now counts windows, and one axis for each is appended to count within them. */
export function windowed(x: Tensor, windows: readonly Window[]): Tensor {
  const forward = (): Tensor => (windows.length === 0 ? x : primitive("WINDOW", x.dtype, [x], { windows }));
  return operation("window", [x], forward, (g, { inputs }) => [unwindowed(g, windows, inputs[0].sizes)]);
}

/** Adds every element of every window back into a tensor of the given shape, where it came from. */
export function unwindowed(x: Tensor, windows: readonly Window[], shape: Sizes): Tensor {
  const forward = (): Tensor =>
    windows.length === 0 ? x : primitive("UNWINDOW", x.dtype, [x], { windows, shape: graphShape(shape) });
  return operation("unwindow", [x], forward, (g) => [windowed(g, windows)]);
}
