// Pointwise ops of one tensor.
import type { Tensor } from "../tensor.js";
import { assertKind } from "./arguments.js";
import { elementwise, type PartialDerivative, type Pointwise } from "./elementwise.js";
import { where } from "./logic.js";
import { alu, scalarLike, select } from "./nodes.js";
import { floatType, resultType } from "./promotion.js";

const inverse = (x: Tensor): Tensor => alu("DIV", scalarLike(x, 1), x);
const oneMinus = (x: Tensor): Tensor => x.neg().add(1);

type Row = readonly [value: Pointwise["value"], derivative: PartialDerivative];

// These keep an integer dtype.
const exactRows = {
  neg: [(x) => alu("NEG", x), (g) => g.neg()],
  abs: [(x) => alu("ABS", x), (g, [x]) => where(x.gt(0), g, where(x.lt(0), g.neg(), 0))],
  // A select is one instruction where MAX is several, and it lets NaN through too.
  relu: [(x) => select(alu("LT", x, 0), scalarLike(x, 0), x), (g, _, y) => where(y.le(0), 0, g)],
} satisfies Record<string, Row>;

// These make float32 of bool and the integers.
const floatRows = {
  sqrt: [(x) => alu("SQRT", x), (g, _, y) => g.div(y.mul(2))],
  rsqrt: [(x) => inverse(alu("SQRT", x)), (g, _, y) => g.mul(-0.5).mul(y.square().mul(y))],
  reciprocal: [inverse, (g, _, y) => g.neg().mul(y.square())],
  exp: [(x) => alu("EXP", x), (g, _, y) => g.mul(y)],
  log: [(x) => alu("LOG", x), (g, [x]) => g.div(x)],
  tanh: [(x) => alu("TANH", x), (g, _, y) => g.mul(oneMinus(y.square()))],
  erf: [(x) => alu("ERF", x), (g, [x]) => g.mul(exp(x.square().neg()).mul(2 / Math.sqrt(Math.PI)))],
  sigmoid: [(x) => inverse(alu("ADD", alu("EXP", alu("NEG", x)), 1)), (g, _, y) => g.mul(oneMinus(y)).mul(y)],
} satisfies Record<string, Row>;

function exactOp(name: keyof typeof exactRows, x: Tensor): Tensor {
  assertKind(name, "the input", x, "numeric");
  const [value, derivative]: Row = exactRows[name];
  return elementwise(name, { value, partials: [derivative], exact: true }, x.dtype, [x]);
}

function floatOp(name: keyof typeof floatRows, x: Tensor): Tensor {
  const [value, derivative]: Row = floatRows[name];
  return elementwise(name, { value, partials: [derivative] }, floatType(resultType(name, [x])), [x]);
}

/** `-x`. */
export const neg = (x: Tensor): Tensor => exactOp("neg", x);

/** `|x|`. Its gradient at 0 is 0. */
export const abs = (x: Tensor): Tensor => exactOp("abs", x);

/** `max(x, 0)`. Its gradient at 0 is 0. */
export const relu = (x: Tensor): Tensor => exactOp("relu", x);

const squaring: Pointwise = { value: (x) => alu("MUL", x, x), partials: [(g, [x]) => g.mul(x.mul(2))] };

/** `x * x`. */
export const square = (x: Tensor): Tensor => elementwise("square", squaring, resultType("square", [x, 2]), [x]);

/** The square root. */
export const sqrt = (x: Tensor): Tensor => floatOp("sqrt", x);

/** `1 / sqrt(x)`. */
export const rsqrt = (x: Tensor): Tensor => floatOp("rsqrt", x);

/** `1 / x`. */
export const reciprocal = (x: Tensor): Tensor => floatOp("reciprocal", x);

/** `e` to the power of `x`. */
export const exp = (x: Tensor): Tensor => floatOp("exp", x);

/** The natural logarithm. */
export const log = (x: Tensor): Tensor => floatOp("log", x);

/** The hyperbolic tangent. */
export const tanh = (x: Tensor): Tensor => floatOp("tanh", x);

/** The error function. */
export const erf = (x: Tensor): Tensor => floatOp("erf", x);

/** `1 / (1 + exp(-x))`. */
export const sigmoid = (x: Tensor): Tensor => floatOp("sigmoid", x);
