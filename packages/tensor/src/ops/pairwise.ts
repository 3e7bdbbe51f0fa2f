// Functions of two or three operands that broadcast together, beyond the four of arithmetic.
import type { Tensor } from "../tensor.js";
import { binary, flat, type Promotion, same, ternary } from "./define.js";
import { scalarLike } from "./nodes.js";
import type { Operand } from "./promotion.js";
import { bitsOf, flooredQuotient, flooredRemainder, truncatedRemainder } from "./remainder.js";
import { where } from "./where.js";

const { LN2 } = Math;

const EXACT: Promotion = { exact: true };
const NUMBERS: Promotion = { takes: "integer or float" };
const AS_FLOAT: Promotion = { as: "float" };
const FLOATS: Promotion = { takes: "float" };

/** Nothing for the operand that lost, and half for each in a tie. */
const share = (g: Tensor, lost: Tensor, tied: Tensor): Tensor => where(lost, 0, where(tied, g.mul(0.5), g));

/** The lesser of two sizes over the greater, which is 0 for two zeros and 1 for two infinities. */
const ratio = (a: Tensor, b: Tensor): Tensor => where(a.eq(b), a.sign(), a.minimum(b).div(a.maximum(b)));

/** `-|a - b|`, which is 0 for two like infinities. */
const gap = (a: Tensor, b: Tensor): Tensor => where(a.eq(b), 0, a.sub(b).abs().neg());

/** `x / (a^2 + b^2)`, which overflows no sooner than it must, and is 0 at the origin. */
function overSquares(x: Tensor, a: Tensor, b: Tensor): Tensor {
  const length = a.hypot(b);
  return where(length.eq(0), 0, x.div(length).div(length));
}

function hypotValue(a: Tensor, b: Tensor): Tensor {
  const length = ratio(a.abs(), b.abs()).square().add(1).sqrt().mul(a.abs().maximum(b.abs()));
  return where(a.isinf().logicalOr(b.isinf()), Infinity, length);
}

/** Reflections and a turn by π/4 bring the tangent below tan(π/8), where the series `t - t^3/3 + ...` is quick. */
function atan2Value(y: Tensor, x: Tensor): Tensor {
  const slope = ratio(y.abs(), x.abs());
  const isTurned = slope.gt(Math.SQRT2 - 1);
  const t = where(isTurned, slope.sub(1).div(slope.add(1)), slope);
  const square = t.square();
  let tail = scalarLike(t, 0);
  for (let k = t.dtype.bits === 64 ? 20 : 9; k > 0; k--) tail = tail.add((-1) ** k / (2 * k + 1)).mul(square);
  let angle = tail.mul(t).add(t);
  angle = where(isTurned, angle.add(Math.PI / 4), angle);
  angle = where(y.abs().gt(x.abs()), angle.neg().add(Math.PI / 2), angle);
  return where(bitsOf(x).lt(0), angle.neg().add(Math.PI), angle).copysign(y);
}

/** Starts from the nearer end, so that weights of 0 and 1 give the ends exactly. */
function lerpValue(start: Tensor, end: Tensor, weight: Tensor): Tensor {
  const step = end.sub(start);
  return where(weight.abs().lt(0.5), start.add(step.mul(weight)), end.add(step.mul(weight.sub(1))));
}

/** The greater of each pair, or NaN if either is. A tie splits the gradient. */
export const maximum = binary(
  "maximum",
  EXACT,
  "MAX",
  (g, [a, b]) => share(g, a.lt(b), a.eq(b)),
  (g, [a, b]) => share(g, a.gt(b), a.eq(b)),
);

/** The lesser of each pair, or NaN if either is. A tie splits the gradient. */
export const minimum = binary(
  "minimum",
  EXACT,
  "MIN",
  (g, [a, b]) => share(g, a.gt(b), a.eq(b)),
  (g, [a, b]) => share(g, a.lt(b), a.eq(b)),
);

/** The quotient, rounded down. Integers keep their dtype. */
export const floorDivide = binary("floorDivide", NUMBERS, flooredQuotient, flat, flat);

/** What `floorDivide` leaves, which has the sign of the divisor. */
export const remainder = binary("remainder", NUMBERS, flooredRemainder, same, (g, [a, b]) =>
  g.neg().mul(a.floorDivide(b)),
);

/** What a truncated division leaves, which has the sign of the dividend. */
export const fmod = binary("fmod", NUMBERS, truncatedRemainder, same, (g, [a, b], y) =>
  g.neg().mul(a.sub(y).div(b).round()),
);

/** The angle from -π to π of the point whose y is `a` and whose x is `b`. */
export const atan2 = binary(
  "atan2",
  AS_FLOAT,
  atan2Value,
  (g, [y, x]) => g.mul(overSquares(x, x, y)),
  (g, [y, x]) => g.neg().mul(overSquares(y, x, y)),
);

/** The size of `a` with the sign of `b`. The sign of a zero counts. */
export const copysign = binary(
  "copysign",
  AS_FLOAT,
  (a, b) => where(bitsOf(b).lt(0), a.abs().neg(), a.abs()),
  (g, [a], y) => g.mul(a.sign().mul(y.sign())),
  flat,
);

/** `a * 2 ** b`. */
export const ldexp = binary(
  "ldexp",
  AS_FLOAT,
  (a, b) => a.mul(b.exp2()),
  (g, [, b]) => g.ldexp(b),
  (g, _, y) => g.mul(y.mul(LN2)),
);

/** `a * log(b)`, which is 0 where `a` is, unless `b` is NaN. */
export const xlogy = binary(
  "xlogy",
  AS_FLOAT,
  (a, b) => where(a.eq(0).logicalAnd(b.eq(b)), 0, a.mul(b.log())),
  (g, [a, b]) => where(a.eq(0).logicalAnd(b.le(0)), 0, g.xlogy(b)),
  (g, [a, b]) => g.mul(a).div(b),
);

/** `sqrt(a ** 2 + b ** 2)` of floats, with no overflow on the way. */
export const hypot = binary(
  "hypot",
  FLOATS,
  hypotValue,
  (g, [a], y) => g.mul(a.div(y)),
  (g, [, b], y) => g.mul(b.div(y)),
);

/** `log(exp(a) + exp(b))` of floats, with no overflow on the way. */
export const logaddexp = binary(
  "logaddexp",
  FLOATS,
  (a, b) => a.maximum(b).add(gap(a, b).exp().log1p()),
  (g, [a, b]) => g.mul(a.sub(b).sigmoid()),
  (g, [a, b]) => g.mul(b.sub(a).sigmoid()),
);

/** `log2(2 ** a + 2 ** b)` of floats, with no overflow on the way. */
export const logaddexp2 = binary(
  "logaddexp2",
  FLOATS,
  (a, b) => a.maximum(b).add(gap(a, b).exp2().log1p().div(LN2)),
  (g, [a, b]) => g.div(b.sub(a).exp2().add(1)),
  (g, [a, b]) => g.div(a.sub(b).exp2().add(1)),
);

/** `start + weight * (end - start)`, of floats. */
export const lerp: (start: Tensor, end: Tensor, weight: Operand) => Tensor = ternary(
  "lerp",
  FLOATS,
  lerpValue,
  (g, [, , weight]) => g.mul(weight.neg().add(1)),
  (g, [, , weight]) => g.mul(weight),
  (g, [start, end]) => g.mul(end.sub(start)),
);
