// A compiled plan is plain data: it survives `structuredClone`, and is the same in every process.

import type { DTypeName, Scalar } from "@weft/dtype";
import type { Formula, LaunchFormulas, SizeFormula } from "@weft/runtime/internal";

/** A `Declaration` with its type by name. */
export interface Declared {
  readonly name: string;
  readonly dtype: DTypeName;
}

/** All of a `Program` but its body: what a runtime must know to call it. */
export interface Signature {
  readonly name: string;
  readonly buffers: readonly (Declared & { readonly written: boolean })[];
  readonly scalars: readonly Declared[];
  readonly locals: readonly (Declared & { readonly length?: number })[];
  readonly grid: readonly (Declared & { readonly extent?: number })[];
  readonly threads?: number;
  readonly cluster?: number;
}

/** A rendered program, and how to launch it. */
export interface CompiledKernel {
  /** What the renderer gave, without any functions. */
  readonly code: object;
  readonly signature: Signature;
  readonly launch: LaunchFormulas;
}

/** One launch. Slots number a plan's inputs, then the outputs of its packs, and then its buffers. */
export interface CompiledStep {
  /** Steps that run the same kernel share one object. */
  readonly kernel: CompiledKernel;
  /** The slot for each of the kernel's buffers, in order. */
  readonly slots: readonly number[];
  /** The plan's name for each of the kernel's variables, or the number that it is in this step. */
  readonly variables: Readonly<Record<string, string | Scalar>>;
  /** The slots of temporaries whose contents no later step needs. */
  readonly frees: readonly number[];
}

/** Steps that run many times. A temporary that any of them `frees` is needed until the outermost loop has ended. */
export interface CompiledLoop {
  /** The steps from `first` up to but without `end`, and the loops among those. */
  readonly first: number;
  readonly end: number;
  readonly loops: readonly CompiledLoop[];
  /** The most iterations, in formulas of its own, since it may depend on the loops around it. */
  readonly count: SizeFormula | undefined;
  readonly formulas: readonly Formula[];
  /** The name of the variable that counts them from 0. */
  readonly iteration: string;
  /** Temporaries that exchange their memory after each iteration, by their positions in the plan's `buffers`. */
  readonly swaps: readonly (readonly [number, number])[];
  /** The position there of one bool, which must be true for an iteration to begin. */
  readonly condition: number | undefined;
}

/** The memory and the launches that compute a function on one target. */
export interface CompiledPlan {
  /**
   * What is made once from inputs that seldom change: constants that are folded, and weights in the order in which a
   * kernel reads them. Each plan takes the inputs at the given positions.
   */
  readonly packs: readonly { readonly inputs: readonly number[]; readonly plan: CompiledPlan }[];
  readonly formulas: readonly Formula[];
  /** One for each output, in order, and then the temporaries. An output that `takes` an input lies in its memory. */
  readonly buffers: readonly { readonly dtype: DTypeName; readonly length: SizeFormula; readonly takes?: number }[];
  /** How many of the buffers are outputs. */
  readonly outputs: number;
  readonly steps: readonly CompiledStep[];
  /** The outermost loops, in order. */
  readonly loops: readonly CompiledLoop[];
}
