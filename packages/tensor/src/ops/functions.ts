// The ops of the tables as functions, which a bundler drops unless they are used.
import type { TableMethods } from "../methods/tables.js";
import { Tensor } from "../tensor.js";
import type { Operand } from "./promotion.js";

/** A method made from a table checks its receiver as it does any operand, so that may be a scalar. */
const call = (name: keyof TableMethods, first: Operand, ...rest: Operand[]): Tensor =>
  Reflect.apply(Tensor.prototype[name], first, rest);

/** `+x`: the same elements. */
export const positive = (x: Tensor): Tensor => call("positive", x);

/** `-x`. */
export const neg = (x: Tensor): Tensor => call("neg", x);

/** `|x|`. Its gradient at 0 is 0. */
export const abs = (x: Tensor): Tensor => call("abs", x);

/** `max(x, 0)`. Its gradient at 0 is 0. */
export const relu = (x: Tensor): Tensor => call("relu", x);

/** The greatest whole number that is not above each element. */
export const floor = (x: Tensor): Tensor => call("floor", x);

/** The least whole number that is not below each element. */
export const ceil = (x: Tensor): Tensor => call("ceil", x);

/** The whole part, rounded towards zero. */
export const trunc = (x: Tensor): Tensor => call("trunc", x);

/** 1, 0 or -1, by the sign of each element. NaN gives 0. */
export const sign = (x: Tensor): Tensor => call("sign", x);

/** The fractional part of a float, with its sign. */
export const frac = (x: Tensor): Tensor => call("frac", x);

/** The square root. */
export const sqrt = (x: Tensor): Tensor => call("sqrt", x);

/** `1 / sqrt(x)`. */
export const rsqrt = (x: Tensor): Tensor => call("rsqrt", x);

/** `1 / x`. */
export const reciprocal = (x: Tensor): Tensor => call("reciprocal", x);

/** `e` to the power of each element. */
export const exp = (x: Tensor): Tensor => call("exp", x);

/** 2 to the power of each element. */
export const exp2 = (x: Tensor): Tensor => call("exp2", x);

/** `exp(x) - 1`, which is accurate near 0. */
export const expm1 = (x: Tensor): Tensor => call("expm1", x);

/** The natural logarithm. */
export const log = (x: Tensor): Tensor => call("log", x);

/** The logarithm to base 2. */
export const log2 = (x: Tensor): Tensor => call("log2", x);

/** The logarithm to base 10. */
export const log10 = (x: Tensor): Tensor => call("log10", x);

/** `log(1 + x)`, which is accurate near 0. */
export const log1p = (x: Tensor): Tensor => call("log1p", x);

/** The sine of an angle in radians, of any size. */
export const sin = (x: Tensor): Tensor => call("sin", x);

/** The cosine of an angle in radians, of any size. */
export const cos = (x: Tensor): Tensor => call("cos", x);

/** The tangent of an angle in radians, of any size. */
export const tan = (x: Tensor): Tensor => call("tan", x);

/** `sin(πx) / (πx)`, which is 1 at 0. */
export const sinc = (x: Tensor): Tensor => call("sinc", x);

/** The angle from -π/2 to π/2 that has this sine. */
export const asin = (x: Tensor): Tensor => call("asin", x);

/** The angle from 0 to π that has this cosine. */
export const acos = (x: Tensor): Tensor => call("acos", x);

/** The angle from -π/2 to π/2 that has this tangent. */
export const atan = (x: Tensor): Tensor => call("atan", x);

/** The hyperbolic sine. */
export const sinh = (x: Tensor): Tensor => call("sinh", x);

/** The hyperbolic cosine. */
export const cosh = (x: Tensor): Tensor => call("cosh", x);

/** The hyperbolic tangent. */
export const tanh = (x: Tensor): Tensor => call("tanh", x);

/** The inverse of the hyperbolic sine. */
export const asinh = (x: Tensor): Tensor => call("asinh", x);

/** The inverse of the hyperbolic cosine. */
export const acosh = (x: Tensor): Tensor => call("acosh", x);

/** The inverse of the hyperbolic tangent. */
export const atanh = (x: Tensor): Tensor => call("atanh", x);

/** The error function. */
export const erf = (x: Tensor): Tensor => call("erf", x);

/** `1 / (1 + exp(-x))`. */
export const sigmoid = (x: Tensor): Tensor => call("sigmoid", x);

/** Degrees as radians. */
export const deg2rad = (x: Tensor): Tensor => call("deg2rad", x);

/** Radians as degrees. */
export const rad2deg = (x: Tensor): Tensor => call("rad2deg", x);

/** Whether the element is NaN. */
export const isnan = (x: Tensor): Tensor => call("isnan", x);

