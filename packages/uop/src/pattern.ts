// Patterns are plain data, so that a fuzzer can read them as well as a matcher. Their types carry their captures.
import type { DType, Scalar } from "@weft/dtype";
import type { IfIndex } from "@weft/dtype/internal";
import { Arithmetic, type Operand } from "./arithmetic.js";
import type { Each } from "./each.js";
import type { IndexUOp, UOpLike } from "./indices.js";
import type { AluOp, ArgOf, Op, Reducer, Shape, Window } from "./ops.js";
import type { UOp } from "./uop.js";

type OneOrMany<T> = T | readonly T[];
type Capture<Name extends string, Node> = { readonly [Key in Name]: Node };
type CapturesOfAll<Patterns> = Patterns extends readonly [infer First, ...infer Rest]
  ? (First extends UPat<infer Captures> ? Captures : unknown) & CapturesOfAll<Rest>
  : unknown;
type CapturesOfAny<Pattern> = Pattern extends UPat<infer Captures> ? Captures : unknown;
type Types = OneOrMany<DType> | undefined;
type ConstantOf<Type> = IfIndex<
  Type,
  IndexUOp<"CONST"> & { readonly value: number; readonly arg: number },
  UOp<"CONST">
>;

/** What a pattern may ask of a node, besides its operation, its type and its first sources. */
export interface Conditions<Arg = unknown> {
  /** The argument. Of one that is an object, only the fields given are compared. */
  readonly arg?: Arg;
  /** The tag, or null for a node that has none. */
  readonly tag?: string | null;
  /** Allows any number of further sources, as in `rest: each(UPat.cvar("c"))`. */
  readonly rest?: Each;
}

type Unary<C> = () => UPat<C>;
type Binary<C> = <D = unknown>(other: Operand<UPat<D>>) => UPat<C & D>;
type Ternary<C> = <D = unknown, E = unknown>(second: Operand<UPat<D>>, third: Operand<UPat<E>>) => UPat<C & D & E>;

const listOf = <T>(items: OneOrMany<T> | undefined): readonly T[] | undefined =>
  // A cast, since `flat` cannot know that `T` is no array itself.
  items === undefined ? undefined : ([items].flat() as T[]);

/**
 * A pattern over nodes, built with the same methods. A number matches a constant of that value, with 0 distinct from
 * -0 in floats. Commutative operations match both ways, a name used twice matches equal nodes, and a dtype also
 * matches its vectors.
 */
export class UPat<C = unknown, Node = UOp> extends Arithmetic<UPat> {
  /** Only a type: what a match captures, and the node that it matches. */
  declare readonly types?: { readonly captures: C; readonly node: Node };

  private constructor(
    /** The operations that match; any, if undefined. Likewise for the types, the sources and a constant's value. */
    readonly ops: readonly Op[] | undefined,
    readonly dtypes: readonly DType[] | undefined,
    readonly src: readonly UPat[] | undefined,
    /** The names under which the node is captured. */
    readonly names: readonly string[],
    readonly value?: Scalar,
    readonly conditions: Conditions = {},
    /** For `UPat.any`. `variants` multiplies them out. */
    readonly alternatives?: readonly UPat[],
  ) {
    super();
  }

  /** Matches any node. */
  static var<Name extends string, Type extends Types = Types>(
    name: Name,
    dtype?: Type,
  ): UPat<Capture<Name, UOpLike<Type>>> {
    return new UPat(undefined, listOf<DType>(dtype), undefined, [name]);
  }

  /** Matches a constant, whose `value` the rule can read. That of `dtypes.index` is typed as a number. */
  static cvar<Name extends string, Type extends Types = Types>(
    name: Name,
    dtype?: Type,
  ): UPat<Capture<Name, ConstantOf<Type>>, UOp<"CONST">> {
    return new UPat(["CONST"], listOf<DType>(dtype), undefined, [name]);
  }

