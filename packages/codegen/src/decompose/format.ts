// What the formulas of the transcendentals know of a float type, and the steps that they share.
import { type DType, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import { type Coefficients, coefficientsOf } from "./coefficients.js";

/** What the formulas need to know of a float type. */
export interface Format {
  /** The signed type of the same width. */
  readonly integer: DType;
  readonly fractionBits: number;
  /** Half of the significant bits, rounded up. */
  readonly halfBits: number;
  readonly bias: number;
  readonly coefficients: Coefficients;
  /** ln 2 in two parts, of which the first is so short that its product with an exponent is exact. */
  readonly ln2: readonly [number, number];
  /** Where each function has reached its limit. The low end of exp is far past it, as denormal results are slow. */
  readonly ends: { readonly exp: readonly [number, number]; readonly tanh: number; readonly erf: number };
}

/** The format of a value of float32 or float64. */
export const formatOf = ({ dtype: { bits } }: UOp): Format =>
  bits === 32
    ? {
        integer: dtypes.int32,
        fractionBits: 23,
        halfBits: 12,
        bias: 127,
        coefficients: coefficientsOf(bits),
        ln2: [45426 / 2 ** 16, 1.428606820309417e-6],
        ends: { exp: [-170, 89], tanh: 10, erf: 4.5 },
      }
    : {
        integer: dtypes.int64,
        fractionBits: 52,
        halfBits: 27,
        bias: 1023,
        coefficients: coefficientsOf(bits),
        ln2: [2977044471 / 2 ** 32, 1.9082149292705877e-10],
        ends: { exp: [-1400, 710], tanh: 20, erf: 6.2 },
      };

/** The polynomial at `x`, by Horner's rule. */
export function polynomial(x: UOp, coefficients: readonly number[]): UOp {
  const constants = coefficients.map((value): UOp => UOp.const(x.dtype, value));
  return constants.reduceRight((higher, constant) => higher.mul(x).add(constant));
}

/** The bits of a float, as a signed integer. */
export const bitsOf = (x: UOp): UOp => x.bitcast(formatOf(x).integer);

/** The leading half of a float's bits: two such multiply without rounding. No compiler can cancel a mask. */
export const highHalf = (x: UOp): UOp =>
  bitsOf(x)
    .and(-(2 ** formatOf(x).halfBits))
    .bitcast(x.dtype);

/** The first bits of a constant of about 1, which are few enough to multiply the `highHalf` of `x` without rounding. */
export function leading(value: number, x: UOp): number {
  const scale = 2 ** (formatOf(x).halfBits - 2);
  return Math.floor(value * scale) / scale;
}

/** `x`, negated where the integer is negative. */
export const withSignFlipped = (x: UOp, sign: UOp): UOp =>
  bitsOf(x)
    .xor(sign.and(-(2 ** (x.dtype.bits - 1))))
    .bitcast(x.dtype);
