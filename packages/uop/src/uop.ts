// The node. Equal nodes are one object only inside `interning`: a global table would either pin dead graphs or, if
// weak, cost many times the node itself.
//
// This file, the walks and the matcher do most of a compiler's work, much of it before the engine has optimised them.
// So they count through arrays: `for of` and destructuring cost several times as much, to run and to optimise.
import {
  convert,
  type DType,
  DTypeError,
  dtypes,
  type IndexDType,
  isInteger,
  type Scalar,
  vectorOf,
} from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { Arithmetic, type Operand } from "./arithmetic.js";
import { ShapeError } from "./errors.js";
import { type Head, headOf } from "./head.js";
import type { UOpLike } from "./indices.js";
import { describe, formatArg } from "./infix.js";
import { exactLimits, resolveLimit, widestLimits } from "./limits.js";
import { inheritMetadata } from "./notes.js";
import { assertDefined, convertedType, elementType } from "./operands.js";
import {
  type AluOp,
  type ArgOf,
  arityOf,
  isComparison,
  isPlainReducer,
  type Op,
  type Reducer,
  type Shape,
  type Window,
} from "./ops.js";
import { type Operation, shapeOf } from "./shape.js";
import { mayBeSameShape } from "./sizes.js";
import { hashArg, hashText, isRecord, mix, sameArg, sameGraph } from "./structure.js";
import { mapGraph } from "./traverse.js";
import { faultOfSizes, faultOfView } from "./views.js";

/** Any node, as a union that a `switch` on `op` narrows. `UOp.cases` gives one. */
export type AnyUOp = { [O in Op]: UOp<O> }[Op];

/** A loop variable. */
export type Range = UOp<"RANGE">;

type ValueOf<O extends Op> = O extends "CONST" ? Scalar : undefined;

/** Each node is under its hash or, if that is taken, under the next free number. */
let table: Map<number, UOp> | undefined;

/** Runs `work` so that equal nodes which it builds from the same sources are one object. Calls nest. */
export function interning<T>(work: () => T): T {
  if (table) return work();
  table = new Map();
  try {
    return work();
  } finally {
    table = undefined;
  }
}

/** The one object for a node in the current `interning` scope, given that its sources are such objects already. */
export function interned(node: UOp): UOp {
  if (!table) return node;
  let key = node.hash;
  for (let known = table.get(key); known; known = table.get(++key)) {
    if (known === node) return known;
    if (isNodeOf(known, node.op, node.dtype, node.src, node.arg, node.tag)) return inheritMetadata(node, known);
  }
  table.set(key, node);
  return node;
}

/** The same graph, with equal nodes as one object. */
export const internGraph = (root: UOp): UOp =>
  interning(() => mapGraph<UOp>(root, (node, src) => interned(node.withSources(src))));

function hasSources(node: UOp, src: readonly UOp[]): boolean {
  if (src.length !== node.src.length) return false;
  for (let i = 0; i < src.length; i++) if (src[i] !== node.src[i]) return false;
  return true;
}

function isNodeOf<O extends Op>(
  node: UOp,
  op: O,
  dtype: DType,
  src: readonly UOp[],
  arg: unknown,
  tag: string | undefined,
): node is UOp<O> {
  if (node.op !== op || node.dtype !== dtype || node.tag !== tag) return false;
  return hasSources(node, src) && (Object.is(node.arg, arg) || sameArg(node.arg, arg));
}

// V8 has several kinds of array, and discards optimised code that meets a new one. `[]` is of the kind for integers, and
// `map` may give the kind with holes. `toSpliced` always gives the plain kind.
const NO_NODES: readonly never[] = /* @__PURE__ */ [undefined as never].slice(1);

/** A copy with no room to grow, of the one kind that nodes hold. */
const listOf = <T>(items: readonly T[]): readonly T[] => (items.length === 0 ? NO_NODES : items.toSpliced(0, 0));

function freeRanges(src: readonly UOp[], bound: readonly Range[]): readonly Range[] {
  let ranges: readonly Range[] = NO_NODES;
  for (let i = 0; i < src.length; i++) {
    const own = src[i].ranges;
    if (ranges.length === 0) ranges = own;
    else if (own !== ranges) {
      for (let j = 0; j < own.length; j++)
        if (!hasRange(ranges, own[j])) ranges = ranges.toSpliced(ranges.length, 0, own[j]);
    }
  }
  return bound.length === 0 ? ranges : listOf(ranges.filter((range) => !hasRange(bound, range)));
}

