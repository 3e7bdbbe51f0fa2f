// The ops of the tables as functions, which a bundler drops unless they are used.
import type { TableMethods } from "../methods/tables.js";
import { Tensor } from "../tensor.js";
import type { Operand } from "./promotion.js";

/** A method made from a table checks its receiver as it does any operand, so that may be a scalar. */
function fromMethod(name: keyof TableMethods): (...operands: Operand[]) => Tensor {
  const op = (first: Operand, ...rest: Operand[]): Tensor => Reflect.apply(Tensor.prototype[name], first, rest);
  return Object.defineProperty(op, "name", { value: name });
}

/** `+x`: the same elements. */
export const positive: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("positive");

/** `-x`. */
export const neg: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("neg");

/** `|x|`. Its gradient at 0 is 0. */
export const abs: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("abs");

/** `max(x, 0)`. Its gradient at 0 is 0. */
export const relu: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("relu");

/** The greatest whole number that is not above each element. */
export const floor: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("floor");

/** The least whole number that is not below each element. */
export const ceil: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("ceil");

/** The whole part, rounded towards zero. */
export const trunc: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("trunc");

/** 1, 0 or -1, by the sign of each element. NaN gives 0. */
export const sign: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("sign");

/** The fractional part of a float, with its sign. */
export const frac: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("frac");

/** The square root. */
export const sqrt: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("sqrt");

/** `1 / sqrt(x)`. */
export const rsqrt: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("rsqrt");

/** `1 / x`. */
export const reciprocal: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("reciprocal");

/** `e` to the power of each element. */
export const exp: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("exp");

/** 2 to the power of each element. */
export const exp2: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("exp2");

/** `exp(x) - 1`, which is accurate near 0. */
export const expm1: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("expm1");

/** The natural logarithm. */
export const log: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("log");

/** The logarithm to base 2. */
export const log2: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("log2");

/** The logarithm to base 10. */
export const log10: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("log10");

/** `log(1 + x)`, which is accurate near 0. */
export const log1p: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("log1p");

/** The sine of an angle in radians, of any size. */
export const sin: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("sin");

/** The cosine of an angle in radians, of any size. */
export const cos: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("cos");

/** The tangent of an angle in radians, of any size. */
export const tan: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("tan");

/** `sin(πx) / (πx)`, which is 1 at 0. */
export const sinc: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("sinc");

/** The angle from -π/2 to π/2 that has this sine. */
export const asin: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("asin");

/** The angle from 0 to π that has this cosine. */
export const acos: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("acos");

/** The angle from -π/2 to π/2 that has this tangent. */
export const atan: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("atan");

/** The hyperbolic sine. */
export const sinh: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("sinh");

/** The hyperbolic cosine. */
export const cosh: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("cosh");

/** The hyperbolic tangent. */
export const tanh: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("tanh");

/** The inverse of the hyperbolic sine. */
export const asinh: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("asinh");

/** The inverse of the hyperbolic cosine. */
export const acosh: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("acosh");

/** The inverse of the hyperbolic tangent. */
export const atanh: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("atanh");

/** The error function. */
export const erf: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("erf");

/** `1 / (1 + exp(-x))`. */
export const sigmoid: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("sigmoid");

/** Degrees as radians. */
export const deg2rad: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("deg2rad");

/** Radians as degrees. */
export const rad2deg: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("rad2deg");

/** Whether the element is NaN. */
export const isnan: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("isnan");

/** Whether the element is an infinity. */
export const isinf: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("isinf");

/** Whether the element is neither NaN nor an infinity. */
export const isfinite: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("isfinite");

/** Whether the element is zero. */
export const logicalNot: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("logicalNot");

/** An integer or a bool with every bit flipped. */
export const bitwiseNot: (x: Tensor) => Tensor = /* @__PURE__ */ fromMethod("bitwiseNot");

/** The greater of each pair, or NaN if either is. A tie splits the gradient. */
export const maximum: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("maximum");

/** The lesser of each pair, or NaN if either is. A tie splits the gradient. */
export const minimum: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("minimum");

/** The quotient, rounded down. Integers keep their dtype. */
export const floorDivide: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("floorDivide");

/** What `floorDivide` leaves, which has the sign of the divisor. */
export const remainder: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("remainder");

/** What a truncated division leaves, which has the sign of the dividend. */
export const fmod: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("fmod");

/** The angle from -π to π of the point whose y is `a` and whose x is `b`. */
export const atan2: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("atan2");

/** The size of `a` with the sign of `b`. The sign of a zero counts. */
export const copysign: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("copysign");

/** `a * 2 ** b`. */
export const ldexp: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("ldexp");

/** `a * log(b)`, which is 0 where `a` is, unless `b` is NaN. */
export const xlogy: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("xlogy");

/** `sqrt(a ** 2 + b ** 2)` of floats, with no overflow on the way. */
export const hypot: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("hypot");

/** `log(exp(a) + exp(b))` of floats, with no overflow on the way. */
export const logaddexp: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("logaddexp");

/** `log2(2 ** a + 2 ** b)` of floats, with no overflow on the way. */
export const logaddexp2: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("logaddexp2");

/** Whether `a == b`. NaN equals nothing. */
export const eq: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("eq");

/** Whether `a != b`. */
export const ne: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("ne");

/** Whether `a < b`. */
export const lt: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("lt");

/** Whether `a <= b`. */
export const le: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("le");

/** Whether `a > b`. */
export const gt: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("gt");

/** Whether `a >= b`. */
export const ge: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("ge");

/** Whether both are nonzero. */
export const logicalAnd: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("logicalAnd");

/** Whether either is nonzero. */
export const logicalOr: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("logicalOr");

/** Whether just one is nonzero. */
export const logicalXor: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("logicalXor");

/** The bits that both integers or bools have. */
export const bitwiseAnd: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("bitwiseAnd");

/** The bits that either integer or bool has. */
export const bitwiseOr: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("bitwiseOr");

/** The bits that just one integer or bool has. */
export const bitwiseXor: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("bitwiseXor");

/** `a << b`. A count that is negative, or the width or more, gives 0. */
export const bitwiseLeftShift: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("bitwiseLeftShift");

/** `a >> b`, which keeps the sign. A count that is negative, or the width or more, shifts every bit out. */
export const bitwiseRightShift: (a: Operand, b: Operand) => Tensor = /* @__PURE__ */ fromMethod("bitwiseRightShift");

/** `start + weight * (end - start)`, of floats. */
export const lerp: (start: Tensor, end: Tensor, weight: Operand) => Tensor = /* @__PURE__ */ fromMethod("lerp");
