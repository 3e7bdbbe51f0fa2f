// The dot products of small integers that are packed in int32 words.
import type { Op } from "./ops.js";

/** How the sources of a dot product are packed. The second source's integers are always signed. */
export interface Packing {
  /** The width of each integer. */
  readonly bits: 8 | 16;
  /** Whether the first source's integers are signed. */
  readonly isSigned: boolean;
}

const PACKINGS = {
  DOT_I16: { bits: 16, isSigned: true },
  DOT_I8: { bits: 8, isSigned: true },
  DOT_U8: { bits: 8, isSigned: false },
  DOT_U7: { bits: 8, isSigned: false },
} as const;

/** A dot product of packed integers. */
export type DotOp = keyof typeof PACKINGS;

/** Whether the operation is a dot product of packed integers. */
export const isDot = (op: Op): op is DotOp => op in PACKINGS;

/** How a dot product's sources are packed. */
export const packingOf = (op: DotOp): Packing => PACKINGS[op];
