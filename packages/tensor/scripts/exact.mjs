// Functions of real numbers to at least 120 bits, as a reference for float64. A number is a bigint with BITS binary
// places, which are enough for the least denormal, and for the greatest float's distance from a multiple of π.
const BITS = 1280n;
const ONE = 1n << BITS;
const mul = (a, b) => (a * b) / ONE;
const div = (a, b) => (a << BITS) / b;
const abs = (a) => (a < 0n ? -a : a);
const lengthOf = (a) => BigInt(abs(a).toString(2).length);

/** A finite float, exactly. */
export function fixed(x) {
  const [bits] = new BigUint64Array(Float64Array.of(Math.abs(x)).buffer);
  const [exponent, fraction] = [bits >> 52n, BigInt.asUintN(52, bits)];
  const size = exponent === 0n ? fraction << (BITS - 1074n) : (fraction + (1n << 52n)) << (BITS - 1075n + exponent);
  return x < 0 ? -size : size;
}

/** How far a float32 or float64 is from an exact value, in units of that value's last place. */
export function ulpsBetween(got, exact, dtype) {
  const [digits, least, most] = dtype === "float32" ? [24n, -149n, 128n] : [53n, -1074n, 1024n];
  if (!Number.isFinite(got))
    return abs(exact) >> (BITS + most) > 0n && got > 0 === exact > 0n && got === got * 2 ? 0 : Infinity;
  const last = lengthOf(exact) - digits;
  return Number((abs(fixed(got) - exact) << 20n) >> (last > BITS + least ? last : BITS + least)) / 2 ** 20;
}

/** The sum of `scale(term, n)`, where `next` gives each term from the one before. */
function series(first, count, next, scale = (term) => term) {
  let sum = 0n;
  for (let [term, n] = [first, 0n]; term !== 0n && n < count; term = next(term, ++n)) sum += scale(term, n);
  return sum;
}

function sqrt(a) {
  const goal = a << BITS;
  let root = 1n << ((lengthOf(goal) + 1n) / 2n);
  for (let i = 0; i < 12 && root > 0n; i++) root = (root + goal / root) / 2n;
  return goal === 0n ? 0n : root;
}

const overOdd = (term, n) => term / (2n * n + 1n);
const oddPowers = (x, square, count) => series(x, count, (term) => mul(term, square), overOdd);
const inverseOf = (k, sign) => oddPowers(ONE / k, (sign * ONE) / (k * k), BITS);
const LN2 = 2n * inverseOf(3n, 1n);
const PI = 16n * inverseOf(5n, -1n) - 4n * inverseOf(239n, -1n);

function exp(x) {
  const r = x % LN2;
  return series(ONE, 36n, (term, n) => mul(term, r) / n) << (x / LN2);
}

function log(x) {
  const n = lengthOf(x + x / 3n) - BITS - 1n;
  const s = div((x >> n) - ONE, (x >> n) + ONE);
  return n * LN2 + 2n * oddPowers(s, mul(s, s), 32n);
}

function sin(x) {
  const turns = (2n * x + (x < 0n ? -PI : PI)) / (2n * PI);
  const r = x - turns * PI;
  const square = mul(r, r);
  return series(turns % 2n ? -r : r, 24n, (term, n) => -mul(term, square) / (2n * n * (2n * n + 1n)));
}

/** The angle of a point, for an x that is not negative. Three halvings make the series quick. */
function angle(y, x) {
  let side = x;
  for (let i = 0; i < 3; i++) side += sqrt(mul(side, side) + mul(y, y));
  const t = div(y, side);
  return 8n * oddPowers(t, -mul(t, t), 32n);
}

const LN10 = log(10n * ONE);
const cos = (x) => sin(x + PI / 2n);
const asin = (x) => angle(x, sqrt(ONE - mul(x, x)));
const signed = (x, size) => (x < 0n ? -size : size);

/** The functions, under the names of their ops. */
export const exact = {
  exp,
  exp2: (x) => exp(mul(x, LN2)),
  expm1: (x) => exp(x) - ONE,
  log,
  log2: (x) => div(log(x), LN2),
  log10: (x) => div(log(x), LN10),
  log1p: (x) => log(x + ONE),
  pow: (x, y) => exp(mul(y, log(x))),
  sin,
  cos,
  tan: (x) => div(sin(x), cos(x)),
  asin,
  acos: (x) => PI / 2n - asin(x),
  atan: (x) => angle(x, ONE),
  sinh: (x) => (exp(x) - exp(-x)) / 2n,
  cosh: (x) => (exp(x) + exp(-x)) / 2n,
  tanh: (x) => div(exp(2n * x) - ONE, exp(2n * x) + ONE),
  asinh: (x) => signed(x, log(abs(x) + sqrt(mul(x, x) + ONE))),
  acosh: (x) => log(x + sqrt(mul(x, x) - ONE)),
  atanh: (x) => (log(ONE + x) - log(ONE - x)) / 2n,
  erf: (x) => div(2n * series(x, 240n, (term, n) => -mul(term, mul(x, x)) / n, overOdd), sqrt(PI)),
};
