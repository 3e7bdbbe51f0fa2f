// How finely a contraction is shared out. That follows from its work and never from the number of threads, which an
// exported program does not know. No fold is divided for it, so the results are the same for any grid.
import type { UOp } from "@weft/uop";
import { bodyOf } from "../kernel.js";
import { tripsOf } from "./draft.js";

/** The points that a grid is given even if each must then repeat a copy. */
export const LEAST_POINTS = 32;
// A planner reaches from half of what it aims at, so this gives each of 64 threads two points or more.
const MOST_POINTS = 256;
// A few microseconds, beside which it costs little to start a point.
const TERMS_PER_POINT = 2 ** 16;

/** How many points to aim at, for a kernel whose work is one fold. */
export const gridPoints = (fold: UOp<"FOLD">): number =>
  Math.max(LEAST_POINTS, Math.min(MOST_POINTS, tripsOf(bodyOf(fold)[0]) / TERMS_PER_POINT));
