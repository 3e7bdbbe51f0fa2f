// What a back end provides: a renderer that turns programs into code, and a runtime that runs the code.
import type { DType, HostArray } from "@weft/dtype";
import type { Launch } from "@weft/runtime";
import type { AluOp, Intrinsic, PatternMatcher, Rule } from "@weft/uop";
import type { Program } from "./program.js";

export type { Launch };

/** How kernels are lowered for a target: `standardLowering`, perhaps with rules of the back end's own. */
export interface Lowering {
  readonly name: string;
  /** The back end's own rules, in the order in which they are tried. */
  readonly rules: readonly Rule[];
  /**
   * The same with a back end's own rules. They run last, on each expression as the renderer would get it, and must give
   * only what the target has. A rule for an operation that the target lacks also takes the place of weft's
   * decomposition, and may then give any operation.
   */
  withRules(rules: readonly Rule[] | PatternMatcher): Lowering;
}

/** A product of subgroup matrices: `rows` by `depth` times `depth` by `columns`, of `input`, summed as `result`. */
export interface MatrixConfiguration {
  readonly input: DType;
  readonly result: DType;
  readonly rows: number;
  readonly columns: number;
  readonly depth: number;
}

/** What a renderer's language and machine can do. Whatever is missing is decomposed, and `verifyTarget` refuses the rest. */
export interface Target {
  /**
   * The scalar types that it computes with and stores. It needs bool, int32, uint32 and float32, of which all others
   * but float64 are made. Without an integer of a narrow type's width, storing it is slow unless there are `workgroups`.
   */
  readonly dtypes: readonly DType[];
  /** False if bool is only a value, and never a buffer, a local or a scalar parameter. */
  readonly boolInMemory?: boolean;
  /** The operations that it has, on each of those types for which `execAlu` defines them. */
  readonly ops: readonly AluOp[];
  /**
   * Its own functions, which rules may call. The renderer meets them on scalars, and on vectors of any types that its
   * vectors have. A call of any other is replaced by its definition.
   */
  readonly intrinsics?: readonly Intrinsic[];
  /** Its vectors, if it has any. It then also renders VECTOR, LANE, and vector loads and stores, with masks too. */
  readonly vectors?: {
    readonly lanes: number;
    /** The types of the lanes. Comparisons need bool among them. */
    readonly dtypes: readonly DType[];
    /**
     * The operations that it has on those vectors. Others are done lane by lane. A target that lacks SIN and COS lists
     * them here to have their polynomials computed on whole vectors.
     */
    readonly ops: readonly AluOp[];
    /**
     * The integer types of 8 and 16 bits that it widens as it loads. It then also renders a CAST of an unmasked vector
     * LOAD of such a type. Without this, each lane is loaded by itself.
     */
    readonly widens?: readonly DType[];
    /** How many vectors a loop can keep in registers. */
    readonly registers: number;
  };
  /**
   * Its workgroups, if a grid point can have several threads. It then also renders barriers, ATOMIC, and the IDs
   * `thread`, `workgroup` and `workgroups`.
   */
  readonly workgroups?: {
    readonly maxThreads: number;
    /** Whether it renders the IDs `threads`, `global` and `globals`. If not, they are worked out from the others. */
    readonly globalIds?: boolean;
    /** The types of which it renders WORKGROUP_REDUCE. It meets one only where the threads are a power of two. */
    readonly reduces?: readonly DType[];
    /**
     * Whether it renders the ATOMIC "add", "exchange" and "load" of float32. If not, such memory is declared as uint32,
     * and an addition is a loop around "compare-exchange".
     */
    readonly floatAtomics?: boolean;
    /** Whether it renders locals with no fixed length. If not, a kernel is compiled again for each length. */
    readonly launchSizedLocals?: boolean;
    /** Its subgroups. It then also renders SHUFFLE, SUBGROUP_REDUCE, and the IDs `lane` and `lanes`. */
    readonly subgroups?: {
      /** The limits of `lanes`, which may differ from one kernel to the next. */
      readonly minSize: number;
      readonly maxSize: number;
      /** The types that it shuffles and reduces. It never meets the max or min of floats, which is done on their bits. */
      readonly dtypes: readonly DType[];
      /** Whether it renders the IDs `subgroup` and `subgroups`. If not, the subgroups number themselves by an atomic. */
      readonly numbered: boolean;
      /**
       * The products for which it renders matrix statements. A program with any has a multiple of `maxSize` threads,
       * and its subgroups are full.
       */
      readonly matrices?: readonly MatrixConfiguration[];
    };
  };
  /** The most buffers that one kernel may use, inputs and outputs together. At least 4. */
  readonly maxBuffers: number;
  /** The most bytes that one kernel's locals may take. With 0, programs have no locals. */
  readonly maxLocalBytes: number;
  /**
   * "anywhere": a kernel may write any elements of its outputs, and read back what it wrote.
   * "own-element": a kernel has one output and a grid point for each element, which writes just that element.
   */
  readonly writes: "anywhere" | "own-element";
  /**
   * Set, with "own-element" and vectors of four lanes, if memory is texels of four 32-bit words. An element of a buffer
   * then takes a word, or two if it has 64 bits. The grid has one axis, and each point stores one vector to each output:
   * the texel of its own number. Loads have no masks, and a vector is loaded from the start of a texel. A load outside
   * a buffer must be harmless, and may give any value.
   */
  readonly texels?: {
    /** The most outputs of one kernel. */
    readonly maxOutputs: number;
  };
  /**
   * Set if its floats are only as exact as a GPU's: it may lose NaN, overflow, denormals and the sign of 0, and be a few
   * ULPs off in DIV and SQRT. Otherwise `checkBackend` holds it to `execAlu` bit for bit.
   */
  readonly inexactFloats?: boolean;
  /** Whether it renders `while` statements. If not, a custom kernel's are made of `for` and `if`, which is slower. */
  readonly whileLoops?: boolean;
  /** Whether it renders print statements. If not, what a custom kernel prints goes to a buffer, which weft reads. */
  readonly prints?: boolean;
  /** The types of value for which it has a library of sparse products. Programs that are one then have a `sparseProduct`. */
  readonly sparseProducts?: readonly DType[];
  /** Set if its runtime takes `WgslCode`, and so can run custom kernels in raw WGSL. */
  readonly language?: "wgsl";
  /** By default `standardLowering`. Its `withRules` adds rules of the back end's own. */
  readonly lowering?: Lowering;
  /**
   * A user's rules, which run ahead of weft's own wherever a kernel is simplified. They may give operations that the
   * target lacks. `withRules` of `@weft/tensor` sets them.
   */
  readonly kernelRules?: PatternMatcher;
  /** Likewise, a user's rules on the tensor graph, which run before it is divided into kernels. */
  readonly tensorRules?: PatternMatcher;
}

