// Every operation, with its sources, its argument and its meaning. `execAlu` and `evaluate` give the exact values.
import type { Scalar } from "@weft/dtype";
import type { Composite } from "./composites/kinds.js";
import type { UOp } from "./uop.js";

/** The operations that a node can have. */
export const Ops = {
  // Leaves
  /** A constant. One of a vector type has that value in every lane. */
  CONST: "CONST",
  /** (least?, greatest?): a scalar that is given at launch, within stated limits. Those of an `index` may also be nodes. */
  VARIABLE: "VARIABLE",

  // Arithmetic: lane by lane and element by element. Sources have the node's type unless said otherwise.
  NEG: "NEG",
  ABS: "ABS",
  /** Bitwise on integers, logical on bool; so are AND, OR and XOR. */
  NOT: "NOT",
  SQRT: "SQRT",
  /** With the argument "rough", as in a softmax, it may be off by `3 + |x|` ULPs. */
  EXP: "EXP",
  EXP2: "EXP2",
  LOG: "LOG",
  LOG2: "LOG2",
  LOG10: "LOG10",
  /** `log(1 + x)`, which keeps the bits of a small `x`. */
  LOG1P: "LOG1P",
  SIN: "SIN",
  COS: "COS",
  TANH: "TANH",
  ERF: "ERF",
  FLOOR: "FLOOR",
  TRUNC: "TRUNC",
  /** To the nearest whole number, and a tie to the even one. */
  ROUND: "ROUND",
  ADD: "ADD",
  SUB: "SUB",
  MUL: "MUL",
  /** Division of floats. */
  DIV: "DIV",
  /** A float to the power of a float, as in C: `1 ** NaN` and `(-1) ** Infinity` are 1. */
  POW: "POW",
  /** Integer division that truncates. `x / 0 = x` and `MIN / -1 = MIN`, as for FLOOR_DIV. */
  IDIV: "IDIV",
  /** The remainder of IDIV. `x % 0 = 0`, as for FLOOR_MOD. */
  MOD: "MOD",
  FLOOR_DIV: "FLOOR_DIV",
  FLOOR_MOD: "FLOOR_MOD",
  /** MAX and MIN propagate NaN, and put -0 below 0. */
  MAX: "MAX",
  MIN: "MIN",
  AND: "AND",
  OR: "OR",
  XOR: "XOR",
  /** Shifts of machine integers, by a count taken modulo the width. SHR keeps the sign of a signed type. */
  SHL: "SHL",
  SHR: "SHR",
  /** Comparisons take two sources of one type and give bool. */
  LT: "LT",
  LE: "LE",
  EQ: "EQ",
  NE: "NE",
  /** (condition, then, otherwise). Both arms are computed. */
  WHERE: "WHERE",
  /** `a * b + c`. A target may round once instead of twice, so only reductions use it. */
  MUL_ADD: "MUL_ADD",
  /** The source's value in the node's type. Integers wrap; a float saturates to an integer, and NaN gives 0. */
  CAST: "CAST",
  /** The source's bits as another type of the same width. All NaNs give the same, unless its argument is "any-nan". */
  BITCAST: "BITCAST",

  // Arithmetic on int32 words that hold smaller numbers, the first in the lowest bits.
  /** The dot product of the two int16 in each source. */
  DOT_I16: "DOT_I16",
  /** The dot product of the four int8 in each source. */
  DOT_I8: "DOT_I8",
  /** The dot product of four uint8 in the first source and four int8 in the second. */
  DOT_U8: "DOT_U8",
  /** DOT_U8 for a first source whose bytes are all below 128. For any other, a target may give any value. */
  DOT_U7: "DOT_U7",
  /** Each byte of the first source picks one of the eight bytes of the second and third, or from 8 up gives 0. */
  PICK_BYTES: "PICK_BYTES",
  /** The bits of the float32 that equals the float16 in the low 16 bits. A NaN keeps its payload and becomes quiet. */
  WIDEN_HALF: "WIDEN_HALF",

  /** (operands): a call of a target's own function, lane by lane. It means the definition in its argument. */
  INTRINSIC: "INTRINSIC",

  // Vectors
  /** A vector of its scalar sources. */
  VECTOR: "VECTOR",
  /** One lane of a vector. */
  LANE: "LANE",

  // The tensor graph. Arithmetic joins sources of one shape, or of no dimensions.
  /** A tensor in memory, row-major. */
  INPUT: "INPUT",
  /** 0, 1, 2 and so on, along one dimension. */
  IOTA: "IOTA",
  RESHAPE: "RESHAPE",
  /** Dimension `i` of the result is dimension `order[i]` of the source. */
  PERMUTE: "PERMUTE",
  /** Repeats dimensions of size 1. The rank stays. */
  EXPAND: "EXPAND",
  /** (source, fill): surrounds the source with a fill of no dimensions. */
  PAD: "PAD",
  /** The box of the given shape that begins at `starts`. */
  SHRINK: "SHRINK",
  FLIP: "FLIP",
  /** Sliding windows. Each windowed axis now counts windows, and one axis for each is appended to count within them. */
  WINDOW: "WINDOW",
  /** The adjoint of WINDOW: adds every element of every window back where it came from. */
  UNWINDOW: "UNWINDOW",
  /** Reduces axes to size 1. argmax and argmin give the int32 position among the reduced axes, row-major. */
  REDUCE: "REDUCE",
  /**
   * (terms): folds axes to size 1 with a combiner, which takes a term for each accumulator, and gives the accumulator
   * `result`. The terms after the first have its shape or no dimensions. Nodes that differ only in `result` share a loop.
   */
  COMBINE: "COMBINE",
  /** The running reduction along an axis, which includes each element itself. */
  SCAN: "SCAN",
  /** (source, indices): takes the position along an axis from `indices`. The other sizes agree. Out of range is 0. */
  GATHER: "GATHER",
  /** (base, indices, updates): the base with updates set, added or maximised in order along an axis. Out of range is dropped. */
  SCATTER: "SCATTER",
  /** Its sources, end to end along an axis. */
  CONCAT: "CONCAT",
  /** A named operation on its sources, such as a softmax. It means its body, which is made of the nodes above. */
  COMPOSITE: "COMPOSITE",
  /** One launch of a ready-made program on its sources, such as a custom kernel's. It has no value of its own. */
  CALL: "CALL",
  /** (first carries, captures): a loop, which runs the function in its argument many times. It has no value of its own. */
  REPEAT: "REPEAT",
  /** (call, form) or (loop): the output of that number. A call's has the shape of `form`. */
  OUTPUT: "OUTPUT",

  // Kernels. LOOP, FOLD and STAGE are binders: their first `arg.ranges` sources are ranges, outermost first.
  /** Flat memory, of a pointer type. */
  BUFFER: "BUFFER",
  /** (extent): a loop variable from 0 up to its extent, which may be any index expression. */
  RANGE: "RANGE",
  /** (buffer, index, mask?): consecutive elements, one a lane. A lane that is masked reads nothing and is 0. */
  LOAD: "LOAD",
  /** (buffer, index, value, gate?): writes consecutive elements. A mask or gate is a scalar or has the value's lanes. */
  STORE: "STORE",
  /** (buffer, range): the buffer as the earlier turns of an ordered range have left it. */
  AFTER: "AFTER",
  /** (ranges, stores and loops): runs its body for every value of its ranges. */
  LOOP: "LOOP",
  /** (ranges, terms): combines its terms over its ranges, into one accumulator each. RESULT reads them. */
  FOLD: "FOLD",
  /** (fold): one accumulator of a finished fold. */
  RESULT: "RESULT",
  /** (ranges, stores and loops): the local buffer that its body fills, which the body calls by the stage's name. */
  STAGE: "STAGE",

  // Workgroups. In a program each but ID is the whole value of a `let`, so that their order is plain. SHUFFLE and the
  // reductions are collective: they take scalars, and every thread of the workgroup must reach them together.
  /** Where the running thread is, or how many there are, as an int32. */
  ID: "ID",
  /**
   * (buffer, index, operands): updates one int32 or uint32 of atomic memory indivisibly, and gives its old value.
   * "load" has no operand. "compare-exchange" has (expected, value), and writes exactly if it finds what it expects.
   * "add", "exchange" and "load" are defined on float32 too.
   */
  ATOMIC: "ATOMIC",
  /**
   * (value, int32 n): the value of another lane of the subgroup: `lane ^ n`, `lane - n` ("up"), `lane + n` ("down") or
   * `n` ("index"). Only for "index" may `n` differ between threads. It is 0 to 127; a lane with no thread gives anything.
   */
  SHUFFLE: "SHUFFLE",
  /** (value): its reduction over the threads of the subgroup. */
  SUBGROUP_REDUCE: "SUBGROUP_REDUCE",
  /** (value): its reduction over the threads of the workgroup. */
  WORKGROUP_REDUCE: "WORKGROUP_REDUCE",

  /** Gathers several roots into one graph. */
  SINK: "SINK",
} as const;

