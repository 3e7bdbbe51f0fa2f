// The limits of a variable.
import { convert, type DType, DTypeError, dtypes, type Limits, limits, type Scalar } from "@weft/dtype";
import type { UOp } from "./uop.js";

/** The limits of a variable that may have any value of its type. */
export const widestLimits = (dtype: DType): Limits =>
  dtype.kind === "float" ? { min: -Infinity, max: Infinity } : limits(dtype);

/** Whether a node is one `index` that stays the same throughout a launch, as a symbolic limit must be. */
export const isSteadyIndex = ({ dtype, shape, ranges }: UOp): boolean =>
  dtype === dtypes.index && shape.length === 0 && ranges.length === 0;

/** A limit as a number, unless it is symbolic. An infinite one is the type's own. */
export function resolveLimit(name: string, limit: Scalar | UOp, dtype: DType): Scalar | UOp {
  if (limit === -Infinity) return widestLimits(dtype).min;
  if (limit === Infinity) return widestLimits(dtype).max;
  if (typeof limit !== "object") return limit;
  if (dtype === dtypes.index && isSteadyIndex(limit)) return limit.value ?? limit;
  throw new DTypeError(`variable: ${limit} cannot limit ${name}; both must be index scalars, and use no range`);
}

/** The limits as values of a type. Floats round, and any other type must hold them as they are. */
export function exactLimits(name: string, { min, max }: Limits, dtype: DType): Limits {
  const [low, high] = [convert(dtype, min), convert(dtype, max)];
  const changed = dtype.kind !== "float" && !(low <= min && low >= min && high <= max && high >= max);
  if (changed || !(low <= high)) throw new RangeError(`variable: ${name} cannot be ${dtype} from ${min} to ${max}`);
  return { min: low, max: high };
}
