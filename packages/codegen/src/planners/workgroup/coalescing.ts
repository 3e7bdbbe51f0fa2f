// Which ranges suit neighbouring threads and vectors, by how a kernel's accesses move along them.
import { linearForm } from "@weft/symbolic/internal";
import type { Range, UOp } from "@weft/uop";
import { isAccess, strideOf } from "../../access.js";
import { tripsOf } from "../draft.js";
import type { Survey } from "../survey.js";

/** From this stride on, each thread has a transaction to itself. */
export const APART = 8;

/** How far an access moves with each turn of a range. */
export const distanceOf = ({ src }: UOp, range: Range): number => Math.abs(strideOf(src[1], range));

/** The accesses that make most of a kernel's traffic. */
export function heavyAccesses({ nodes }: Survey): UOp[] {
  const accesses = nodes.filter(isAccess);
  const most = Math.max(...accesses.map(tripsOf));
  return accesses.filter((access) => 4 * tripsOf(access) >= most);
}

/** About how many times the least number of transactions it takes if neighbouring threads lie along a range. */
export function spreadAlong(accesses: readonly UOp[], range: Range): number {
  const moving = accesses.filter((access) => access.dependsOn(range));
  // Threads that all read one element leave the next range to do the work, so they gain nothing.
  if (moving.length === 0) return APART;
  const spreads = moving.map((access) => Math.max(1, Math.min(APART, distanceOf(access, range))));
  return spreads.reduce((sum, spread) => sum + spread) / moving.length;
}

/** The ranges with the one that suits neighbouring threads best last. */
export const densestLast = (accesses: readonly UOp[], ranges: readonly Range[]): Range[] =>
  ranges.toSorted((a, b) => spreadAlong(accesses, b) - spreadAlong(accesses, a));

/** Whether an access is whole, aligned vectors along a range. Any other vector is an instruction for each lane. */
export function isInVectors({ src: [memory, index] }: UOp, range: Range, lanes: number): boolean {
  const { terms, constant } = linearForm(index);
  const isAligned = terms.every(({ atom, factor }) => atom.dependsOn(range) || factor % lanes === 0);
  const { bits } = memory.dtype.element;
  // Narrow elements share words, which one thread had better have to itself.
  return strideOf(index, range) === 1 && (bits < 32 || (bits === 32 && isAligned && constant % lanes === 0));
}
