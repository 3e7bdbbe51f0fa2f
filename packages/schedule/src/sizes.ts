import { typicalSize } from "@weft/codegen/internal";
import type { Shape } from "@weft/uop";

/** About how many elements a shape has, for weighing choices. */
export const estimateElements = (shape: Shape): number =>
  shape.reduce((count: number, size) => count * typicalSize(size), 1);

/** Whether a shape has no elements. */
export const isEmpty = (shape: Shape): boolean => shape.includes(0);
