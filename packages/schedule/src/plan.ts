// What the scheduler takes and gives.
import type { Kernel } from "@weft/codegen/internal";
import type { DType } from "@weft/dtype";
import type { Size, TensorFunction, UOp } from "@weft/uop";
import type { Part } from "@weft/uop/internal";

/** A function, with the inputs that it may write. A size that is an expression must never come to 0. */
export interface Graph extends TensorFunction {
  /** Inputs whose contents are not needed afterwards, so that an output which updates one may do so in place. */
  readonly spare?: readonly UOp[];
  /** The positions of the outputs that may take a spare input's memory. If it is left out, all may. */
  readonly inPlace?: readonly number[];
}

/** The body of a loop. An output that has a part is written there, in the buffer of the whole tensor. */
export interface Body extends Graph {
  readonly parts?: readonly (Part | undefined)[];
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

/** Steps that run many times. A temporary that any of them `frees` is needed until the outermost loop has ended. */
export interface PlannedLoop {
  /** The steps from `first` up to but without `end`, and the loops among those. */
  readonly first: number;
  readonly end: number;
  readonly loops: readonly PlannedLoop[];
  /** The most iterations. Undefined if only the condition ends them. */
  readonly count: Size | undefined;
  /** The name of the variable that counts them from 0. */
  readonly iteration: string;
  /** Temporaries that exchange their memory after each iteration, by their positions in the plan's `buffers`. */
  readonly swaps: readonly (readonly [number, number])[];
  /** The position there of one bool, which must be true for an iteration to begin. */
  readonly condition: number | undefined;
}

/** Kernels that compute a graph's outputs. Slots number the graph's inputs and then `buffers`. */
export interface Plan {
  /** One for each output, in order, and then the temporaries. */
  readonly buffers: readonly PlannedBuffer[];
  /** How many of the buffers are outputs. */
  readonly outputs: number;
  readonly steps: readonly Step[];
  /** The outermost loops, in order. */
  readonly loops: readonly PlannedLoop[];
}
