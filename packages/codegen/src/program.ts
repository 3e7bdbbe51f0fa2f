// The third level: a small statement tree, which is all that a renderer sees.
import type { DType } from "@weft/dtype";
import type { UOp } from "@weft/uop";

/**
 * A tree of nodes: arithmetic, VECTOR, LANE and LOAD, over constants and names. A VARIABLE names a scalar parameter,
 * a grid axis, a loop counter or a `let`; a BUFFER, as the first source of a LOAD, names a buffer or a local.
 * It uses only the types and operations of the renderer's target, and never `index`. Addresses are int32, or int64 in a
 * program whose indices need it. On a target with workgroups it may hold an ID, and the whole value of a `let` may be an
 * ATOMIC, a SHUFFLE or a SUBGROUP_REDUCE: `Target.workgroups` says which a renderer meets.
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
  /**
   * Runs its body for as long as its condition holds. That is the name of a mutable bool, which is read before each
   * iteration: a custom kernel's `break` clears it. Only a target with `whileLoops` meets it.
   */
  | { readonly kind: "while"; readonly condition: Expression; readonly body: readonly Statement[] }
  /**
   * Waits for all the workgroup's threads, whose earlier writes to locals are then seen, and with `buffers` those to
   * buffers too. All of them must reach it.
   */
  | { readonly kind: "barrier"; readonly buffers?: boolean }
  /**
   * Prints a line, whose end the renderer adds. Only a target that `prints` meets it. The format is a user's text, to be
   * escaped, in the style of C: `%d` takes an int32, `%u` and `%x` a uint32, and `%f`, `%e` and `%g` a float32.
   */
  | { readonly kind: "print"; readonly format: string; readonly values: readonly Expression[] }
  | MatrixStatement;

/** A matrix that the threads of a subgroup hold between them. Its role is its place in `result += left * right`. */
export interface MatrixType {
  readonly role: "left" | "right" | "result";
  readonly dtype: DType;
  readonly rows: number;
  readonly columns: number;
}

/**
 * Declares or uses the subgroup matrix `name`, which no expression can read. Every thread of the workgroup must reach
 * it together, and its expressions must be the same throughout a subgroup.
 */
export type MatrixStatement = { readonly kind: "matrix"; readonly name: string } & (
  | /** Declares it, full of zeros, to the end of its block. */ { readonly op: "declare"; readonly type: MatrixType }
  /** Sets every element to a scalar of its type, or combines every element with one. */
  | { readonly op: "fill" | "add" | "subtract" | "scale"; readonly value: Expression }
  /** Adds the product of two matrices to it, computed in its own type. */
  | { readonly op: "multiply"; readonly left: string; readonly right: string }
  /** Copies it from or to memory of its type, where it lies from an int32 `index` on, wholly within bounds. */
  | {
      readonly op: "load" | "store";
      readonly buffer: string;
      readonly index: Expression;
      /** How many elements apart its rows begin or, if `columnMajor`, its columns. */
      readonly stride: number;
      readonly columnMajor: boolean;
      /** Only for a store: a bool that picks the subgroups that write. */
      readonly mask?: Expression;
    }
);

/** A named value or block of memory. For memory, `dtype` is that of its elements. */
export interface Declaration {
  readonly name: string;
  readonly dtype: DType;
  /**
   * Set for memory that ATOMIC reads and writes, and nothing else. It is int32 or uint32 or, with the target's
   * `floatAtomics`, float32. Such a buffer is `written`.
   */
  readonly atomic?: boolean;
}

/**
 * A product with a matrix in compressed rows, by the names of a program's buffers. The dense matrices are row-major and
 * have `width` columns. No size is 0.
 */
export interface SparseProduct {
  /**
   * "spmm" writes `perRow`, as the sparse matrix times `perColumn`. "sddmm" writes `values`: each is the dot product of
   * the rows of `perRow` and `perColumn` that its place names.
   */
  readonly kind: "spmm" | "sddmm";
  readonly rows: number;
  readonly columns: number;
  /** How many values are stored. */
  readonly count: number;
  readonly width: number;
  /** `rows + 1` int32s, which say where each row's values begin. */
  readonly pointers: string;
  /** The int32 column of each value. Within a row they may be in any order. */
  readonly indices: string;
  readonly values: string;
  /** A dense row for each of the sparse matrix's rows. */
  readonly perRow: string;
  /** A dense row for each of its columns. */
  readonly perColumn: string;
}

/** A kernel, ready to render. Its body runs once for each point of its grid, in any order or at the same time. */
export interface Program {
  /** Says what it does, such as `matmul_bias_relu_128x512`. */
  readonly name: string;
  /**
   * The memory that a launch passes, in order. Where the target lacks a type, `dtype` is the integer type of the
   * same width that holds its bits or, failing that, uint32: the bytes are still those of the tensor's typed array, and
   * the runtime pads them to whole words. A written buffer is never also passed as another.
   */
  readonly buffers: readonly (Declaration & { readonly written: boolean })[];
  /** The scalars that a launch passes, in order. */
  readonly scalars: readonly Declaration[];
  /**
   * Scratch memory of each grid point's own, which its threads share, with nothing in it at first. A launch gives the
   * lengths; `length` is set if that is always the same, as it is with workgroups that lack `launchSizedLocals`.
   */
  readonly locals: readonly (Declaration & { readonly length?: number })[];
  /** How many threads run the body at each grid point, as one workgroup. Left out, it is 1. */
  readonly threads?: number;
  /** How many consecutive grid points are best scheduled together. It changes no result, so a renderer may ignore it. */
  readonly cluster?: number;
  /** The axes of the grid, outermost first. A launch gives their extents; `extent` is set if that is always the same. */
  readonly grid: readonly (Declaration & { readonly extent?: number })[];
  readonly body: readonly Statement[];
  /** Set, for a target with `sparseProducts`, if this is all that it computes. A library may be called in its place. */
  readonly sparseProduct?: SparseProduct;
  /** @internal Set for a custom kernel on the reference device. The scalar `<name>_length` gives each buffer's length. */
  readonly checked?: boolean;
}
