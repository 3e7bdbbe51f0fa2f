// The third level: a small statement tree, which is all that a renderer sees.
import type { DType } from "@weft/dtype";
import type { UOp } from "@weft/uop";

/**
 * A tree of nodes: arithmetic, VECTOR, LANE and LOAD, over constants and names. A VARIABLE names a scalar parameter,
 * a grid axis, a loop counter or a `let`; a BUFFER, as the first source of a LOAD, names a buffer or a local.
 * It uses only the types and operations of the renderer's target, and never `index`. Addresses are int32, or int64 in a
 * program whose indices need it.
 */
export type Expression = UOp;

/** One step of a program. Every name is a plain identifier that weft chose, and is declared once. */
export type Statement =
  /** Declares a name, which is visible to the end of its block. */
  | { readonly kind: "let"; readonly name: string; readonly value: Expression; readonly mutable: boolean }
  /** Changes a mutable name. */
  | { readonly kind: "assign"; readonly name: string; readonly value: Expression }
  /** Writes consecutive elements, one a lane. Only a vector has a mask, which picks the lanes to write. */
  | {
      readonly kind: "store";
      readonly buffer: string;
      readonly index: Expression;
      readonly value: Expression;
      readonly mask?: Expression;
    }
  /** Counts from 0 up to an extent, which is a constant or a name and may be 0. The counter has the extent's type. */
  | { readonly kind: "for"; readonly name: string; readonly extent: Expression; readonly body: readonly Statement[] }
  | { readonly kind: "if"; readonly condition: Expression; readonly body: readonly Statement[] }
  /** Waits for all the workgroup's threads, whose earlier writes to locals are then seen. All of them must reach it. */
  | { readonly kind: "barrier" };

/** A named value or block of memory. For memory, `dtype` is that of its elements. */
export interface Declaration {
  readonly name: string;
  readonly dtype: DType;
}

/** A kernel, ready to render. Its body runs once for each point of its grid, in any order or at the same time. */
export interface Program {
  /** Says what it does, such as `matmul_bias_relu_128x512`. */
  readonly name: string;
  /**
   * The memory that a launch passes, in order. Where the target lacks a type, `dtype` is the integer type of the
   * same width that holds its bits. A written buffer is never also passed as another.
   */
  readonly buffers: readonly (Declaration & { readonly written: boolean })[];
  /** The scalars that a launch passes, in order. */
  readonly scalars: readonly Declaration[];
  /**
   * Scratch memory of each grid point's own, which its threads share, with nothing in it at first. A launch gives the
   * lengths; `length` is set if that is always the same, as it is on a target with workgroups.
   */
  readonly locals: readonly (Declaration & { readonly length?: number })[];
  /** How many threads run the body at each grid point, as one workgroup. Left out, it is 1. */
  readonly threads?: number;
  /** The axes of the grid, outermost first. A launch gives their extents; `extent` is set if that is always the same. */
  readonly grid: readonly (Declaration & { readonly extent?: number })[];
  readonly body: readonly Statement[];
}
