// Arithmetic on values of any number of lanes, in just the operations, types and vectors that a target has. A value is
// a list of scalars, and those that are the lanes of one vector are taken apart only if something needs them so.
import { type DType, dtypes, vectorOf } from "@weft/dtype";
import { type AluOp, execAlu, UOp } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { decomposeIndices } from "../decompose/index.js";
import { variable } from "../decompose/writer.js";
import { hasVectorForm } from "../expand/spread.js";
import type { Tracer } from "./tracer.js";

/** A scalar for each lane. A single one serves any number of lanes. */
export type Lanes = readonly UOp[];

/** 0, `step`, `2 * step` and so on, below `count`. */
export const startsOf = (count: number, step = 1): number[] => Array.from({ length: count / step }, (_, i) => i * step);

/** So many lanes from `start` on. */
export const slice = (lanes: Lanes, start: number, count: number): Lanes =>
  startsOf(count).map((i) => lanes[lanes.length > 1 ? start + i : 0]);

/** Whether all the lanes are one node. */
export const isUniform = (lanes: Lanes): boolean => lanes.every((lane) => lane === lanes[0]);

/** How many of so many lanes of a type the target takes at once. */
export const widthOf = ({ vectors }: Target, dtype: DType, count: number): number =>
  vectors?.dtypes.includes(dtype) && count % vectors.lanes === 0 ? vectors.lanes : 1;

/** The lanes as one scalar or vector. */
export function pack(lanes: Lanes): UOp {
  const [first] = lanes;
  const dtype = vectorOf(first.dtype, lanes.length);
  if (lanes.length === 1) return first;
  if (first.is("CONST") && isUniform(lanes)) return UOp.const(dtype, first.arg);
  const isWhole = lanes.every((lane, i) => lane.is("LANE") && lane.arg === i && lane.src[0] === first.src[0]);
  return isWhole ? first.src[0] : UOp.of("VECTOR", dtype, lanes);
}

/** The lanes of a scalar or a vector. */
export const unpack = (node: UOp): Lanes =>
  node.dtype.lanes === 1 ? [node] : startsOf(node.dtype.lanes).map((i) => node.lane(i));

/** Lanes that can be assigned. */
export class Mutable {
  readonly #names: readonly UOp<"VARIABLE">[];
  readonly #width: number;

  constructor(
    private readonly tracer: Tracer,
    initial: Lanes,
  ) {
    const width = widthOf(tracer.target, initial[0].dtype, initial.length);
    this.#width = width;
    this.#names = startsOf(initial.length, width).map((start) =>
      tracer.declare(tracer.place(pack(slice(initial, start, width))), true),
    );
  }

  /** What they hold now, which no later assignment changes. */
  read(): Lanes {
    this.tracer.assertVisible(this.#names[0]);
    return this.#names.flatMap((name) => unpack(this.tracer.declare(name)));
  }

  write(lanes: Lanes): void {
    this.tracer.assertVisible(this.#names[0]);
    for (const [i, { arg }] of this.#names.entries()) {
      this.tracer.emit({ kind: "assign", name: arg.name, value: pack(slice(lanes, i * this.#width, this.#width)) });
    }
  }
}

function scalar(op: AluOp, dtype: DType, src: Lanes): UOp {
  const [a, b] = src;
  const values = src.flatMap(({ value }) => value ?? []);
  if (values.length === src.length) return UOp.const(dtype, execAlu(op, dtype, values, a.dtype));
  if (op === "WHERE" && a.is("CONST")) return src[a.arg ? 1 : 2];
  if ((op === "CAST" || op === "BITCAST") && a.dtype === dtype) return a;
  const identity = dtype !== dtypes.int32 ? undefined : op === "ADD" ? 0 : op === "MUL" ? 1 : undefined;
  if (identity !== undefined && values[0] === identity) return a.is("CONST") ? b : a;
  return UOp.of(op, dtype, src);
}

/** An operation that the target has. */
function native({ vectors }: Target, op: AluOp, dtype: DType, operands: readonly Lanes[]): Lanes {
  const count = Math.max(...operands.map(({ length }) => length));
  const inLane = (lane: number): Lanes => operands.flatMap((operand) => slice(operand, lane, 1));
  const isVector =
    vectors &&
    count % vectors.lanes === 0 &&
    !operands.every((operand) => isUniform(operand) || operand.every((lane) => lane.op === "CONST")) &&
    hasVectorForm(vectors, UOp.of(op, dtype, inLane(0)));
  if (!isVector) return startsOf(count).map((lane) => scalar(op, dtype, inLane(lane)));
  return startsOf(count, vectors.lanes).flatMap((start) => {
    const src = operands.map((operand) => pack(slice(operand, start, vectors.lanes)));
    const type = vectorOf(dtype, vectors.lanes);
    const isSame = (op === "CAST" || op === "BITCAST") && src[0].dtype === type;
    return unpack(isSame ? src[0] : UOp.of(op, type, src));
  });
}

const formulas = /* @__PURE__ */ new WeakMap<Target, Map<string, UOp>>();

/** An operation as the target's own, on the variables named 0, 1 and 2. */
function formulaOf(tracer: Tracer, op: AluOp, result: DType, types: readonly DType[]): UOp {
  const known = formulas.get(tracer.target) ?? new Map<string, UOp>();
  const key = `${op} ${result} ${types}`;
  const operands = (): UOp[] => types.map((dtype, i) => variable(`${i}`, tracer.held(dtype)).bitcast(dtype));
  const formula = known.get(key) ?? decomposeIndices(UOp.of(op, result, operands()), tracer.target);
  formulas.set(tracer.target, known.set(key, formula));
  return formula;
}

/** Any operation on values of the given types, which are in the types that hold them. */
export function apply(
  tracer: Tracer,
  op: AluOp,
  result: DType,
  types: readonly DType[],
  operands: readonly Lanes[],
): Lanes {
  const count = Math.max(...operands.map(({ length }) => length));
  const known = new Map<UOp, Lanes>();
  const branches = new Map<UOp, Lanes[]>();

  // The only folds in a formula have one turn or none: they are the rare, slow paths of SIN and COS.
  function branch({ src: [range, ...terms] }: UOp): Lanes[] {
    const isNeeded = lanesOf(range.src[0].src[0]).reduce((any, lane) => scalar("OR", dtypes.bool, [any, lane]));
    const results = terms.map(({ dtype }) => new Mutable(tracer, slice([UOp.const(dtype, 0)], 0, count)));
    tracer.for(scalar("CAST", dtypes.int32, [isNeeded]), (turn) => {
      known.set(range, [turn]);
      for (const [i, term] of terms.entries()) results[i].write(lanesOf(term));
    });
    return results.map((each) => each.read());
  }

  function compute(node: UOp): Lanes {
    if (node.is("VARIABLE")) return operands[Number(node.arg.name)];
    if (node.is("CONST")) return [UOp.const(node.dtype, node.arg)];
    if (isAlu(node.op)) return native(tracer.target, node.op, node.dtype, node.src.map(lanesOf));
    const results = branches.get(node.src[0]) ?? branch(node.src[0]);
    branches.set(node.src[0], results);
    return results[Number(node.arg)];
  }

  function lanesOf(node: UOp): Lanes {
    const lanes = known.get(node) ?? compute(node);
    known.set(node, lanes);
    return lanes;
  }

  return slice(lanesOf(formulaOf(tracer, op, result, types)), 0, count);
}