function hasRange(ranges: readonly Range[], range: Range): boolean {
  const { name } = range.arg;
  for (let i = 0; i < ranges.length; i++) if (ranges[i].arg.name === name) return true;
  return false;
}

/** Throws unless `value` is a node of this copy of the package. `caller` names the function in the error. */
export function assertNode(value: unknown, caller: string): asserts value is UOp {
  if (value instanceof UOp) return;
  throw new TypeError(
    isRecord(value) && "op" in value && "hash" in value
      ? `${caller}: this node comes from a second copy of @weft/uop; install one version of weft`
      : `${caller}: expected a UOp, but got ${String(value)}`,
  );
}

let walks = 0;

/** An immutable micro-operation. `Ops` says what each one's sources and argument mean. */
export class UOp<O extends Op = Op> extends Arithmetic<UOp> {
  /** The sizes of a tensor's dimensions. Empty for a scalar, and for everything in a kernel. */
  readonly shape: Shape;
  /** The ranges that the value depends on and that no loop within it binds. A range is known by its name. */
  readonly ranges: readonly Range[];
  /** The ranges that a LOOP, FOLD or STAGE runs over, outermost first. Empty for every other node. */
  readonly bound: readonly Range[];
  /** @internal Whether any node of the graph binds a range. */
  readonly hasLoops: boolean;
  /** The last `toposort` that came by. */
  #walk = 0;

  private constructor(
    readonly op: O,
    readonly dtype: DType,
    readonly src: readonly UOp[],
    readonly arg: ArgOf<O>,
    /** A hash of the whole graph's structure, the same in every process. */
    readonly hash: number,
    /** A mark that means nothing to the value, but makes the node differ from one without it. `replace` sets it. */
    readonly tag: string | undefined,
    /** @internal */
    readonly head: Head,
  ) {
    super();
    // Casts, since TypeScript does not see that one `O` ties `op` to `arg`.
    this.shape = shapeOf(this as unknown as Operation, src);
    const binds = op === "LOOP" || op === "FOLD" || op === "STAGE";
    // A binder's first sources are ranges; the verifier checks it.
    this.bound = binds ? listOf(src.slice(0, (arg as ArgOf<"LOOP">).ranges) as Range[]) : NO_NODES;
    const ranges = freeRanges(src, this.bound);
    this.ranges = this.is("RANGE") ? ranges.toSpliced(ranges.length, 0, this) : ranges;
    let hasLoops = binds;
    for (let i = 0; i < src.length; i++) hasLoops ||= src[i].hasLoops;
    this.hasLoops = hasLoops;
  }

  /** Makes any node, unchecked: `verify` says whether it is well formed. */
  static of<O extends Op>(op: O, dtype: DType, src: readonly UOp[], arg?: ArgOf<O>, tag?: string): UOp<O> {
    const head = headOf(op, dtype);
    let hash = mix(head.hash, arg === undefined ? 0 : hashArg(arg));
    for (let i = 0; i < src.length; i++) {
      if (!(src[i] instanceof UOp)) assertNode(src[i], op);
      hash = mix(hash, src[i].hash);
    }
    if (tag !== undefined) hash = mix(hash, hashText(tag));
    // 30 bits, which engines hold without boxing.
    hash &= 0x3fffffff;
    let key = hash;
    for (let known = table?.get(key); known; known = table?.get(++key)) {
      if (isNodeOf(known, op, dtype, src, arg, tag)) return known;
    }
    // A cast, since `arg` is optional for the sake of the operations that have none.
    const node = new UOp(op, dtype, listOf(src), arg as ArgOf<O>, hash, tag, head);
    table?.set(key, node);
    return node;
  }

  /** A constant, rounded or wrapped to its type. */
  static const<Type extends DType>(dtype: Type, value: Scalar | boolean): UOpLike<Type, "CONST">;
  static const(dtype: DType, value: Scalar | boolean): UOp<"CONST"> {
    if (typeof value !== "number") {
      if (typeof value !== "bigint" && typeof value !== "boolean") {
        throw new TypeError(`const: expected a number, but got ${String(value)}`);
      }
    } else if (isInteger(dtype) && !Number.isInteger(value)) {
      throw new DTypeError(`const: ${value} is not a whole number, as ${dtype} needs`);
    }
    return UOp.of("CONST", dtype, NO_NODES, convert(dtype, value));
  }

