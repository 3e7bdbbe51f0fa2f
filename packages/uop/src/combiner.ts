// How a fold starts and how its partial results combine, as graphs. The named reducers are six such values.
import { type DType, DTypeError, dtypes, vectorOf } from "@weft/dtype";
import { widestLimits } from "./limits.js";
import { type Combiner, isAlu, type Op, type Reducer } from "./ops.js";
import { postorder } from "./traverse.js";
import { UOp } from "./uop.js";

/** The INPUT nodes that stand for the two partial results in a combiner's graphs: `a0`, `a1`, ... and `b0`, `b1`, ... */
export function operandsOf(start: readonly UOp[]): [a: UOp[], b: UOp[]] {
  const side = (stem: string): UOp[] => start.map(({ dtype }, i) => UOp.input(`${stem}${i}`, [], dtype));
  return [side("a"), side("b")];
}

/** Which of a combiner's operands an INPUT of its graphs is. */
export const operandAt = <T>({ arg: { name } }: UOp<"INPUT">, a: readonly T[], b: readonly T[]): T =>
  (name[0] === "a" ? a : b)[Number(name.slice(1))];

/** The nodes of a combiner's `combine`, each after its sources. */
export const stepsOf = ({ combine }: Combiner): UOp[] => postorder(combine, ({ src }) => src);

/** Why a combiner is malformed, if it is. */
export function faultOfCombiner(own: Combiner): string | undefined {
  const { start, combine } = own;
  if (start.length === 0 || !start.every(({ op, dtype }) => op === "CONST" && dtype.lanes === 1)) {
    return "its start must be one or more scalar constants";
  }
  const [wanted, given] = [start, combine].map((nodes) => nodes.map(({ dtype }) => dtype).join(", "));
  if (wanted !== given) return `it starts from (${wanted}), but combines to (${given})`;
  const operands = operandsOf(start).flat();
  for (const node of stepsOf(own)) {
    const { op, dtype } = node;
    // SIN and COS may be lowered to a fold of their own.
    const isAllowed = isAlu(op) ? op !== "SIN" && op !== "COS" : op === "CONST" || operands.some((x) => x.equals(node));
    if (!isAllowed) return `it may use its operands, constants, and any arithmetic but SIN and COS, and not ${node}`;
    if (dtype.lanes > 1) return `it must be written for scalars, and not for ${dtype}`;
    if (dtype.kind === "float" && dtype.bits < 32) return `it must work in float32 or float64, and not in ${dtype}`;
  }
  return undefined;
}

type Combine = (a: readonly UOp[], b: readonly UOp[]) => readonly UOp[];

const traced = (name: string, start: readonly UOp[], combine: Combine): Combiner => ({
  name,
  start,
  combine: combine(...operandsOf(start)),
});

/**
 * A way to fold, with an accumulator for each constant of `start`. `combine` makes two partial results one. It must be
 * associative and commutative up to rounding, and leave a result as it is when the other is `start`.
 */
export function combiner(name: string, start: readonly UOp[], combine: Combine): Combiner {
  if (!/^[a-z]\w*$/i.test(name)) throw new TypeError(`combiner: the name "${name}" must be a plain identifier`);
  const made = traced(name, start, combine);
  const fault = faultOfCombiner(made);
  if (fault) throw new DTypeError(`combiner: ${name}: ${fault}`);
  return made;
}

const extreme = (dtype: DType, which: "min" | "max"): UOp => UOp.const(dtype, widestLimits(dtype)[which]);

/** Keeps the value that `beats` the other, with its position. NaN wins, and then the first position. */
const withPosition =
  (beats: (b: UOp, a: UOp) => UOp): Combine =>
  ([a, aPosition], [b, bPosition]) => {
    const isEarlier = bPosition.lt(aPosition);
    let wins = beats(b, a).or(a.eq(b).and(isEarlier));
    if (a.dtype.kind === "float") wins = wins.or(b.ne(b).and(a.eq(a).or(isEarlier)));
    return [wins.where(b, a), wins.where(bPosition, aPosition)];
  };

