// Checks on the shapes and types that a user passes. Each takes the call's name first, for its error.
import { ShapeError, type Tensor } from "@weft/tensor";
import { assertKind, shapeOf, show, wholeNumbers } from "@weft/tensor/extend";
import type { Size } from "./layout.js";

// Indices are int32, and there is one more pointer than there are rows.
const MOST_LINES = 2 ** 31 - 2;

/** A copy of the value, which must be two sizes of at least `least`. */
export function sizeArgument(name: string, label: string, value: unknown, least = 0): Size {
  const sizes = wholeNumbers(name, label, value);
  if (sizes.length === 2 && sizes.every((size) => size >= least && size <= MOST_LINES)) return [sizes[0], sizes[1]];
  throw new ShapeError(`${name}: ${label} must be two sizes from ${least} to ${MOST_LINES}, but is ${show(value)}`);
}

/** A copy of the value, which must be the size of blocks that tile a shape. */
export function blockArgument(name: string, value: unknown, shape: readonly number[]): Size {
  const block = sizeArgument(name, "the block shape", value, 1);
  if (shape.every((size, axis) => size % block[axis] === 0)) return block;
  throw new ShapeError(`${name}: blocks of ${show(block)} do not divide the shape ${show(shape)}`);
}

/** Throws unless the tensor holds numbers, in so many dimensions. */
export function assertRank(name: string, label: string, tensor: Tensor, rank: number): void {
  assertKind(name, label, tensor, "numeric");
  if (tensor.shape.length === rank) return;
  throw new ShapeError(`${name}: ${label} must have ${rank} dim${rank > 1 ? "s" : ""}, but is a ${tensor}`);
}

/** Throws unless the tensor has the shape. `reason` says where that comes from. */
export function assertShape(
  name: string,
  label: string,
  tensor: Tensor,
  shape: readonly number[],
  reason: string,
): void {
  if (String(shapeOf(name, tensor)) === String(shape)) return;
  throw new ShapeError(`${name}: ${label} must have the shape ${show(shape)}, ${reason}, but is a ${tensor}`);
}