/** Whether the element is an infinity. */
export const isinf = (x: Tensor): Tensor => call("isinf", x);

/** Whether the element is neither NaN nor an infinity. */
export const isfinite = (x: Tensor): Tensor => call("isfinite", x);

/** Whether the element is zero. */
export const logicalNot = (x: Tensor): Tensor => call("logicalNot", x);

/** An integer or a bool with every bit flipped. */
export const bitwiseNot = (x: Tensor): Tensor => call("bitwiseNot", x);

/** The greater of each pair, or NaN if either is. A tie splits the gradient. */
export const maximum = (a: Operand, b: Operand): Tensor => call("maximum", a, b);

/** The lesser of each pair, or NaN if either is. A tie splits the gradient. */
export const minimum = (a: Operand, b: Operand): Tensor => call("minimum", a, b);

/** The quotient, rounded down. Integers keep their dtype. */
export const floorDivide = (a: Operand, b: Operand): Tensor => call("floorDivide", a, b);

/** What `floorDivide` leaves, which has the sign of the divisor. */
export const remainder = (a: Operand, b: Operand): Tensor => call("remainder", a, b);

/** What a truncated division leaves, which has the sign of the dividend. */
export const fmod = (a: Operand, b: Operand): Tensor => call("fmod", a, b);

/** The angle from -π to π of the point whose y is `a` and whose x is `b`. */
export const atan2 = (a: Operand, b: Operand): Tensor => call("atan2", a, b);

/** The size of `a` with the sign of `b`. The sign of a zero counts. */
export const copysign = (a: Operand, b: Operand): Tensor => call("copysign", a, b);

/** `a * 2 ** b`. */
export const ldexp = (a: Operand, b: Operand): Tensor => call("ldexp", a, b);

/** `a * log(b)`, which is 0 where `a` is, unless `b` is NaN. */
export const xlogy = (a: Operand, b: Operand): Tensor => call("xlogy", a, b);

/** `sqrt(a ** 2 + b ** 2)` of floats, with no overflow on the way. */
export const hypot = (a: Operand, b: Operand): Tensor => call("hypot", a, b);

/** `log(exp(a) + exp(b))` of floats, with no overflow on the way. */
export const logaddexp = (a: Operand, b: Operand): Tensor => call("logaddexp", a, b);

/** `log2(2 ** a + 2 ** b)` of floats, with no overflow on the way. */
export const logaddexp2 = (a: Operand, b: Operand): Tensor => call("logaddexp2", a, b);

/** Whether `a == b`. NaN equals nothing. */
export const eq = (a: Operand, b: Operand): Tensor => call("eq", a, b);

/** Whether `a != b`. */
export const ne = (a: Operand, b: Operand): Tensor => call("ne", a, b);

/** Whether `a < b`. */
export const lt = (a: Operand, b: Operand): Tensor => call("lt", a, b);

/** Whether `a <= b`. */
export const le = (a: Operand, b: Operand): Tensor => call("le", a, b);

/** Whether `a > b`. */
export const gt = (a: Operand, b: Operand): Tensor => call("gt", a, b);

/** Whether `a >= b`. */
export const ge = (a: Operand, b: Operand): Tensor => call("ge", a, b);

/** Whether both are nonzero. */
export const logicalAnd = (a: Operand, b: Operand): Tensor => call("logicalAnd", a, b);

/** Whether either is nonzero. */
export const logicalOr = (a: Operand, b: Operand): Tensor => call("logicalOr", a, b);

/** Whether just one is nonzero. */
export const logicalXor = (a: Operand, b: Operand): Tensor => call("logicalXor", a, b);

/** The bits that both integers or bools have. */
export const bitwiseAnd = (a: Operand, b: Operand): Tensor => call("bitwiseAnd", a, b);

/** The bits that either integer or bool has. */
export const bitwiseOr = (a: Operand, b: Operand): Tensor => call("bitwiseOr", a, b);

/** The bits that just one integer or bool has. */
export const bitwiseXor = (a: Operand, b: Operand): Tensor => call("bitwiseXor", a, b);

/** `a << b`. A count that is negative, or the width or more, gives 0. */
export const bitwiseLeftShift = (a: Operand, b: Operand): Tensor => call("bitwiseLeftShift", a, b);

/** `a >> b`, which keeps the sign. A count that is negative, or the width or more, shifts every bit out. */
export const bitwiseRightShift = (a: Operand, b: Operand): Tensor => call("bitwiseRightShift", a, b);

/** `start + weight * (end - start)`, of floats. */
export const lerp = (start: Tensor, end: Tensor, weight: Operand): Tensor => call("lerp", start, end, weight);
