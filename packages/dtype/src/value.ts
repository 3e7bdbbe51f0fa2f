// The values of a type: their limits, and how any number becomes one of them.
import { type DType, dtypes, isBigInt } from "./dtype.js";
import { DTypeError, IndexOverflow } from "./errors.js";
import { roundToBfloat16, roundToFloat16 } from "./half.js";

/** A value of a scalar type: a bigint for the 64-bit integers, and a number otherwise. A bool is 0 or 1. */
export type Scalar = number | bigint;

/** The least and the greatest finite value of a type. */
export interface Limits {
  readonly min: Scalar;
  readonly max: Scalar;
}

const symmetric = (max: number): Limits => ({ min: -max, max });

/** The least and the greatest finite value of a type, or of a vector's lanes. */
export function limits(type: DType): Limits {
  const { kind, bits, element } = type;
  if (kind === "void" || kind === "pointer") throw new DTypeError(`limits: ${type} has no numeric values`);
  if (kind === "index") return symmetric(Number.MAX_SAFE_INTEGER);
  if (kind === "float") {
    if (bits === 64) return symmetric(Number.MAX_VALUE);
    return symmetric(element === dtypes.float16 ? 65504 : (2 - 2 ** (bits === 32 ? -23 : -7)) * 2 ** 127);
  }
  const min = convert(type, kind === "signed" ? -(2 ** (bits - 1)) : 0);
  // The greatest value has just the bits that the least lacks.
  return { min, max: convert(type, ~min) };
}

function roundToFloat32(value: Scalar): number {
  if (typeof value === "number" || Number.isSafeInteger(Number(value))) return Math.fround(Number(value));
  // Rounding to a double first could land on a tie, so the bits that a double drops are kept as one sticky bit.
  const dropped = BigInt(value.toString(2).length - 53);
  const kept = value >> dropped;
  return Math.fround(Number((kept << dropped === value ? kept : kept | 1n) << dropped));
}

/**
 * The value of a type that stands for a number. Floats round to nearest, the 16-bit ones by way of float32 as in
 * PyTorch. Integers truncate and wrap, with 0 for NaN and the infinities. An `index` past 2^53 throws.
 */
export function convert(type: DType, value: Scalar | boolean): Scalar {
  const given = typeof value === "boolean" ? Number(value) : value;
  switch (type.kind) {
    case "bool":
      return Number(given) === 0 ? 0 : 1;
    case "float":
      if (type.bits === 64) return Number(given);
      if (type.bits === 32) return roundToFloat32(given);
      return (type.element === dtypes.float16 ? roundToFloat16 : roundToBfloat16)(roundToFloat32(given));
    case "index": {
      const whole = Math.trunc(Number(given)) + 0;
      if (!Number.isSafeInteger(whole)) throw new IndexOverflow(`an index must be within ±2^53, but is ${given}`);
      return whole;
    }
    case "signed":
    case "unsigned": {
      if (isBigInt(type)) {
        const whole = typeof given === "bigint" ? given : Number.isFinite(given) ? BigInt(Math.trunc(given)) : 0n;
        return type.kind === "signed" ? BigInt.asIntN(64, whole) : BigInt.asUintN(64, whole);
      }
      const spare = 32 - type.bits;
      const shifted = (typeof given === "bigint" ? Number(BigInt.asIntN(32, given)) : given) << spare;
      return type.kind === "signed" ? shifted >> spare : shifted >>> spare;
    }
    default:
      throw new DTypeError(`convert: ${type} has no numeric values`);
  }
}
