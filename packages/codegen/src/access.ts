// How an index moves with a range.
import { linearForm } from "@weft/symbolic/internal";
import type { Range, UOp } from "@weft/uop";

/** How much an index grows with each turn of a range: Infinity if that is not one constant. */
export function strideOf(index: UOp, range: Range): number {
  let stride = 0;
  for (const { atom, factor } of linearForm(index).terms) {
    if (!atom.dependsOn(range)) continue;
    if (!atom.is("RANGE") || atom.arg.name !== range.arg.name) return Infinity;
    stride = factor;
  }
  return stride;
}

/** Whether the node reads or writes memory. Its second source is then its index. */
export const isAccess = ({ op }: UOp): boolean => op === "LOAD" || op === "STORE";
