// A scan or a scatter goes along one axis, and has a line for each element of the other axes.
import type { Shape } from "@weft/uop";
import { estimateElements } from "../sizes.js";

// So many elements fill a transaction.
const NEIGHBOURS = 8;

/** Whether too few lines lie side by side in memory for their threads to share transactions. */
export const hasFewNeighbours = (shape: Shape, axis: number): boolean =>
  estimateElements(shape.slice(axis + 1)) < NEIGHBOURS;
