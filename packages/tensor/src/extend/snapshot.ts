// Lets a library keep a constant, such as a weight from a file, that it first needs in the middle of some trace.
import { heldBy, wrap } from "../cell.js";
import { TraceError } from "../errors.js";
import { currentTrace, guarded } from "../jit/current.js";
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";

/** What a tensor held at one moment. Unlike the tensor, it belongs to no `jit` trace, and so serves them all. */
export class Snapshot {
  readonly #value: Value;

  /** Throws if the tensor depends on an input of the trace that is running. */
  constructor(tensor: Tensor) {
    const value = heldBy(tensor, "Snapshot");
    if (value.traced) throw new TraceError(`Snapshot: the ${tensor} depends on an input of the jitted function`);
    this.#value = value.retain();
  }

  /** A new tensor that holds it, in the same memory as every other. */
  tensor(): Tensor {
    return wrap(this.#value);
  }

  /**
   * Whether a tensor still holds it, and needs no gradient. Asking does not make that tensor an input of a trace, but
   * the trace is made again when the answer changes.
   */
  isHeldBy(tensor: Tensor): boolean {
    const value = this.#value;
    const isSame = guarded(() => tensor.cell.value === value && !tensor.cell.node);
    const standIn = currentTrace()?.outsiders.find(({ original }) => original === tensor);
    return isSame && (!standIn || (standIn.cell.value === standIn.placeholder && !standIn.cell.node));
  }
}
