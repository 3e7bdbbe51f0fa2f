// Reading and checking what the caller has bound to each name.
import { convert, type DType, isInteger, type Scalar } from "@weft/dtype";
import { EvaluateError } from "../errors.js";

/**
 * Values by name: a scalar for each VARIABLE and each RANGE that no loop binds, and an array for each INPUT and
 * BUFFER. An array holds values, never the raw bits of 16-bit floats.
 */
export type Bindings = Readonly<Record<string, Scalar | boolean | ArrayLike<Scalar | boolean>>>;

/** What is bound to a name. */
export function lookUp(bindings: Bindings, name: string): Bindings[string] {
  const bound = Object.hasOwn(bindings, name) ? bindings[name] : undefined;
  if (bound === undefined || bound === null) throw new EvaluateError(`evaluate: no value is bound to "${name}"`);
  return bound;
}

/** A value that was bound to a name, rounded or wrapped to its type. */
export function boundValue(name: string, dtype: DType, value: unknown): Scalar {
  if (typeof value === "bigint" || typeof value === "boolean") return convert(dtype, value);
  if (typeof value === "number" && (Number.isInteger(value) || !isInteger(dtype))) return convert(dtype, value);
  throw new EvaluateError(`evaluate: "${name}" holds ${dtype}, but is given ${String(value)}`);
}

/** The first `count` values that are bound to a name. */
export function boundValues(bindings: Bindings, name: string, dtype: DType, count: number, isExact: boolean): Scalar[] {
  const bound = lookUp(bindings, name);
  const values = typeof bound === "object" ? bound : [bound];
  if (isExact ? values.length !== count : !(values.length >= count)) {
    throw new EvaluateError(`evaluate: "${name}" needs ${count} values, but is given ${values.length}`);
  }
  return Array.from({ length: count }, (_, i) => boundValue(name, dtype, values[i]));
}
