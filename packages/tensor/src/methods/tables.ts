import type { Operand } from "../ops/promotion.js";
import type { Tensor } from "../tensor.js";

/** The methods of `Tensor` that are rows of the tables in `ops`. */
export interface TableMethods {
  /** `+this`: the same elements. */
  positive(): Tensor;
  /** `-this`. */
  neg(): Tensor;
  /** `|this|`. Its gradient at 0 is 0. */
  abs(): Tensor;
  /** `max(this, 0)`. Its gradient at 0 is 0. */
  relu(): Tensor;
  /** The greatest whole number that is not above each element. */
  floor(): Tensor;
  /** The least whole number that is not below each element. */
  ceil(): Tensor;
  /** The whole part, rounded towards zero. */
  trunc(): Tensor;
  /** 1, 0 or -1, by the sign of each element. NaN gives 0. */
  sign(): Tensor;
  /** The fractional part of a float, with its sign. */
  frac(): Tensor;
  /** The square root. */
  sqrt(): Tensor;
  /** `1 / sqrt(this)`. */
  rsqrt(): Tensor;
  /** `1 / this`. */
  reciprocal(): Tensor;
  /** `e` to the power of each element. */
  exp(): Tensor;
  /** 2 to the power of each element. */
  exp2(): Tensor;
  /** `exp(this) - 1`, which is accurate near 0. */
  expm1(): Tensor;
  /** The natural logarithm. */
  log(): Tensor;
  /** The logarithm to base 2. */
  log2(): Tensor;
  /** The logarithm to base 10. */
  log10(): Tensor;
  /** `log(1 + this)`, which is accurate near 0. */
  log1p(): Tensor;
  /** The sine of an angle in radians, of any size. */
  sin(): Tensor;
  /** The cosine of an angle in radians, of any size. */
  cos(): Tensor;
  /** The tangent of an angle in radians, of any size. */
  tan(): Tensor;
  /** `sin(πx) / (πx)`, which is 1 at 0. */
  sinc(): Tensor;
  /** The angle from -π/2 to π/2 that has this sine. */
  asin(): Tensor;
  /** The angle from 0 to π that has this cosine. */
  acos(): Tensor;
  /** The angle from -π/2 to π/2 that has this tangent. */
  atan(): Tensor;
  /** The hyperbolic sine. */
  sinh(): Tensor;
  /** The hyperbolic cosine. */
  cosh(): Tensor;
  /** The hyperbolic tangent. */
  tanh(): Tensor;
  /** The inverse of the hyperbolic sine. */
  asinh(): Tensor;
  /** The inverse of the hyperbolic cosine. */
  acosh(): Tensor;
  /** The inverse of the hyperbolic tangent. */
  atanh(): Tensor;
  /** The error function. */
  erf(): Tensor;
  /** `1 / (1 + exp(-this))`. */
  sigmoid(): Tensor;
  /** Degrees as radians. */
  deg2rad(): Tensor;
  /** Radians as degrees. */
  rad2deg(): Tensor;
  /** Whether the element is NaN. */
  isnan(): Tensor;
  /** Whether the element is an infinity. */
  isinf(): Tensor;
  /** Whether the element is neither NaN nor an infinity. */
  isfinite(): Tensor;
  /** Whether the element is zero. */
  logicalNot(): Tensor;
  /** An integer or a bool with every bit flipped. */
  bitwiseNot(): Tensor;
  /** The greater of each pair, or NaN if either is. A tie splits the gradient. */
  maximum(other: Operand): Tensor;
  /** The lesser of each pair, or NaN if either is. A tie splits the gradient. */
  minimum(other: Operand): Tensor;
  /** The quotient, rounded down. Integers keep their dtype. */
  floorDivide(other: Operand): Tensor;
  /** What `floorDivide` leaves, which has the sign of the divisor. */
  remainder(other: Operand): Tensor;
  /** What a truncated division leaves, which has the sign of the dividend. */
  fmod(other: Operand): Tensor;
  /** The angle from -π to π of the point whose y is `this` and whose x is `other`. */
  atan2(other: Operand): Tensor;
  /** The size of `this` with the sign of `other`. The sign of a zero counts. */
  copysign(other: Operand): Tensor;
  /** `this * 2 ** other`. */
  ldexp(other: Operand): Tensor;
  /** `this * log(other)`, which is 0 where `this` is, unless `other` is NaN. */
  xlogy(other: Operand): Tensor;
  /** `sqrt(this ** 2 + other ** 2)` of floats, with no overflow on the way. */
  hypot(other: Operand): Tensor;
  /** `log(exp(this) + exp(other))` of floats, with no overflow on the way. */
  logaddexp(other: Operand): Tensor;
  /** `log2(2 ** this + 2 ** other)` of floats, with no overflow on the way. */
  logaddexp2(other: Operand): Tensor;
  /** Whether `this == other`. NaN equals nothing. */
  eq(other: Operand): Tensor;
  /** Whether `this != other`. */
  ne(other: Operand): Tensor;
  /** Whether `this < other`. */
  lt(other: Operand): Tensor;
  /** Whether `this <= other`. */
  le(other: Operand): Tensor;
  /** Whether `this > other`. */
  gt(other: Operand): Tensor;
  /** Whether `this >= other`. */
  ge(other: Operand): Tensor;
  /** Whether both are nonzero. */
  logicalAnd(other: Operand): Tensor;
  /** Whether either is nonzero. */
  logicalOr(other: Operand): Tensor;
  /** Whether just one is nonzero. */
  logicalXor(other: Operand): Tensor;
  /** The bits that both integers or bools have. */
  bitwiseAnd(other: Operand): Tensor;
  /** The bits that either integer or bool has. */
  bitwiseOr(other: Operand): Tensor;
  /** The bits that just one integer or bool has. */
  bitwiseXor(other: Operand): Tensor;
  /** `this << other`. A count that is negative, or the width or more, gives 0. */
  bitwiseLeftShift(other: Operand): Tensor;
  /** `this >> other`, which keeps the sign. A count that is negative, or the width or more, shifts every bit out. */
  bitwiseRightShift(other: Operand): Tensor;
  /** `this + weight * (end - this)`, of floats. */
  lerp(end: Tensor, weight: Operand): Tensor;
}