/** One of `Ops`. */
export type Op = keyof typeof Ops;

/** A size: a number, or an `index` expression of variables. */
export type Size = number | UOp;

/** The sizes of a tensor's dimensions. */
export type Shape = readonly Size[];

/** A reduction that one accumulator carries. On bool, max and min are "any" and "all". */
export type PlainReducer = "sum" | "prod" | "max" | "min";

/**
 * How a fold starts and goes on, as graphs. A fold's terms are themselves partial results, so any parts of it can be
 * folded apart and then combined. `combiner` makes one.
 */
export interface Combiner {
  /** For listings and the names of kernels. */
  readonly name: string;
  /** The result of folding nothing: a scalar constant for each accumulator. */
  readonly start: readonly UOp[];
  /** Two partial results as one, in terms of the scalar inputs `a0`, `a1`, ... and `b0`, `b1`, ... */
  readonly combine: readonly UOp[];
}

/** What a function of a target's own computes. `intrinsic` makes one. */
export interface IntrinsicDefinition {
  /** What the target calls it. */
  readonly name: string;
  /** The scalar inputs `a0`, `a1`, ... */
  readonly operands: readonly UOp[];
  /** Its value, in arithmetic on those. */
  readonly result: UOp;
  /** How far the target's value may be from that, in units in the last place. */
  readonly ulps: number;
}

