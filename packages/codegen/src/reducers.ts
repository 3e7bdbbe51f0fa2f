// What each reducer starts from, and how two partial results combine.
import { type DType, limits } from "@weft/dtype";
import { type Reducer, UOp } from "@weft/uop";
import { accumulatorsOf } from "@weft/uop/internal";

/** One reducer of a fold, and where its accumulators lie among the fold's terms. */
export interface Group {
  readonly reducer: Reducer;
  readonly start: number;
  readonly end: number;
}

/** The reducers of a fold, each with its accumulators. */
export function groupsOf(reducers: readonly Reducer[]): Group[] {
  let end = 0;
  return reducers.map((reducer) => {
    const start = end;
    end += accumulatorsOf(reducer);
    return { reducer, start, end };
  });
}

function extreme(dtype: DType, which: "min" | "max"): UOp {
  return UOp.const(dtype, dtype.kind !== "float" ? limits(dtype)[which] : which === "min" ? -Infinity : Infinity);
}

/** The result of reducing nothing: a constant for each of the terms. */
export function identities(reducers: readonly Reducer[], terms: readonly { dtype: DType }[]): UOp[] {
  return groupsOf(reducers).flatMap(({ reducer, start, end }) => {
    const { dtype } = terms[start];
    if (reducer === "sum" || reducer === "prod") return [UOp.const(dtype, reducer === "sum" ? 0 : 1)];
    const worst = extreme(dtype, reducer === "max" || reducer === "argmax" ? "min" : "max");
    return end - start === 1 ? [worst] : [worst, extreme(terms[start + 1].dtype, "max")];
  });
}

function combineGroup(reducer: Reducer, [a, aPosition]: readonly UOp[], [b, bPosition]: readonly UOp[]): UOp[] {
  const isBool = a.dtype.kind === "bool";
  switch (reducer) {
    case "sum":
      return [isBool ? a.or(b) : a.add(b)];
    case "prod":
      return [isBool ? a.and(b) : a.mul(b)];
    case "max":
      return [isBool ? a.or(b) : a.maximum(b)];
    case "min":
      return [isBool ? a.and(b) : a.minimum(b)];
    case "argmax":
    case "argmin": {
      const isEarlier = bPosition.lt(aPosition);
      let wins = (reducer === "argmax" ? a.lt(b) : b.lt(a)).or(a.eq(b).and(isEarlier));
      if (a.dtype.kind === "float") wins = wins.or(b.ne(b).and(a.eq(a).or(isEarlier)));
      return [wins.where(b, a), wins.where(bPosition, aPosition)];
    }
  }
}

/** Two sets of partial results as one. */
export function combine(reducers: readonly Reducer[], a: readonly UOp[], b: readonly UOp[]): UOp[] {
  return groupsOf(reducers).flatMap(({ reducer, start, end }) =>
    combineGroup(reducer, a.slice(start, end), b.slice(start, end)),
  );
}

/** Many sets of partial results as one. They meet in a tree, so that few steps wait for each other. */
export function combineAll(reducers: readonly Reducer[], parts: readonly (readonly UOp[])[]): readonly UOp[] {
  if (parts.length === 1) return parts[0];
  const half = Math.ceil(parts.length / 2);
  return combine(reducers, combineAll(reducers, parts.slice(0, half)), combineAll(reducers, parts.slice(half)));
}
