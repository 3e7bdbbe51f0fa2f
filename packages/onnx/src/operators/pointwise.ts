// Arithmetic, comparisons, logic and casts.

import { type DType, dtypes } from "@weft/dtype";
import { type Tensor, where } from "@weft/tensor";
import { Constant, HOST_LIMIT, hasType } from "../constant.js";
import { axisIn, type Call, type Implementation, type Table } from "../run/call.js";
import { isSingle } from "../shapes.js";
import { widestFloat } from "./precision.js";

const unary =
  (apply: (x: Tensor) => Tensor): Implementation =>
  (n) =>
    apply(n.input(0));

/** Before opset 7 the second operand lines up with the first at `axis`, and not at the end. */
function operands(n: Call): [Tensor, Tensor] {
  const [a, b] = [n.input(0), n.input(1)];
  if (!n.has("axis") || !n.flag("broadcast")) return [a, b];
  const trailing = a.shape.length - axisIn(n.number("axis"), a.shape.length) - b.shape.length;
  return [a, b.reshape([...b.size(), ...Array<number>(Math.max(trailing, 0)).fill(1)])];
}

const binary =
  (apply: (a: Tensor, b: Tensor, n: Call) => Tensor): Implementation =>
  (n) =>
    apply(...operands(n), n);

const variadic =
  (apply: (a: Tensor, b: Tensor) => Tensor): Implementation =>
  (n) =>
    n.inputs().reduce((a, b) => apply(a, b));

function power(base: Tensor, exponent: Tensor, n: Call): Tensor {
  if (base.dtype.kind === "float") {
    // A known exponent such as 2 or 0.5 becomes a product or a root.
    const known = isSingle(exponent) && exponent.shape.length <= base.shape.length ? n.known(1) : undefined;
    return known ? base.pow(known.numbers[0]) : base.pow(exponent.to(base.dtype));
  }
  if (exponent.dtype.kind !== "float") return base.pow(exponent.to(base.dtype));
  const wide = widestFloat(n.device);
  const result = base.to(wide).pow(exponent.to(wide));
  // A whole power is whole, and must not be truncated from just below.
  return where(exponent.eq(exponent.abs().floor()), result.round(), result).to(base.dtype);
}

function clip(n: Call): Tensor {
  const bound = (name: string, index: number): Tensor | number | null =>
    n.has(name) ? n.number(name) : (n.optional(index)?.reshape([]) ?? null);
  const [low, high] = [bound("min", 1), bound("max", 2)];
  return low === null && high === null ? n.input(0) : n.input(0).clamp(low, high);
}

function isInfinite(n: Call): Tensor {
  const x = n.input(0);
  const [above, below] = [n.flag("detect_positive", true), n.flag("detect_negative", true)];
  if (above !== below) return x.eq(above ? Infinity : -Infinity);
  return x.isinf().logicalAnd(above);
}

function cast(n: Call, dtype: DType): Tensor | Constant {
  const x = n.peek(0);
  if (x.dtype === dtype) return x;
  const result = n.input(0).to(dtype);
  // No kernel could compute it, but the host can if it follows from constants.
  return (!hasType(n.device, x.dtype) && Constant.behind(result, 4 * HOST_LIMIT)) || result;
}

function bitCast(n: Call): Tensor {
  const [x, dtype] = [n.input(0), n.dtype("to")];
  const bits = x.dtype === dtypes.bool ? x.to("uint8") : x;
  return dtype === dtypes.bool ? bits.bitcast("uint8").to(dtype) : bits.bitcast(dtype);
}

/** Operators that treat each element alone. */
export const pointwiseOperators: Table = {
  Abs: unary((x) => x.abs()),
  Acos: unary((x) => x.acos()),
  Acosh: unary((x) => x.acosh()),
  Asin: unary((x) => x.asin()),
  Asinh: unary((x) => x.asinh()),
  Atan: unary((x) => x.atan()),
  Atanh: unary((x) => x.atanh()),
  BitwiseNot: unary((x) => x.bitwiseNot()),
  Ceil: unary((x) => x.ceil()),
  Cos: unary((x) => x.cos()),
  Cosh: unary((x) => x.cosh()),
  Erf: unary((x) => x.erf().to(x.dtype)),
  Exp: unary((x) => x.exp()),
  Floor: unary((x) => x.floor()),
  IsNaN: unary((x) => x.isnan()),
  Log: unary((x) => x.log()),
  Neg: unary((x) => x.neg()),
  Not: unary((x) => x.logicalNot()),
  Reciprocal: unary((x) => x.reciprocal()),
  Round: unary((x) => x.round()),
  Sign: unary((x) => (x.dtype.kind === "float" ? where(x.isnan(), x, x.sign()) : x.sign())),
  Sin: unary((x) => x.sin()),
  Sinh: unary((x) => x.sinh()),
  Sqrt: unary((x) => x.sqrt()),
  Tan: unary((x) => x.tan()),

  Add: binary((a, b) => a.add(b)),
  Sub: binary((a, b) => a.sub(b)),
  Mul: binary((a, b) => a.mul(b)),
  Div: binary((a, b) => a.div(b, { roundingMode: a.dtype.kind === "float" ? null : "trunc" })),
  Mod: binary((a, b, n) => (n.flag("fmod") ? a.fmod(b) : a.remainder(b))),
  Pow: binary(power),
  And: binary((a, b) => a.logicalAnd(b)),
  Or: binary((a, b) => a.logicalOr(b)),
  Xor: binary((a, b) => a.logicalXor(b)),
  BitwiseAnd: binary((a, b) => a.bitwiseAnd(b)),
  BitwiseOr: binary((a, b) => a.bitwiseOr(b)),
  BitwiseXor: binary((a, b) => a.bitwiseXor(b)),
  BitShift: binary((a, b, n) =>
    n.choose("direction", undefined, { LEFT: true, RIGHT: false }) ? a.bitwiseLeftShift(b) : a.bitwiseRightShift(b),
  ),
  Equal: binary((a, b) => a.eq(b)),
  Greater: binary((a, b) => a.gt(b)),
  GreaterOrEqual: binary((a, b) => a.ge(b)),
  Less: binary((a, b) => a.lt(b)),
  LessOrEqual: binary((a, b) => a.le(b)),

  Max: variadic((a, b) => a.maximum(b)),
  Min: variadic((a, b) => a.minimum(b)),
  Sum: variadic((a, b) => a.add(b)),
  Mean: (n) =>
    n
      .inputs()
      .reduce((a, b) => a.add(b))
      .div(n.inputCount),

  Clip: clip,
  IsInf: isInfinite,
  Where: (n) => where(n.input(0), n.input(1), n.input(2)),
  BitCast: bitCast,
  Cast: (n) => cast(n, n.dtype("to")),
  CastLike: (n) => cast(n, n.peek(1).dtype),
};
