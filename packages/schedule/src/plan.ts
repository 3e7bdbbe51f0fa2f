// What the scheduler takes and gives.
import type { Kernel } from "@weft/codegen/internal";
import type { DType } from "@weft/dtype";
import type { Size, TensorFunction, UOp } from "@weft/uop";

/** A function, with the inputs that it may write. A size that is an expression must never come to 0. */
export interface Graph extends TensorFunction {
  /** Inputs whose contents are not needed afterwards, so that an output which updates one may do so in place. */
  readonly spare?: readonly UOp[];
  /** The positions of the outputs that may take a spare input's memory. If it is left out, all may. */
  readonly inPlace?: readonly number[];
}

/** Memory that a plan needs. */
export interface PlannedBuffer {
  readonly dtype: DType;
  readonly length: Size;
  /** For an output that is not new memory, the slot of the spare input whose memory it is. */
  readonly takes?: number;
}

/** One launch. A kernel's own names say nothing of the plan, so that equal kernels are compiled once. */
export interface Step {
  readonly kernel: Kernel;
  /** The slot for each of the kernel's buffers, by name. */
  readonly buffers: Readonly<Record<string, number>>;
  /** The graph's name for each of the kernel's variables, or the number that it is in this step. */
  readonly variables: Readonly<Record<string, string | number>>;
  /** The slots of temporaries whose contents no later step needs. */
  readonly frees: readonly number[];
}

/** Kernels that compute a graph's outputs. Slots number the graph's inputs and then `buffers`. */
export interface Plan {
  /** One for each output, in order, and then the temporaries. */
  readonly buffers: readonly PlannedBuffer[];
  /** How many of the buffers are outputs. */
  readonly outputs: number;
  readonly steps: readonly Step[];
}
