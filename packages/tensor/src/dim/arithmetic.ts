// Arithmetic on sizes that may be numbers or Dims. A result that is constant is a number.
import { decide, divideExactly, maxSize, minSize } from "@weft/symbolic";
import type { UOp } from "@weft/uop";
import { sizeNode } from "@weft/uop/internal";
import { graphSize, quotientOf, type SizeLike, type Sizes, sizeFor } from "./dim.js";

const nodeOf = (size: SizeLike): UOp => sizeNode(graphSize(size));

/** `a + b`. */
export const sizeAdd = (a: SizeLike, b: SizeLike): SizeLike =>
  typeof a === "number" && typeof b === "number" ? a + b : sizeFor(nodeOf(a).add(nodeOf(b)));

/** `a - b`. */
export const sizeSub = (a: SizeLike, b: SizeLike): SizeLike =>
  typeof a === "number" && typeof b === "number" ? a - b : sizeFor(nodeOf(a).sub(nodeOf(b)));

/** `a * b`. */
export function sizeMul(a: SizeLike, b: SizeLike): SizeLike {
  if (typeof a === "number" && typeof b === "number") return a * b + 0;
  return a === 1 ? b : b === 1 ? a : sizeFor(nodeOf(a).mul(nodeOf(b)));
}

/** `a / b`, rounded down. The divisor must be positive. */
export const sizeFloorDiv = (a: SizeLike, b: SizeLike): SizeLike =>
  typeof a === "number" && typeof b === "number" ? Math.floor(a / b) : sizeFor(quotientOf(nodeOf(a), nodeOf(b)));

/** `a / b`, rounded up. The divisor must be positive. */
export function sizeCeilDiv(a: SizeLike, b: SizeLike): SizeLike {
  if (typeof a === "number" && typeof b === "number") return Math.ceil(a / b) + 0;
  const exact = divideExactly(graphSize(a), graphSize(b));
  return exact === undefined ? sizeFloorDiv(sizeAdd(a, sizeSub(b, 1)), b) : sizeFor(exact);
}

/** What `sizeFloorDiv` leaves. */
export const sizeMod = (a: SizeLike, b: SizeLike): SizeLike =>
  typeof a === "number" && typeof b === "number" ? ((a % b) + b) % b : sizeFor(nodeOf(a).floorMod(nodeOf(b)));

/** The number, or the least that a Dim can be. */
export const leastOf = (size: SizeLike): number => (typeof size === "number" ? size : size.min);

/** The number, or the most that a Dim can be. */
export const mostOf = (size: SizeLike): number => (typeof size === "number" ? size : size.max);

/** The lesser of two sizes. */
export function sizeMin(a: SizeLike, b: SizeLike): SizeLike {
  if (mostOf(a) <= leastOf(b)) return a;
  return mostOf(b) <= leastOf(a) ? b : sizeFor(minSize(graphSize(a), graphSize(b)));
}

/** The greater of two sizes. */
export function sizeMax(a: SizeLike, b: SizeLike): SizeLike {
  if (leastOf(a) >= mostOf(b)) return a;
  return leastOf(b) >= mostOf(a) ? b : sizeFor(maxSize(graphSize(a), graphSize(b)));
}

/** The product of some sizes: how many elements a tensor has, given all of its own. */
export const sizeProduct = (sizes: Sizes): SizeLike => sizes.reduce(sizeMul, 1);

/** A position among `size`, counted from the start. A negative one counts from the end. */
export function fromStart(position: SizeLike, size: SizeLike): SizeLike {
  if (leastOf(position) >= 0) return position;
  const wrapped = sizeAdd(position, size);
  return mostOf(position) < 0 ? wrapped : sizeFor(nodeOf(position).lt(0).where(nodeOf(wrapped), nodeOf(position)));
}

/** How two sizes may compare. */
export type SizeRelation = "==" | "!=" | "<" | "<=";

const COMPARISONS = { "==": "EQ", "!=": "NE", "<": "LT", "<=": "LE" } as const;

/** Whether two numbers are so related. */
export const areRelated = (a: number, relation: SizeRelation, b: number): boolean =>
  relation === "==" ? a === b : relation === "!=" ? a !== b : relation === "<" ? a < b : a <= b;

/** The bool that says whether two sizes are so related. */
export const nodeOfRelation = (a: SizeLike, relation: SizeRelation, b: SizeLike): UOp =>
  nodeOf(a).alu(COMPARISONS[relation], nodeOf(b));

/** Whether a relation holds in every call, or in none. Undefined if the limits of the Dims show neither. */
export function compareSizes(a: SizeLike, relation: SizeRelation, b: SizeLike): boolean | undefined {
  if (a === b) return areRelated(0, relation, 0);
  // Sizes that never overlap compare as their limits do, and so do numbers.
  if (mostOf(a) < leastOf(b) || mostOf(b) < leastOf(a)) return areRelated(leastOf(a), relation, leastOf(b));
  if (relation === "<=" && mostOf(a) <= leastOf(b)) return true;
  return decide(nodeOfRelation(a, relation, b));
}
