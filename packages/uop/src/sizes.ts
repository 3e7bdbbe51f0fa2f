// Arithmetic on sizes, which are numbers or expressions.
import type { Shape, Size, Window } from "./ops.js";

/** `a + b`, as a number when both are. */
export function addSizes(a: Size, b: Size): Size {
  if (typeof a !== "number") return b === 0 ? a : a.add(b);
  return typeof b === "number" ? a + b : addSizes(b, a);
}

/** `a * b`, as a number when both are. */
export function multiplySizes(a: Size, b: Size): Size {
  if (typeof a !== "number") return b === 1 ? a : b === 0 ? 0 : a.mul(b);
  return typeof b === "number" ? a * b : multiplySizes(b, a);
}

/** How many elements a shape has. */
export function elementsOf(shape: readonly number[]): number;
export function elementsOf(shape: Shape): Size;
export function elementsOf(shape: Shape): Size {
  return shape.reduce(multiplySizes, 1);
}

/** False only if the shapes surely differ: sizes that are expressions may be equal in value and not in form. */
export const mayBeSameShape = (a: Shape, b: Shape): boolean =>
  a === b ||
  (a.length === b.length &&
    a.every((size, i) => size === b[i] || typeof size === "object" || typeof b[i] === "object"));

/** How many windows fit along an axis. */
export function countWindows(length: Size, { size, stride, dilation }: Omit<Window, "axis">): Size {
  const room = addSizes(length, stride - (size - 1) * dilation - 1);
  if (stride === 1) return room;
  return typeof room === "number" ? Math.floor(room / stride) : room.floorDiv(stride);
}
