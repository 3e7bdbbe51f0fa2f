// Pointwise ops of one tensor.
import { limits } from "@weft/dtype";
import type { Tensor } from "../tensor.js";
import { assertKind, assertNoExtra, readOptions, wholeNumber } from "./arguments.js";
import { flat, type Promotion, same, unary } from "./define.js";
import { elementwise, type Pointwise } from "./elementwise.js";
import { alu, scalarLike, select } from "./nodes.js";
import { elementFor, resultType } from "./promotion.js";
import { where } from "./where.js";

const { LN2, LN10, PI } = Math;

const EXACT_NUMBERS: Promotion = { takes: "integer or float", exact: true };
const EXACT: Promotion = { exact: true };
const FLOATS: Promotion = { takes: "float" };
const AS_FLOAT: Promotion = { as: "float" };

function inverse(x: Tensor): Tensor {
  return alu("DIV", scalarLike(x, 1), x);
}

const oneMinus = (x: Tensor): Tensor => x.neg().add(1);
const oneMinusSquare = (x: Tensor): Tensor => oneMinus(x).mul(x.add(1));
const rootOfSquareLessOne = (x: Tensor): Tensor => x.sub(1).sqrt().mul(x.add(1).sqrt());
const whole = (op: "FLOOR" | "TRUNC" | "ROUND", x: Tensor): Tensor => (x.dtype.kind === "float" ? alu(op, x) : x);

// A select is one instruction where MAX is several, and it lets NaN through too.
const reluValue = (x: Tensor): Tensor => select(alu("LT", x, 0), scalarLike(x, 0), x);

/** `log1p(a + b)`, where `b` is so near to a large `a` that the sum may overflow. */
function log1pOfSum(a: Tensor, b: Tensor): Tensor {
  const isLarge = a.gt(1e18);
  const result = where(isLarge, a, a.add(b)).log1p();
  return where(isLarge, result.add(Math.LN2), result);
}

/** `asinh |x| = log1p(|x| + x^2 / (1 + sqrt(1 + x^2)))`, in which nothing cancels. */
function asinhValue(x: Tensor): Tensor {
  return log1pOfSum(x.abs(), x.square().div(x.square().add(1).sqrt().add(1))).copysign(x);
}

function coshValue(x: Tensor): Tensor {
  // exp overflows a little before cosh does.
  const isLarge = x.abs().gt(20);
  const e = where(isLarge, x.abs().sub(1), x).exp();
  return where(isLarge, e.mul(Math.E / 2), e.add(inverse(e)).mul(0.5));
}

/** `exp(x) - 1 = tanh(x / 2) * (exp(x) + 1)`, in which nothing cancels. A denormal would not survive the halving. */
function expm1Value(x: Tensor): Tensor {
  return where(x.abs().lt(1e-20), x, x.mul(0.5).tanh().mul(x.exp().add(1)));
}

/** `+x`: the same elements. */
export const positive = unary("positive", EXACT_NUMBERS, same, same);

/** `-x`. */
export const neg = unary("neg", EXACT_NUMBERS, "NEG", (g) => g.neg());

/** `|x|`. Its gradient at 0 is 0. */
export const abs = unary("abs", EXACT_NUMBERS, "ABS", (g, [x]) => where(x.gt(0), g, where(x.lt(0), g.neg(), 0)));

/** `max(x, 0)`. Its gradient at 0 is 0. */
export const relu = unary("relu", EXACT_NUMBERS, reluValue, (g, _, y) => where(y.le(0), 0, g));

/** The greatest whole number that is not above each element. */
export const floor = unary("floor", EXACT_NUMBERS, (x) => whole("FLOOR", x), flat);

/** The least whole number that is not below each element. */
export const ceil = unary("ceil", EXACT_NUMBERS, (x) => x.neg().floor().neg(), flat);

/** The whole part, rounded towards zero. */
export const trunc = unary("trunc", EXACT_NUMBERS, (x) => whole("TRUNC", x), flat);

/** 1, 0 or -1, by the sign of each element. NaN gives 0. */
export const sign = unary("sign", EXACT, (x) => where(x.lt(0), scalarLike(x, -1), x.gt(0).to(x.dtype)), flat);

/** The fractional part of a float, with its sign. */
export const frac = unary("frac", FLOATS, (x) => x.sub(x.trunc()), same);

/** The square root. */
export const sqrt = unary("sqrt", AS_FLOAT, "SQRT", (g, _, y) => g.div(y.mul(2)));

/** `1 / sqrt(x)`. */
export const rsqrt = unary(
  "rsqrt",
  AS_FLOAT,
  (x) => inverse(alu("SQRT", x)),
  (g, _, y) => g.mul(-0.5).mul(y.square().mul(y)),
);

/** `1 / x`. */
export const reciprocal = unary("reciprocal", AS_FLOAT, inverse, (g, _, y) => g.neg().mul(y.square()));

/** `e` to the power of each element. */
export const exp = unary("exp", AS_FLOAT, "EXP", (g, _, y) => g.mul(y));

/** 2 to the power of each element. */
export const exp2 = unary("exp2", AS_FLOAT, "EXP2", (g, _, y) => g.mul(y.mul(LN2)));