  /** Matches a constant of one value, for the places where a plain number cannot stand, as in `UPat.const(1).div(x)`. */
  static const(value: Scalar | boolean, dtype?: OneOrMany<DType>): UPat<unknown, UOp<"CONST">> {
    return new UPat(["CONST"], listOf(dtype), undefined, [], typeof value === "boolean" ? Number(value) : value);
  }

  /** Matches a node with one of the operations, and with these sources if they are given: no more, without `rest`. */
  static op<O extends Op, Name extends string = never, const Sources extends readonly Operand<UPat>[] = []>(
    op: OneOrMany<O>,
    options: { readonly name?: Name; readonly dtype?: OneOrMany<DType>; readonly src?: Sources } & Conditions<
      Partial<ArgOf<NoInfer<O>>>
    > = {},
  ): UPat<Capture<NoInfer<Name>, UOp<O>> & CapturesOfAll<NoInfer<Sources>>, UOp<O>> {
    const { name, dtype, src, ...conditions } = options;
    if (conditions.rest instanceof UPat) throw new TypeError("UPat.op: write rest: each(pattern)");
    return new UPat(listOf<Op>(op), listOf(dtype), src?.map(toPattern), listOf(name) ?? [], undefined, conditions);
  }

  /** Matches a vector that is made of these lanes. */
  static vector<const Lanes extends readonly Operand<UPat>[]>(lanes: Lanes): UPat<CapturesOfAll<Lanes>, UOp<"VECTOR">> {
    return new UPat(["VECTOR"], undefined, lanes.map(toPattern), []);
  }

  /** Matches what any of the patterns does, trying them in order. A rule can read the names that all of them capture. */
  static any<const Patterns extends readonly Operand<UPat>[]>(
    ...patterns: Patterns
  ): UPat<CapturesOfAny<Patterns[number]>> {
    if (patterns.length === 0) throw new TypeError("UPat.any: give at least one pattern");
    const all = patterns.map(toPattern);
    const ops = all.every(({ ops }) => ops) ? [...new Set(all.flatMap(({ ops }) => ops ?? []))] : undefined;
    return new UPat(ops, undefined, undefined, [], undefined, undefined, all);
  }

  /** Patterns with no `UPat.any` in them or their sources, which between them match what this one does. */
  variants(): readonly UPat[] {
    const { ops, dtypes, src, names, value, conditions, alternatives } = this;
    if (alternatives) {
      return alternatives.flatMap((each) => names.reduce((pattern, name) => pattern.named(name), each).variants());
    }
    if (!src?.some(hasAlternatives)) return [toPattern(this)];
    let lists: UPat[][] = [[]];
    for (const source of src) lists = lists.flatMap((list) => source.variants().map((variant) => [...list, variant]));
    return lists.map((list) => new UPat(ops, dtypes, list, names, value, conditions));
  }

  /** The same pattern, which also captures the node that it matches. */
  named<Name extends string>(name: Name): UPat<C & Capture<Name, Node>, Node> {
    return new UPat(
      this.ops,
      this.dtypes,
      this.src,
      [...this.names, name],
      this.value,
      this.conditions,
      this.alternatives,
    );
  }

  alu<const Others extends readonly Operand<UPat>[]>(op: AluOp, ...others: Others): UPat<C & CapturesOfAll<Others>> {
    return new UPat([op], undefined, [this, ...others].map(toPattern), []);
  }

  /** Matches a cast to one of the types, or to any. */
  cast(dtype?: OneOrMany<DType>): UPat<C> {
    return new UPat(["CAST"], listOf(dtype), [toPattern(this)], []);
  }

  /** Matches a bitcast to one of the types, or to any. */
  bitcast(dtype?: OneOrMany<DType>): UPat<C> {
    return new UPat(["BITCAST"], listOf(dtype), [toPattern(this)], []);
  }

  gt<D = unknown>(other: Operand<UPat<D>>): UPat<C & D> {
    return this.#of("LT", [other, this]);
  }