  /** A named value with no limits but those of its type, which is `index` by default. A float may also be NaN. */
  static variable<Type extends DType = IndexDType>(name: string, dtype?: Type): UOpLike<Type, "VARIABLE">;
  /**
   * A named value from `min` to `max`, both included. An infinite limit is none, and a float with none may also be NaN.
   * A limit of an `index` may be an expression of other variables, which `bounds` and `simplify` then rely on.
   */
  static variable<Type extends DType = IndexDType>(
    name: string,
    min: Scalar | UOp,
    max: Scalar | UOp,
    dtype?: Type,
  ): UOpLike<Type, "VARIABLE">;
  static variable(name: string, min?: Scalar | UOp | DType, max?: Scalar | UOp, dtype?: DType): UOp<"VARIABLE"> {
    if (typeof name !== "string") throw new TypeError(`variable: the name ${String(name)} is not a string`);
    if (isLimit(min) && isLimit(max)) return limited(name, min, max, resolveDType(dtype ?? dtypes.index, "variable"));
    if (isLimit(min) || max !== undefined) throw new TypeError(`variable: ${name} needs two limits, or none`);
    return limited(name, -Infinity, Infinity, resolveDType(min ?? dtypes.index, "variable"));
  }

  /** A tensor in memory. */
  static input(name: string, shape: Shape, dtype: DType): UOp<"INPUT"> {
    if (typeof name !== "string") throw new TypeError(`input: the name ${String(name)} is not a string`);
    const fault = faultOfSizes(shape);
    if (fault) throw new ShapeError(`input: ${fault}`);
    return UOp.of("INPUT", elementType("input", resolveDType(dtype, "input")), NO_NODES, { name, shape });
  }

  /** A vector of scalars of one type. One lane is the scalar itself. */
  static vector(lanes: readonly UOp[]): UOp {
    if (!(lanes.length > 0)) throw new TypeError("vector: expected an array of one or more lanes");
    for (const lane of lanes) {
      assertNode(lane, "vector");
      if (lane.dtype !== lanes[0].dtype)
        throw new DTypeError(`vector: the lanes are ${lanes[0].dtype} and ${lane.dtype}`);
    }
    return lanes.length === 1 ? lanes[0] : UOp.of("VECTOR", vectorOf(lanes[0].dtype, lanes.length), lanes);
  }

  /** Several roots as one graph. */
  static sink(roots: readonly UOp[]): UOp<"SINK"> {
    return UOp.of("SINK", dtypes.void, roots);
  }

  /** Whether the node has the given operation, which also types its argument. */
  is<K extends Op>(op: K): this is UOp<K> {
    // A cast, since TypeScript takes two type parameters never to overlap.
    return (this.op as Op) === op;
  }

  /** This node, typed so that a `switch` on `op` narrows `arg`. */
  get cases(): AnyUOp {
    // A cast, since every node is one of the union's members.
    return this as unknown as AnyUOp;
  }

  /** The value of a constant. Undefined for every other node. */
  get value(): ValueOf<O> {
    // A cast, since TypeScript does not narrow `O` by a test of `op`.
    return (this.op === "CONST" ? this.arg : undefined) as ValueOf<O>;
  }

  /** Whether the two graphs have the same structure. */
  equals(other: UOp): boolean {
    assertNode(other, "equals");
    return sameGraph(this, other);
  }

  /** Whether the value changes with the range. */
  dependsOn(range: Range): boolean {
    return hasRange(this.ranges, range);
  }

  /** The same operation on other sources. */
  withSources(src: readonly UOp[]): UOp<O> {
    if (hasSources(this, src)) return this;
    return inheritMetadata(this, UOp.of(this.op, this.dtype, src, this.arg, this.tag));
  }

  /** The node with some fields changed, unchecked like `UOp.of`. An `arg` or a `tag` given as undefined is removed. */
  replace(changes: Partial<Pick<UOp, "op" | "dtype" | "src" | "arg" | "tag">>): UOp {
    const { op = this.op, dtype = this.dtype, src = this.src } = changes;
    const { arg, tag } = { arg: this.arg, tag: this.tag, ...changes };
    if (tag !== undefined && typeof tag !== "string") throw new TypeError(`replace: the tag ${tag} is not a string`);
    return isNodeOf(this, op, dtype, src, arg, tag)
      ? this
      : inheritMetadata(this, UOp.of<Op>(op, dtype, src, arg, tag));
  }

