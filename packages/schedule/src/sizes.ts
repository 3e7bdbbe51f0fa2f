import { bounds } from "@weft/symbolic";
import type { Shape, Size } from "@weft/uop";

const TYPICAL_SIZE = 512;

/** A size as a number for weighing choices: itself, or a guess within its bounds. */
export function estimate(size: Size): number {
  if (typeof size === "number") return size;
  const { min, max } = bounds(size);
  return Math.max(Number(min), Math.min(Number(max), TYPICAL_SIZE));
}

/** About how many elements a shape has. */
export const estimateElements = (shape: Shape): number =>
  shape.reduce((count: number, size) => count * estimate(size), 1);

/** Whether a shape has no elements. */
export const isEmpty = (shape: Shape): boolean => shape.includes(0);