  ge<D = unknown>(other: Operand<UPat<D>>): UPat<C & D> {
    return this.#of("LE", [other, this]);
  }

  /** Here and in the views below, an argument that is left out matches any. */
  lane(position?: number): UPat<C, UOp<"LANE">> {
    return this.#of("LANE", [this], position);
  }

  reshape(shape?: Shape): UPat<C, UOp<"RESHAPE">> {
    return this.#of("RESHAPE", [this], given({ shape }));
  }

  permute(order?: readonly number[]): UPat<C, UOp<"PERMUTE">> {
    return this.#of("PERMUTE", [this], given({ order }));
  }

  expand(shape?: Shape): UPat<C, UOp<"EXPAND">> {
    return this.#of("EXPAND", [this], given({ shape }));
  }

  pad<D = unknown>(before?: Shape, after?: Shape, fill?: Operand<UPat<D>>): UPat<C & D, UOp<"PAD">> {
    return this.#of("PAD", [this, fill ?? new UPat(undefined, undefined, undefined, [])], given({ before, after }));
  }

  shrink(starts?: Shape, shape?: Shape): UPat<C, UOp<"SHRINK">> {
    return this.#of("SHRINK", [this], given({ starts, shape }));
  }

  flip(axes?: readonly number[]): UPat<C, UOp<"FLIP">> {
    return this.#of("FLIP", [this], given({ axes }));
  }

  window(windows?: readonly Window[]): UPat<C, UOp<"WINDOW">> {
    return this.#of("WINDOW", [this], given({ windows }));
  }

  reduce(reducer?: Reducer, axes?: readonly number[]): UPat<C, UOp<"REDUCE">> {
    return this.#of("REDUCE", [this], given({ reducer, axes }));
  }

  #of<Captures, Matched>(op: Op, src: readonly unknown[], arg?: unknown): UPat<Captures, Matched> {
    return new UPat([op], undefined, src.map(toPattern), [], undefined, arg === undefined ? {} : { arg });
  }

  // The inherited methods, typed so that captures add up.
  declare neg: Unary<C>;
  declare abs: Unary<C>;
  declare not: Unary<C>;
  declare sqrt: Unary<C>;
  declare exp: Unary<C>;
  declare log: Unary<C>;
  declare exp2: Unary<C>;
  declare log2: Unary<C>;
  declare log10: Unary<C>;
  declare log1p: Unary<C>;
  declare sin: Unary<C>;
  declare cos: Unary<C>;
  declare tanh: Unary<C>;
  declare erf: Unary<C>;
  declare floor: Unary<C>;
  declare trunc: Unary<C>;
  declare round: Unary<C>;
  declare add: Binary<C>;
  declare sub: Binary<C>;
  declare mul: Binary<C>;
  declare div: Binary<C>;
  declare pow: Binary<C>;
  declare idiv: Binary<C>;
  declare mod: Binary<C>;
  declare floorDiv: Binary<C>;
  declare floorMod: Binary<C>;
  declare maximum: Binary<C>;
  declare minimum: Binary<C>;
  declare and: Binary<C>;
  declare or: Binary<C>;
  declare xor: Binary<C>;
  declare shl: Binary<C>;
  declare shr: Binary<C>;
  declare lt: Binary<C>;
  declare le: Binary<C>;
  declare eq: Binary<C>;
  declare ne: Binary<C>;
  declare where: Ternary<C>;
  declare mulAdd: Ternary<C>;
}

/** The fields that are not undefined. */
const given = (fields: object): object =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));

const hasAlternatives = ({ alternatives, src }: UPat): boolean => !!(alternatives ?? src?.some(hasAlternatives));

/** An operand as a pattern. */
export function toPattern(operand: unknown): UPat {
  if (operand instanceof UPat) return operand;
  if (typeof operand === "number" || typeof operand === "bigint" || typeof operand === "boolean") {
    return UPat.const(operand);
  }
  throw new TypeError(`UPat: an operand must be a pattern or a number, but is ${String(operand)}`);
}
