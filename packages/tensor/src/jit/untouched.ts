// Lets a library treat a tensor that it has handed out as a constant, for as long as it is one.
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";
import { currentTrace, guarded } from "./current.js";

/**
 * Whether the tensor still holds the value, and needs no gradient. Asking does not make it an input of a trace, but the
 * trace is made again when the answer changes.
 */
export function isUntouched(tensor: Tensor, value: Value): boolean {
  const isSame = guarded(() => tensor.cell.value === value && !tensor.cell.node);
  const standIn = currentTrace()?.outsiders.find(({ original }) => original === tensor);
  return isSame && (!standIn || (standIn.cell.value === standIn.placeholder && !standIn.cell.node));
}