/** A rendered program. A renderer adds whatever its runtime needs, and one that writes a binary may leave out the text. */
export interface Rendered {
  /** Text that a person can read, and that compiles alone if the target's language is textual. */
  readonly source: string;
}

/** Turns programs into code for one language. */
export interface Renderer<Code extends Partial<Rendered> = Partial<Rendered>> {
  readonly name: string;
  readonly target: Target;
  render(program: Program): Code;
}

/**
 * Memory, compilation and launches on one platform. Calls take effect in the order in which they are made, even if
 * the work is done later: a buffer may be freed, or a kernel released, right after the call that uses it.
 */
export interface Runtime<Code extends Partial<Rendered> = Partial<Rendered>, Buffer = unknown, Kernel = unknown> {
  /** The most bytes that one buffer may take. */
  readonly maxBufferBytes: number;
  /**
   * For a runtime that itself reports a custom kernel's faults, such as an access out of range: the target to write such
   * kernels for, in place of the device's. They then have no guards, and are `checked`. Undefined leaves them guarded.
   */
  checkedTargetFor?(target: Target): Target | undefined;
  /** Only for a runtime that is bound to its target, as the reference is: one like it for the target of `withRenderer`. */
  forTarget?(target: Target): Runtime;
  /** Memory for `length` elements, at least one, with anything in it. Throws an `OutOfMemoryError` if there is no room. */
  alloc(dtype: DType, length: number): Buffer;
  free(buffer: Buffer): void;
  /** Copies a whole buffer's elements in, from an array of `arrayTypeOf` its type. The array may change afterwards. */
  write(buffer: Buffer, data: HostArray): void;
  /** A copy of the buffer's elements as the calls so far leave them, in an array of `arrayTypeOf` its type. */
  read(buffer: Buffer): Promise<HostArray>;
  compile(code: Code, program: Program): Kernel;
  /** Says that a kernel will not be launched again. */
  release?(kernel: Kernel): void;
  /** Runs the launches one after another. */
  run(launches: readonly Launch<Buffer, Kernel>[]): void;
  /**
   * Runs the launches as `run` does, and resolves to the milliseconds that each took, without any compiling. `profile`
   * uses it. Without it, `profile` times each call of `run` and, if there is one, of `finish`.
   */
  time?(launches: readonly Launch<Buffer, Kernel>[]): Promise<readonly number[]>;
  /** Resolves when the work so far is done, and rejects if what made `buffer` failed. A runtime that finishes within `run` needs none. */
  finish?(buffer?: Buffer): Promise<void>;
  /**
   * Rejects if what made any of the buffers failed, and need not wait for the work itself. It is for a runtime that
   * learns of a failure only after the call: with it, a tensor whose update fails gets its earlier value back.
   */
  confirm?(buffers: readonly Buffer[]): Promise<void>;
  /** A buffer for the platform's own, such as a `GPUBuffer`, which stays the user's and is never freed. Throws if it is unfit. */
  wrap?(own: unknown, dtype: DType, length: number): Buffer;
  /** The platform's own buffer behind one of the runtime's. */
  lend?(buffer: Buffer): unknown;
}

/** A place where tensors live: a renderer, and a runtime that runs what it renders. */
export interface Device<Code extends Partial<Rendered> = Partial<Rendered>, Buffer = unknown, Kernel = unknown> {
  readonly name: string;
  readonly renderer: Renderer<Code>;
  readonly runtime: Runtime<Code, Buffer, Kernel>;
}
