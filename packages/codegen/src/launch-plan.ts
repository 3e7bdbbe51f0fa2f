// A whole computation as data, for a back end that writes the host's side too.
import type { DType, Scalar } from "@weft/dtype";
import type { Launch } from "./backend.js";
import type { Program } from "./program.js";

/** Programs for one target, with the memory and the launches that compute some outputs. A buffer goes by its position. */
export interface LaunchPlan {
  /** All its memory, with lengths in elements. No launch reads an element that it has not been given or written. */
  readonly buffers: readonly { readonly dtype: DType; readonly length: number }[];
  /** The buffers that are given, row-major, before the first launch. */
  readonly inputs: readonly number[];
  /** The buffers that hold the results after the last. */
  readonly outputs: readonly number[];
  /** In order. Launches of one kernel share one program. */
  readonly launches: readonly (Launch<number, Program> & {
    /** Set if all that it does is to give this value to every element of its one buffer. */
    readonly fills?: Scalar;
  })[];
}
