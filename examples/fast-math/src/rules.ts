// Shorter formulas for float32 functions. Each rule declares its error, which holds for every float32: NaN, the
// infinities and denormals come out as they should.
import { dtypes } from "@weft/dtype";
import { type Rule, rule, type UOp, UPat } from "@weft/uop";

const { float32, int32 } = dtypes;

// The coefficients, lowest first, are fits that make the greatest relative error least.
/** 2^f, for f within 1/2 of 0. */
const EXP2 = [1, 0.69312417, 0.24024097, 0.055906665, 0.0095830165];
/** log2(1 + f) / f, for 1 + f within a factor of √2 of 1. */
const LOG2 = [Math.LOG2E, -0.72122828, 0.48004238, -0.36627333, 0.31636359, -0.20509269];

/** An odd function as `x * above(x²) / below(x²)`, which is taken to be ±1 past `end`. */
interface Sigmoid {
  readonly above: readonly number[];
  readonly below: readonly number[];
  readonly end: number;
}
const TANH: Sigmoid = {
  above: [1, 0.11534421, 0.001546964],
  below: [1, 0.44864945, 0.017803256, 5.8314897e-5],
  end: 5.8,
};
const ERF: Sigmoid = {
  above: [1.1283792, 0.15427495, 0.043221942, 0.00075038762],
  below: [1, 0.47008343, 0.09486999, 0.0093001602],
  end: 3.1,
};

const polynomial = (x: UOp, coefficients: readonly number[]): UOp =>
  coefficients.map((value) => x.constLike(value)).reduceRight((higher, constant) => higher.mul(x).add(constant));

/** A float's bits, for a formula that does not mind which bits a NaN has. That saves a comparison. */
const bitsOf = (x: UOp): UOp => x.bitcast(int32).replace({ arg: "any-nan" });

/** 4^t, as the square of 2^t. That power is always a normal number, so it needs only one exponent. */
function fourToThe(given: UOp): UOp {
  const raised = given.lt(-120).where(-120, given);
  const t = given.constLike(65).lt(raised).where(65, raised);
  // This sum has no bits for a fraction, so its lowest bits are the nearest whole number, with float32's bias.
  const magic = 1.5 * 2 ** 23 + 127;
  const biased = t.add(magic);
  const root = polynomial(t.sub(biased.sub(magic)), EXP2).mul(bitsOf(biased).shl(23).bitcast(float32));
  return root.mul(root);
}

function log2(x: UOp): UOp {
  const isDenormal = x.lt(2 ** -126);
  const bits = bitsOf(isDenormal.where(x.mul(2 ** 23), x));
  // Less the bits of √½, so that the fraction is on either side of 1.
  const exponent = bits.sub(0x3f3504f3).shr(23);
  const f = bits.sub(exponent.shl(23)).bitcast(float32).sub(1);
  const result = polynomial(f, LOG2)
    .mul(f)
    .add(isDenormal.where(exponent.sub(23), exponent).cast(float32));
  return x
    .constLike(0)
    .lt(x)
    .where(x.lt(Infinity).where(result, x), x.eq(0).where(-Infinity, x.constLike(Number.NaN)));
}

function sigmoid(x: UOp, { above, below, end }: Sigmoid): UOp {
  const square = x.mul(x);
  const ratio = polynomial(square, above).div(polynomial(square, below)).mul(x);
  return x.lt(-end).where(-1, x.constLike(end).lt(x).where(1, ratio));
}

const x = UPat.var("x", float32);
const c = UPat.cvar("c");

/** The rules, for `withRules(device, { kernel: fastMath })`. */
export const fastMath: readonly Rule[] = [
  // weft's own "rough" exponential, as in a softmax, is as quick already.
  rule("fast-exp", x.exp().named("node"), ({ node, x }) => (node.arg ? undefined : fourToThe(x.mul(Math.LOG2E / 2))), {
    ulps: 256,
  }),
  rule("fast-log", x.log(), ({ x }) => log2(x).mul(Math.LN2), { ulps: 256 }),
  rule("fast-tanh", x.tanh(), ({ x }) => sigmoid(x, TANH), { ulps: 512 }),
  rule("fast-erf", x.erf(), ({ x }) => sigmoid(x, ERF), { ulps: 512 }),
  rule(
    "fast-pow",
    x.pow(c),
    ({ x, c }) => {
      // A whole exponent gives a negative base a power too, and a large one magnifies the logarithm's error.
      const exponent = Number(c.value);
      if (Number.isInteger(exponent) || !(Math.abs(exponent) > 1 / 16 && Math.abs(exponent) < 4)) return undefined;
      return fourToThe(log2(x.eq(-Infinity).where(Infinity, x)).mul(exponent / 2));
    },
    { ulps: 1024 },
  ),
  rule(
    "divide-by-product",
    x.div(c),
    ({ x, c }) => {
      // The reciprocal must be a normal number, or it has too few bits.
      const size = Math.abs(Number(c.value));
      return size > 2 ** -126 && size < 2 ** 126 ? x.mul(1 / Number(c.value)) : undefined;
    },
    { ulps: 1 },
  ),
];
