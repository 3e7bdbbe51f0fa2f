// Pointwise ops of one tensor.
import { limits } from "@weft/dtype";
import type { Tensor } from "../tensor.js";
import { assertKind, assertNoExtra, readOptions, wholeNumber } from "./arguments.js";
import { elementwise, type Pointwise } from "./elementwise.js";
import { alu, scalarLike, select } from "./nodes.js";
import { elementFor, resultType } from "./promotion.js";
import { flat, same, type Table } from "./table.js";
import { where } from "./where.js";

function inverse(x: Tensor): Tensor {
  return alu("DIV", scalarLike(x, 1), x);
}

const oneMinus = (x: Tensor): Tensor => x.neg().add(1);
const oneMinusSquare = (x: Tensor): Tensor => oneMinus(x).mul(x.add(1));
const rootOfSquareLessOne = (x: Tensor): Tensor => x.sub(1).sqrt().mul(x.add(1).sqrt());
const whole = (op: "FLOOR" | "TRUNC" | "ROUND", x: Tensor): Tensor => (x.dtype.kind === "float" ? alu(op, x) : x);

/** `log1p(a + b)`, where `b` is so near to a large `a` that the sum may overflow. */
function log1pOfSum(a: Tensor, b: Tensor): Tensor {
  const isLarge = a.gt(1e18);
  const result = where(isLarge, a, a.add(b)).log1p();
  return where(isLarge, result.add(Math.LN2), result);
}

/** `asinh |x| = log1p(|x| + x^2 / (1 + sqrt(1 + x^2)))`, in which nothing cancels. */
function asinh(x: Tensor): Tensor {
  return log1pOfSum(x.abs(), x.square().div(x.square().add(1).sqrt().add(1))).copysign(x);
}

function cosh(x: Tensor): Tensor {
  // exp overflows a little before cosh does.
  const isLarge = x.abs().gt(20);
  const e = where(isLarge, x.abs().sub(1), x).exp();
  return where(isLarge, e.mul(Math.E / 2), e.add(inverse(e)).mul(0.5));
}

/** `exp(x) - 1 = tanh(x / 2) * (exp(x) + 1)`, in which nothing cancels. A denormal would not survive the halving. */
function expm1(x: Tensor): Tensor {
  return where(x.abs().lt(1e-20), x, x.mul(0.5).tanh().mul(x.exp().add(1)));
}

/** The ops of one tensor that have no options. */
// biome-ignore format: an op a line
export function unaryTables(): Table[] {
  const { LN2, LN10, PI } = Math;
  return [
    { arity: 1, takes: "integer or float", exact: true, rows: {
      positive: [same, same],
      neg: ["NEG", (g) => g.neg()],
      abs: ["ABS", (g, [x]) => where(x.gt(0), g, where(x.lt(0), g.neg(), 0))],
      // A select is one instruction where MAX is several, and it lets NaN through too.
      relu: [(x) => select(alu("LT", x, 0), scalarLike(x, 0), x), (g, _, y) => where(y.le(0), 0, g)],
      floor: [(x) => whole("FLOOR", x), flat],
      ceil: [(x) => x.neg().floor().neg(), flat],
      trunc: [(x) => whole("TRUNC", x), flat],
    } },
    { arity: 1, exact: true, rows: {
      sign: [(x) => where(x.lt(0), scalarLike(x, -1), x.gt(0).to(x.dtype)), flat],
    } },
    { arity: 1, takes: "float", rows: {
      frac: [(x) => x.sub(x.trunc()), same],
    } },
    { arity: 1, as: "float", rows: {
      sqrt: ["SQRT", (g, _, y) => g.div(y.mul(2))],
      rsqrt: [(x) => inverse(alu("SQRT", x)), (g, _, y) => g.mul(-0.5).mul(y.square().mul(y))],
      reciprocal: [inverse, (g, _, y) => g.neg().mul(y.square())],
      exp: ["EXP", (g, _, y) => g.mul(y)],
      exp2: ["EXP2", (g, _, y) => g.mul(y.mul(LN2))],
      expm1: [expm1, (g, [x]) => g.mul(x.exp())],
      log: ["LOG", (g, [x]) => g.div(x)],
      log2: ["LOG2", (g, [x]) => g.div(LN2).div(x)],
      log10: ["LOG10", (g, [x]) => g.div(LN10).div(x)],
      log1p: ["LOG1P", (g, [x]) => g.div(x.add(1))],
      sin: ["SIN", (g, [x]) => g.mul(x.cos())],
      cos: ["COS", (g, [x]) => g.neg().mul(x.sin())],
      tan: [(x) => x.sin().div(x.cos()), (g, _, y) => g.mul(y.square().add(1))],
      sinc: [(x) => where(x.eq(0), 1, x.mul(PI).sin().div(x.mul(PI))), (g, [x], y) => where(x.eq(0), 0, g.mul(x.mul(PI).cos().sub(y)).div(x))],
      asin: [(x) => x.atan2(oneMinusSquare(x).sqrt()), (g, [x]) => g.div(oneMinusSquare(x).sqrt())],
      acos: [(x) => oneMinusSquare(x).sqrt().atan2(x), (g, [x]) => g.neg().div(oneMinusSquare(x).sqrt())],
      atan: [(x) => x.atan2(1), (g, [x]) => g.div(x.square().add(1))],
      sinh: [(x) => x.tanh().mul(x.cosh()), (g, [x]) => g.mul(x.cosh())],
      cosh: [cosh, (g, [x]) => g.mul(x.sinh())],
      tanh: ["TANH", (g, _, y) => g.mul(oneMinus(y.square()))],
      asinh: [asinh, (g, [x]) => g.div(x.hypot(1))],
      acosh: [(x) => log1pOfSum(x.sub(1), rootOfSquareLessOne(x)), (g, [x]) => g.div(rootOfSquareLessOne(x))],
      atanh: [(x) => x.log1p().sub(x.neg().log1p()).mul(0.5), (g, [x]) => g.div(oneMinusSquare(x))],
      erf: ["ERF", (g, [x]) => g.mul(x.square().neg().exp().mul(2 / Math.sqrt(PI)))],
      sigmoid: [(x) => inverse(alu("ADD", alu("EXP", alu("NEG", x)), 1)), (g, _, y) => g.mul(oneMinus(y)).mul(y)],
      deg2rad: [(x) => x.mul(PI / 180), (g) => g.deg2rad()],
      rad2deg: [(x) => x.mul(180 / PI), (g) => g.rad2deg()],
    } },
  ];
}

