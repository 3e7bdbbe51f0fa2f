// The values of a type: their limits, and how any number becomes one of them.
import { type DType, dtypes, isBigInt } from "./dtype.js";
import { DTypeError, IndexOverflow } from "./errors.js";
import { roundToFloat16 } from "./half.js";

/** A value of a scalar type: a bigint for the 64-bit integers, and a number otherwise. A bool is 0 or 1. */
export type Scalar = number | bigint;

/** The least and the greatest finite value of a type. */
export interface Limits {
  readonly min: Scalar;
  readonly max: Scalar;
}

/** The least and the greatest finite value of a type, or of a vector's lanes. */
export function limits(type: DType): Limits {
  const symmetric = (max: number): Limits => ({ min: -max, max });
  switch (type.kind) {
    case "bool":
      return { min: 0, max: 1 };
    case "signed":
      if (isBigInt(type)) return { min: -(2n ** 63n), max: 2n ** 63n - 1n };
      return { min: -(2 ** (type.bits - 1)), max: 2 ** (type.bits - 1) - 1 };
    case "unsigned":
      return isBigInt(type) ? { min: 0n, max: 2n ** 64n - 1n } : { min: 0, max: 2 ** type.bits - 1 };
    case "index":
      return symmetric(Number.MAX_SAFE_INTEGER);
    case "float":
      if (type.bits === 64) return symmetric(Number.MAX_VALUE);
      if (type.bits === 32) return symmetric((2 - 2 ** -23) * 2 ** 127);
      return symmetric(type.element === dtypes.float16 ? 65504 : (2 - 2 ** -7) * 2 ** 127);
    default:
      throw new DTypeError(`limits: ${type} has no numeric values`);
  }
}

const float32 = /* @__PURE__ */ new Float32Array(1);
const float32Bits = /* @__PURE__ */ new Uint32Array(float32.buffer);

function roundToBfloat16(value: number): number {
  if (Number.isNaN(value)) return value;
  float32[0] = value;
  float32Bits[0] = (float32Bits[0] + 0x7fff + ((float32Bits[0] >>> 16) & 1)) & 0xffff0000;
  return float32[0];
}

function roundToFloat32(value: Scalar): number {
  if (typeof value === "number") return Math.fround(value);
  const magnitude = value < 0n ? -value : value;
  if (magnitude < 2n ** 53n) return Math.fround(Number(value));
  // Rounding to a double first could land on a tie, so the bits that a double drops are kept as one sticky bit.
  const dropped = (1n << BigInt(magnitude.toString(2).length - 53)) - 1n;
  const sticky = (magnitude & ~dropped) | (magnitude & dropped ? dropped + 1n : 0n);
  return Math.fround(Number(value < 0n ? -sticky : sticky));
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
