// A fold in progress, by its combiner's own graphs. Floats are combined in double precision, and round once, at the end.
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { type AluFunction, aluFunction } from "../alu.js";
import { combinerOf, operandsOf, stepsOf } from "../combiner.js";
import { type Combiner, isAlu, isComparison, type Reducer } from "../ops.js";
import type { UOp } from "../uop.js";

type Combine = (a: readonly Scalar[], b: readonly Scalar[]) => Scalar[];

const wide = (dtype: DType): DType => (dtype.kind === "float" ? dtypes.float64 : dtype);

/** Runs a combiner's graphs on an array that holds both operands, and then the value of each node. */
function interpret(own: Combiner): Combine {
  const operands = operandsOf(own.start).flat();
  const values: Scalar[] = operands.map(() => 0);
  const places = new Map<UOp, number>();
  const placeOf = (node: UOp): number => places.get(node) ?? 0;
  const steps: { readonly apply: AluFunction; readonly from: number[]; readonly to: number }[] = [];
  for (const node of stepsOf(own)) {
    const { op, dtype, src, value = 0 } = node;
    places.set(node, op === "INPUT" ? operands.findIndex((each) => each.equals(node)) : values.push(value) - 1);
    if (!isAlu(op)) continue;
    const converts = op === "CAST" || op === "BITCAST";
    const type = converts ? dtype : wide(isComparison(op) ? src[0].dtype : dtype);
    steps.push({ apply: aluFunction(op, type, src[0].dtype), from: src.map(placeOf), to: placeOf(node) });
  }
  const results = own.combine.map(placeOf);
  return (a, b) => {
    for (let i = 0; i < a.length; i++) {
      values[i] = a[i];
      values[a.length + i] = b[i];
    }
    for (const { apply, from, to } of steps) values[to] = apply(values[from[0]], values[from[1]], values[from[2]]);
    return results.map((place) => values[place]);
  };
}

const interpreted = /* @__PURE__ */ new WeakMap<Combiner, Combine>();

/** The partial results of one fold. */
export class Accumulator {
  private readonly start: readonly UOp[];
  private readonly combine: Combine;
  private totals: readonly Scalar[];

  /** `dtype` is that of the values which a named reducer takes. */
  constructor(reducer: Reducer | Combiner, dtype: DType) {
    const own = combinerOf(reducer, dtype);
    this.start = own.start;
    this.combine = interpreted.get(own) ?? interpret(own);
    interpreted.set(own, this.combine);
    this.totals = own.start.map(({ value = 0 }) => value);
  }

  /** The results so far. */
  get results(): Scalar[] {
    return this.totals.map((total, i) => convert(this.start[i].dtype, total));
  }

  /** Takes in one more term for each result. */
  add(terms: readonly Scalar[]): void {
    this.totals = this.combine(this.totals, terms);
  }
}