const squaring: Pointwise = { value: (x) => alu("MUL", x, x), partials: [(g, [x]) => g.mul(x.mul(2))] };

/** `x * x`. */
export function square(x: Tensor): Tensor {
  assertNoExtra("square", arguments, 1);
  return elementwise("square", squaring, resultType("square", [x, 2]), [x]);
}

/** The options of `round`. */
export interface RoundOptions {
  /** How many decimal places of a float to keep. A negative count rounds to tens, hundreds and so on. */
  readonly decimals?: number;
}

/** The nearest whole number, and of two the even one. */
export function round(x: Tensor, options?: RoundOptions): Tensor {
  assertNoExtra("round", arguments, 2);
  assertKind("round", "the input", x, "numeric");
  const decimals = wholeNumber("round", "decimals", readOptions("round", options, ["decimals"]).decimals ?? 0);
  if (decimals !== 0) assertKind("round", "the input", x, "float");
  // A power of ten is exact, and its reciprocal is not.
  const [up, down] = [10 ** Math.max(decimals, 0), 10 ** Math.max(-decimals, 0)];
  const value = (given: Tensor): Tensor =>
    decimals === 0 ? whole("ROUND", given) : given.mul(up).div(down).round().mul(down).div(up);
  return elementwise("round", { value, partials: [flat] }, x.dtype, [x]);
}

/** The options of `nanToNum`: what takes the place of each value that is not finite. */
export interface NanToNumOptions {
  /** By default 0. */
  readonly nan?: number | null;
  /** By default the dtype's greatest finite value. */
  readonly posinf?: number | null;
  /** By default the dtype's least finite value. */
  readonly neginf?: number | null;
}

/** The elements with numbers in place of NaN and the infinities, which get no gradient. */
export function nanToNum(x: Tensor, options?: NanToNumOptions): Tensor {
  assertNoExtra("nanToNum", arguments, 2);
  const dtype = resultType("nanToNum", [x]);
  const { min, max } = limits(dtype);
  const { nan = 0, posinf = max, neginf = min } = readOptions("nanToNum", options, ["nan", "posinf", "neginf"]);
  const rule: Pointwise = {
    value: (given, none, high, low) =>
      where(given.isfinite(), given, where(given.isnan(), none, where(given.gt(0), high, low))),
    partials: [(g, [given]) => where(given.isfinite(), g, 0)],
    exact: true,
  };
  const numbers = [nan, posinf, neginf].map((number) => elementFor("nanToNum", dtype, number));
  return elementwise("nanToNum", rule, dtype, [x, ...numbers]);
}
