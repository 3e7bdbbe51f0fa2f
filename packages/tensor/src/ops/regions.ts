// Boxes, borders and windows: what slices, convolutions and pools are made of. They come in pairs, each the
// derivative of the other, and trust their arguments.
import { sameArg, type Window } from "@weft/uop/internal";
import { constant, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { onAxis } from "./nodes.js";
import type { ScalarLike } from "./promotion.js";
import { operation } from "./scope.js";

type Sizes = readonly number[];

/** The box of the given shape that begins at `starts`. */
export function box(x: Tensor, starts: Sizes, shape: Sizes): Tensor {
  const after = x.shape.map((size, axis) => size - starts[axis] - shape[axis]);
  const forward = (): Tensor => (sameArg(shape, x.shape) ? x : primitive("SHRINK", x.dtype, [x], { starts, shape }));
  return operation("slice", [x], forward, (g) => [padded(g, starts, after)]);
}

/** `length` positions along one axis, from `start` on. */
export const along = (x: Tensor, axis: number, start: number, length: number): Tensor =>
  box(x, onAxis(x.shape, axis, start), x.shape.with(axis, length));

/** `x` with a border before and after each axis. */
export function padded(x: Tensor, before: Sizes, after: Sizes, fill: ScalarLike = 0): Tensor {
  const isBare = [...before, ...after].every((width) => width === 0);
  const forward = (): Tensor =>
    isBare ? x : primitive("PAD", x.dtype, [x, constant(x.device, x.dtype, fill)], { before, after });
  return operation("pad", [x], forward, (g, { inputs }) => [box(g, before, inputs[0].shape)]);
}

/** `padded`, where a negative width cuts instead. */
export function bordered(x: Tensor, before: Sizes, after: Sizes, fill: ScalarLike = 0): Tensor {
  const positive = (widths: Sizes): number[] => widths.map((width) => Math.max(width, 0));
  const grown = padded(x, positive(before), positive(after), fill);
  if (Math.min(...before, ...after) >= 0) return grown;
  const kept = x.shape.map((size, axis) => size + before[axis] + after[axis]);
  return box(grown, positive(before.map((width) => -width)), kept);
}

/** Sliding windows. Each windowed axis now counts windows, and one axis for each is appended to count within them. */
export function windowed(x: Tensor, windows: readonly Window[]): Tensor {
  const forward = (): Tensor => (windows.length === 0 ? x : primitive("WINDOW", x.dtype, [x], { windows }));
  return operation("window", [x], forward, (g, { inputs }) => [unwindowed(g, windows, inputs[0].shape)]);
}

/** Adds every element of every window back into a tensor of the given shape, where it came from. */
export function unwindowed(x: Tensor, windows: readonly Window[], shape: Sizes): Tensor {
  const forward = (): Tensor => (windows.length === 0 ? x : primitive("UNWINDOW", x.dtype, [x], { windows, shape }));
  return operation("unwindow", [x], forward, (g) => [windowed(g, windows)]);
}