/**
 * The name of a common combiner, on whatever type its terms have.
 * In a fold, argmax and argmin take two terms, a value and its int32 position. NaN wins, and then the first position.
 */
export type Reducer = PlainReducer | "argmax" | "argmin";

/**
 * How the turns of a range are carried out. The turns of an `ordered` range depend on each other, so it is never
 * transformed. All others may run in any order: as a `serial` loop, `unrolled`, in the lanes of a vector, on the
 * threads of one workgroup, as a side of a product of subgroup matrices, or across the grid of a launch.
 */
export type RangeKind = "ordered" | "serial" | "unrolled" | "lane" | "thread" | "matrix" | "grid";

/**
 * What an ID counts, from 0: the `thread` in its workgroup, the `workgroup` in the grid (last axis fastest), the
 * `global` thread in the launch, the `lane` in its subgroup, and the `subgroup` in its workgroup. Each plural is how many
 * there are. `lanes` is a power of two. Which threads share a subgroup is unspecified, and a lane may have no thread.
 */
export type IdKind = `${"thread" | "workgroup" | "global" | "lane" | "subgroup"}${"" | "s"}`;

/** Windows along one axis: element `k` of window `w` is at `w * stride + k * dilation`. */
export interface Window {
  readonly axis: number;
  readonly size: number;
  readonly stride: number;
  readonly dilation: number;
}

/** Where each iteration of a loop puts an output: at `starts` in a tensor of this shape. Together they must fill it. */
export interface Part {
  readonly starts: Shape;
  readonly shape: Shape;
}

/** The argument of a REPEAT. Its results are the last carries, and then the tensor of each part. */
export interface Repeat {
  /** Takes the carries and then the captures, and gives the next carries and then the parts. It may use outer variables. */
  readonly body: { readonly inputs: readonly UOp[]; readonly outputs: readonly UOp[] };
  /** The most iterations, which may come to 0. */
  readonly count: Size | undefined;
  /** Counts the iterations from 0. The body and the starts of parts may use it, in sizes too. */
  readonly iteration: UOp<"VARIABLE">;
  readonly parts: readonly Part[];
  /** The position of a carry, one bool, that must be true for an iteration to begin. */
  readonly condition: number | undefined;
  /**
   * Set, for a loop with no carries, if no two iterations write the same element and each is work for one thread. A
   * processor then runs the whole loop as one kernel, of this name.
   */
  readonly parallel?: { readonly name: string } | undefined;
}

