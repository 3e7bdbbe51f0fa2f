// The values of a type in order, as consecutive whole numbers.
import { convert, type DType, type Scalar } from "@weft/dtype";
import { execAlu } from "@weft/uop";
import { bitsTypeOf } from "./generate/values.js";

/** An integer itself, or how many floats lie from 0 to this one, with its sign. */
export function ordinal(dtype: DType, value: Scalar): bigint {
  if (dtype.kind !== "float") return BigInt(value);
  const bits = BigInt(execAlu("BITCAST", bitsTypeOf(dtype), [Math.abs(Number(value))], dtype));
  return value < 0 ? -bits : bits;
}

/** The value with an ordinal. */
export function fromOrdinal(dtype: DType, position: bigint): Scalar {
  if (dtype.kind !== "float") return convert(dtype, position);
  const size = Number(execAlu("BITCAST", dtype, [position < 0n ? -position : position], bitsTypeOf(dtype)));
  return position < 0n ? -size : size;
}