  /** Every node of the graph once, each after its sources. */
  toposort(): UOp[] {
    const walk = ++walks;
    const order: UOp[] = [];
    const path: UOp[] = [this];
    const positions = [0];
    for (let top = 0; top >= 0; ) {
      const node = path[top];
      if (positions[top] === node.src.length) {
        order.push(node);
        top--;
        continue;
      }
      const source = node.src[positions[top]++];
      if (source.#walk === walk) continue;
      source.#walk = walk;
      path[++top] = source;
      positions[top] = 0;
    }
    return order;
  }

  /**
   * The graph with each key of the map, and each node equal to one, replaced by its value. All are replaced at once,
   * so nothing is replaced within a value. Sizes in arguments are left as they are. `enter` is a gate: a node that
   * fails it may itself be replaced, but the walk does not go on to its sources.
   */
  substitute(replacements: ReadonlyMap<UOp, UOp>, { enter }: { readonly enter?: (node: UOp) => boolean } = {}): UOp {
    const keysByHash = new Map<number, UOp[]>();
    for (const key of replacements.keys()) {
      assertNode(key, "substitute");
      keysByHash.set(key.hash, [...(keysByHash.get(key.hash) ?? []), key]);
    }
    const replacementOf = (node: UOp): UOp | undefined => {
      const key = keysByHash.get(node.hash)?.find((candidate) => sameGraph(candidate, node));
      return key && replacements.get(key);
    };
    return mapGraph<UOp>(
      this,
      (node, src) => replacementOf(node) ?? (src.length > 0 ? node.withSources(src) : node),
      (node) => !replacementOf(node) && (!enter || enter(node)),
    );
  }

  /** The node as one short line, for messages. `print` shows a whole graph. */
  override toString(): string {
    return describe(this);
  }

  /** A constant of this node's type, lanes and shape, so that it can take the node's place. */
  constLike(value: Scalar | boolean): UOp {
    const { dtype, shape } = this;
    const constant: UOp = UOp.const(dtype, value);
    return shape.length === 0 ? constant : constant.reshape(shape.map(() => 1)).expand(shape);
  }

  /** Throws a `DTypeError` if the operation has no meaning on the operands' types, and a `ShapeError` if shapes differ. */
  alu(op: AluOp, ...others: Operand<UOp>[]): UOp {
    if (arityOf(op) !== others.length + 1) {
      throw new TypeError(`alu: ${op} is not an arithmetic operation on ${others.length + 1} operands`);
    }
    const typed = op === "WHERE" ? others.find((other) => typeof other === "object") : this;
    if (!typed) throw new DTypeError("where: one of the arms must be a node, to give the other its type");
    const { dtype } = typed;
    if (typed !== this) assertNode(typed, op);
    assertDefined(op, dtype);
    if (op === "WHERE" && this.dtype !== dtypes.bool && this.dtype !== vectorOf(dtypes.bool, dtype.lanes)) {
      throw new DTypeError(
        `WHERE: the condition must be bool, with one lane or the arms' ${dtype.lanes}, but is ${this.dtype}`,
      );
    }
    const compares = isComparison(op);
    const src: UOp[] = [this];
    let { shape } = this;
    for (let i = 0; i < others.length; i++) {
      const other = others[i];
      const source = typeof other === "object" ? other : UOp.const(dtype, other);
      assertNode(source, op);
      if (compares && typeof other === "number" && isInteger(dtype) && Number(source.arg) !== other) {
        throw new DTypeError(`${op}: ${dtype} cannot hold ${other}`);
      }
      if (source.dtype !== dtype) {
        throw new DTypeError(`${op}: the operands are ${dtype} and ${source.dtype}; cast one of them`);
      }
      if (shape.length === 0) shape = source.shape;
      else if (source.shape.length > 0 && !mayBeSameShape(shape, source.shape)) {
        throw new ShapeError(
          `${op}: the shapes are ${formatArg(shape)} and ${formatArg(source.shape)}; expand one of them`,
        );
      }
      src.push(source);
    }
    return UOp.of(op, compares ? vectorOf(dtypes.bool, dtype.lanes) : dtype, src);
  }

  gt(other: Operand<UOp>): UOp {
    return exchanged(this.lt(other));
  }

  ge(other: Operand<UOp>): UOp {
    return exchanged(this.le(other));
  }

  cast(dtype: DType): UOp {
    return converted("CAST", this, dtype);
  }

  bitcast(dtype: DType): UOp {
    return converted("BITCAST", this, dtype);
  }

  /** One lane of a vector. Lane 0 of a scalar is the scalar itself. */
  lane(position: number): UOp {
    const { dtype } = this;
    if (!(Number.isInteger(position) && position >= 0 && position < dtype.lanes)) {
      throw new RangeError(`lane: ${dtype} has no lane ${position}`);
    }
    return dtype.lanes === 1 ? this : UOp.of("LANE", dtype.element, [this], position);
  }

  /** The elements in another shape, or the node itself if it has that shape. A view that does not fit is a `ShapeError`. */
  reshape(shape: Shape): UOp {
    return sameArg(this.shape, shape) ? this : viewed({ op: "RESHAPE", arg: { shape } }, [this]);
  }

  /** Dimension `i` of the result is dimension `order[i]` of this. */
  permute(order: readonly number[]): UOp {
    return viewed({ op: "PERMUTE", arg: { order } }, [this]);
  }

  /** Repeats dimensions of size 1, or gives the node itself if it has that shape. The rank stays. */
  expand(shape: Shape): UOp {
    return sameArg(this.shape, shape) ? this : viewed({ op: "EXPAND", arg: { shape } }, [this]);
  }

  /** Adds so many elements of `fill`, by default 0, at each end of each axis. */
  pad(before: Shape, after: Shape, fill: Operand<UOp> = 0): UOp {
    const filler = typeof fill === "object" ? fill : UOp.const(this.dtype, fill);
    assertNode(filler, "pad");
    if (filler.dtype !== this.dtype)
      throw new DTypeError(`pad: the fill must be ${this.dtype}, but is ${filler.dtype}`);
    if (filler.shape.length > 0) throw new ShapeError("pad: the fill must have no dimensions");
    return viewed({ op: "PAD", arg: { before, after } }, [this, filler]);
  }

  /** The box of the given shape that begins at `starts`. */
  shrink(starts: Shape, shape: Shape): UOp {
    return viewed({ op: "SHRINK", arg: { starts, shape } }, [this]);
  }

  /** Reverses the order along some axes. */
  flip(axes: readonly number[]): UOp {
    return viewed({ op: "FLIP", arg: { axes } }, [this]);
  }

  /** Sliding windows. Each windowed axis counts windows, and one axis for each is appended to count within them. */
  window(windows: readonly Window[]): UOp {
    return viewed({ op: "WINDOW", arg: { windows } }, [this]);
  }

  /** Reduces axes to size 1. argmax and argmin give the int32 position among the reduced axes, row-major. */
  reduce(reducer: Reducer, axes: readonly number[]): UOp {
    const dtype = isPlainReducer(reducer) ? this.dtype : dtypes.int32;
    return viewed({ op: "REDUCE", arg: { reducer, axes } }, [this], dtype);
  }
}

const isLimit = (value: unknown): value is Scalar | UOp =>
  typeof value === "number" || typeof value === "bigint" || value instanceof UOp;

const exchanged = (node: UOp): UOp => node.withSources([node.src[1], node.src[0]]);

function limited(name: string, least: Scalar | UOp, greatest: Scalar | UOp, dtype: DType): UOp<"VARIABLE"> {
  const [min, max] = [least, greatest].map((limit) => resolveLimit(name, limit, dtype));
  if (typeof min !== "object" && typeof max !== "object") {
    return UOp.of("VARIABLE", dtype, NO_NODES, { name, ...exactLimits(name, { min, max }, dtype) });
  }
  const src = [min, max].map((limit) => (typeof limit === "object" ? limit : UOp.const(dtype, limit)));
  return UOp.of("VARIABLE", dtype, src, { name, ...widestLimits(dtype) });
}

function converted(op: "CAST" | "BITCAST", node: UOp, dtype: DType): UOp {
  const target = convertedType(op, node.dtype, dtype);
  return target === node.dtype ? node : UOp.of(op, target, [node]);
}

function viewed(operation: Operation, src: readonly UOp[], dtype = src[0].dtype): UOp {
  const caller = operation.op.toLowerCase();
  elementType(caller, src[0].dtype);
  const fault = faultOfView(operation, src[0].shape) ?? faultOfSizes(shapeOf(operation, src));
  if (fault) throw new ShapeError(`${caller}: ${fault}`);
  return UOp.of<Op>(operation.op, dtype, src, operation.arg);
}