/** The argument of each operation that has one. */
export interface Args {
  CONST: Scalar;
  VARIABLE: { readonly name: string; readonly min: Scalar; readonly max: Scalar };
  EXP: "rough" | undefined;
  BITCAST: "any-nan" | undefined;
  INTRINSIC: IntrinsicDefinition;
  LANE: number;
  INPUT: { readonly name: string; readonly shape: Shape };
  IOTA: { readonly size: Size };
  RESHAPE: { readonly shape: Shape };
  PERMUTE: { readonly order: readonly number[] };
  EXPAND: { readonly shape: Shape };
  PAD: { readonly before: Shape; readonly after: Shape };
  SHRINK: { readonly starts: Shape; readonly shape: Shape };
  FLIP: { readonly axes: readonly number[] };
  WINDOW: { readonly windows: readonly Window[] };
  UNWINDOW: { readonly windows: readonly Window[]; readonly shape: Shape };
  REDUCE: { readonly reducer: Reducer; readonly axes: readonly number[] };
  COMBINE: { readonly combiner: Combiner; readonly axes: readonly number[]; readonly result: number };
  SCAN: { readonly reducer: PlainReducer; readonly axis: number };
  GATHER: { readonly axis: number };
  SCATTER: { readonly axis: number; readonly mode: "set" | "add" | "max" };
  CONCAT: { readonly axis: number };
  COMPOSITE: Composite;
  CALL: { readonly name: string; readonly id: number };
  REPEAT: Repeat;
  OUTPUT: number;
  BUFFER: { readonly name: string };
  RANGE: { readonly name: string; readonly kind: RangeKind };
  LOOP: { readonly ranges: number };
  FOLD: { readonly ranges: number; readonly reducers: readonly (Reducer | Combiner)[] };
  RESULT: number;
  ID: IdKind;
  ATOMIC: "add" | "min" | "max" | "and" | "or" | "xor" | "exchange" | "compare-exchange" | "load";
  SHUFFLE: "xor" | "up" | "down" | "index";
  SUBGROUP_REDUCE: PlainReducer;
  WORKGROUP_REDUCE: PlainReducer;
  STAGE: { readonly ranges: number; readonly name: string; readonly length: Size };
}

/** The argument of a node with the given operation. */
export type ArgOf<O extends Op> = O extends keyof Args ? Args[O] : undefined;

// biome-ignore format: a row for each number of sources
const aluArities = {
  NEG: 1, ABS: 1, NOT: 1, SQRT: 1, EXP: 1, EXP2: 1, LOG: 1, LOG2: 1, LOG10: 1, LOG1P: 1, SIN: 1, COS: 1, TANH: 1, ERF: 1,
  FLOOR: 1, TRUNC: 1, ROUND: 1, CAST: 1, BITCAST: 1, WIDEN_HALF: 1,
  ADD: 2, SUB: 2, MUL: 2, DIV: 2, POW: 2, IDIV: 2, MOD: 2, FLOOR_DIV: 2, FLOOR_MOD: 2, MAX: 2, MIN: 2,
  AND: 2, OR: 2, XOR: 2, SHL: 2, SHR: 2, LT: 2, LE: 2, EQ: 2, NE: 2,
  DOT_I16: 2, DOT_I8: 2, DOT_U8: 2, DOT_U7: 2,
  WHERE: 3, MUL_ADD: 3, PICK_BYTES: 3,
} as const;

/** An operation that `execAlu` computes. */
export type AluOp = keyof typeof aluArities;

/** Every operation that `execAlu` computes. */
// A cast, since Object.keys forgets the type of the keys.
export const aluOps = /* @__PURE__ */ Object.keys(aluArities) as readonly AluOp[];

const aluSet: ReadonlySet<Op> = /* @__PURE__ */ new Set(aluOps);

/** Whether `execAlu` computes the operation. */
export const isAlu = (op: Op): op is AluOp => aluSet.has(op);

/** How many sources an arithmetic operation takes. */
export const arityOf = (op: AluOp): number => aluArities[op];

/** Whether the operation compares two values and gives bool. */
export const isComparison = (op: Op): boolean => op === "LT" || op === "LE" || op === "EQ" || op === "NE";

/** Whether the operation's first two sources may change places. */
// biome-ignore format: one list
export const isCommutative = (op: Op): boolean =>
  op === "ADD" || op === "MUL" || op === "MAX" || op === "MIN" || op === "AND" || op === "OR" || op === "XOR" ||
  op === "EQ" || op === "NE" || op === "MUL_ADD";

/** Whether the operation only rearranges or repeats the elements of its one source. PAD adds some, so it is not. */
export const isView = (op: Op): boolean =>
  op === "RESHAPE" || op === "PERMUTE" || op === "EXPAND" || op === "SHRINK" || op === "FLIP" || op === "WINDOW";

/** Whether a reducer is one operation on one accumulator, as a processor or a workgroup may have built in. */
export const isPlainReducer = (reducer: Reducer | Combiner): reducer is PlainReducer =>
  reducer === "sum" || reducer === "prod" || reducer === "max" || reducer === "min";

/** Whether the name is that of a reducer. */
export const isReducer = (name: string): name is Reducer => /^(sum|prod|(arg)?(max|min))$/.test(name);

/** Whether the operation belongs to kernels alone. */
export const isKernelOp = (op: Op): boolean =>
  ["BUFFER", "RANGE", "LOAD", "STORE", "AFTER", "LOOP", "FOLD", "RESULT", "STAGE"].includes(op);