function define(name: Reducer, dtype: DType): Combiner {
  const isBool = dtype.kind === "bool";
  const nowhere = extreme(dtypes.int32, "max");
  const definitions: Record<Reducer, [start: UOp[], Combine]> = {
    sum: [[UOp.const(dtype, 0)], ([a], [b]) => [isBool ? a.or(b) : a.add(b)]],
    prod: [[UOp.const(dtype, 1)], ([a], [b]) => [isBool ? a.and(b) : a.mul(b)]],
    max: [[extreme(dtype, "min")], ([a], [b]) => [isBool ? a.or(b) : a.maximum(b)]],
    min: [[extreme(dtype, "max")], ([a], [b]) => [isBool ? a.and(b) : a.minimum(b)]],
    argmax: [[extreme(dtype, "min"), nowhere], withPosition((b, a) => a.lt(b))],
    argmin: [[extreme(dtype, "max"), nowhere], withPosition((b, a) => b.lt(a))],
  };
  return traced(name, ...definitions[name]);
}

const named = /* @__PURE__ */ new Map<string, Combiner>();

/** The combiner that a reducer's name stands for on values of a type. A combiner stands for itself. */
export function combinerOf(reducer: Reducer | Combiner, { element }: DType): Combiner {
  if (typeof reducer !== "string") return reducer;
  const key = `${reducer} ${element}`;
  const known = named.get(key) ?? define(reducer, element);
  named.set(key, known);
  return known;
}

/** One of a fold's reducers, and where its accumulators lie among the fold's terms. */
export interface Reduction {
  readonly reducer: Reducer | Combiner;
  readonly combiner: Combiner;
  readonly from: number;
  readonly to: number;
}

/** The reducers of a fold, each with its share of the terms. */
export function reductionsOf(reducers: readonly (Reducer | Combiner)[], terms: readonly UOp[]): Reduction[] {
  let to = 0;
  return reducers.map((reducer) => {
    const from = to;
    const own = combinerOf(reducer, terms[from]?.dtype ?? dtypes.int32);
    to += own.start.length;
    return { reducer, combiner: own, from, to };
  });
}

/** The result of folding nothing: a constant like each of the terms, which may be vectors. */
export const identities = (reducers: readonly (Reducer | Combiner)[], terms: readonly UOp[]): UOp[] =>
  reductionsOf(reducers, terms).flatMap(({ combiner: { start }, from }) =>
    start.map(({ dtype, value = 0 }) => UOp.const(vectorOf(dtype, terms[from].dtype.lanes), value)),
  );

/** Two sets of partial results as one. They may be scalars, vectors or tensors. */
export function combine(reducers: readonly (Reducer | Combiner)[], a: readonly UOp[], b: readonly UOp[]): UOp[] {
  return reductionsOf(reducers, a).flatMap(({ combiner: own, from, to }) => {
    const { lanes } = a[from].dtype;
    const operands = [a.slice(from, to), b.slice(from, to)] as const;
    const copies = new Map<UOp, UOp>();
    const copyOf = (node: UOp): UOp => copies.get(node) ?? node;
    for (const node of stepsOf(own)) {
      if (node.is("INPUT")) copies.set(node, operandAt(node, ...operands));
      else copies.set(node, UOp.of<Op>(node.op, vectorOf(node.dtype, lanes), node.src.map(copyOf), node.arg));
    }
    return own.combine.map(copyOf);
  });
}

/** Many sets of partial results as one. They meet in a tree, so that few steps wait for each other. */
export function combineAll(
  reducers: readonly (Reducer | Combiner)[],
  parts: readonly (readonly UOp[])[],
): readonly UOp[] {
  if (parts.length === 1) return parts[0];
  const half = Math.ceil(parts.length / 2);
  return combine(reducers, combineAll(reducers, parts.slice(0, half)), combineAll(reducers, parts.slice(half)));
}