/** `exp(x) - 1`, which is accurate near 0. */
export const expm1 = unary("expm1", AS_FLOAT, expm1Value, (g, [x]) => g.mul(x.exp()));

/** The natural logarithm. */
export const log = unary("log", AS_FLOAT, "LOG", (g, [x]) => g.div(x));

/** The logarithm to base 2. */
export const log2 = unary("log2", AS_FLOAT, "LOG2", (g, [x]) => g.div(LN2).div(x));

/** The logarithm to base 10. */
export const log10 = unary("log10", AS_FLOAT, "LOG10", (g, [x]) => g.div(LN10).div(x));

/** `log(1 + x)`, which is accurate near 0. */
export const log1p = unary("log1p", AS_FLOAT, "LOG1P", (g, [x]) => g.div(x.add(1)));

/** The sine of an angle in radians, of any size. */
export const sin = unary("sin", AS_FLOAT, "SIN", (g, [x]) => g.mul(x.cos()));

/** The cosine of an angle in radians, of any size. */
export const cos = unary("cos", AS_FLOAT, "COS", (g, [x]) => g.neg().mul(x.sin()));

/** The tangent of an angle in radians, of any size. */
export const tan = unary(
  "tan",
  AS_FLOAT,
  (x) => x.sin().div(x.cos()),
  (g, _, y) => g.mul(y.square().add(1)),
);

/** `sin(π * x) / (π * x)`, which is 1 at 0. */
export const sinc = unary(
  "sinc",
  AS_FLOAT,
  (x) => where(x.eq(0), 1, x.mul(PI).sin().div(x.mul(PI))),
  (g, [x], y) => where(x.eq(0), 0, g.mul(x.mul(PI).cos().sub(y)).div(x)),
);

/** The angle from -π/2 to π/2 that has this sine. */
export const asin = unary(
  "asin",
  AS_FLOAT,
  (x) => x.atan2(oneMinusSquare(x).sqrt()),
  (g, [x]) => g.div(oneMinusSquare(x).sqrt()),
);

/** The angle from 0 to π that has this cosine. */
export const acos = unary(
  "acos",
  AS_FLOAT,
  (x) => oneMinusSquare(x).sqrt().atan2(x),
  (g, [x]) => g.neg().div(oneMinusSquare(x).sqrt()),
);

/** The angle from -π/2 to π/2 that has this tangent. */
export const atan = unary(
  "atan",
  AS_FLOAT,
  (x) => x.atan2(1),
  (g, [x]) => g.div(x.square().add(1)),
);

/** The hyperbolic sine. */
export const sinh = unary(
  "sinh",
  AS_FLOAT,
  (x) => x.tanh().mul(x.cosh()),
  (g, [x]) => g.mul(x.cosh()),
);

/** The hyperbolic cosine. */
export const cosh = unary("cosh", AS_FLOAT, coshValue, (g, [x]) => g.mul(x.sinh()));

/** The hyperbolic tangent. */
export const tanh = unary("tanh", AS_FLOAT, "TANH", (g, _, y) => g.mul(oneMinus(y.square())));

/** The inverse of the hyperbolic sine. */
export const asinh = unary("asinh", AS_FLOAT, asinhValue, (g, [x]) => g.div(x.hypot(1)));

/** The inverse of the hyperbolic cosine. */
export const acosh = unary(
  "acosh",
  AS_FLOAT,
  (x) => log1pOfSum(x.sub(1), rootOfSquareLessOne(x)),
  (g, [x]) => g.div(rootOfSquareLessOne(x)),
);

/** The inverse of the hyperbolic tangent. */
export const atanh = unary(
  "atanh",
  AS_FLOAT,
  (x) => x.log1p().sub(x.neg().log1p()).mul(0.5),
  (g, [x]) => g.div(oneMinusSquare(x)),
);

/** The error function. */
export const erf = unary("erf", AS_FLOAT, "ERF", (g, [x]) =>
  g.mul(
    x
      .square()
      .neg()
      .exp()
      .mul(2 / Math.sqrt(PI)),
  ),
);

/** `1 / (1 + exp(-x))`. */
export const sigmoid = unary(
  "sigmoid",
  AS_FLOAT,
  (x) => inverse(alu("ADD", alu("EXP", alu("NEG", x)), 1)),
  (g, _, y) => g.mul(oneMinus(y)).mul(y),
);

/** Degrees as radians. */
export const deg2rad = unary(
  "deg2rad",
  AS_FLOAT,
  (x) => x.mul(PI / 180),
  (g) => g.deg2rad(),
);

/** Radians as degrees. */
export const rad2deg = unary(
  "rad2deg",
  AS_FLOAT,
  (x) => x.mul(180 / PI),
  (g) => g.rad2deg(),
);

const squaring: Pointwise = { value: (x) => alu("MUL", x, x), partials: [(g, [x]) => g.mul(x.mul(2))] };

/** `x * x`. */
export function square(x: Tensor): Tensor {
  assertNoExtra("square", arguments, 1);
  return elementwise("square", squaring, resultType("square", [x, 2]), [x]);
}

/** The options of `round`. */
interface RoundOptions {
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
interface NanToNumOptions {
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
