// EXP, LOG, TANH and ERF as polynomials with no branch, so that they vectorise. They keep to what SIMD does in one
// instruction: a clamp is a select on LT, and a float becomes an integer by an addition and a BITCAST. There is no
// MUL_ADD, which a vector and its scalar tail might round differently.
import { type DType, dtypes } from "@weft/dtype";
import { type AluOp, execAlu, type Rule, rule, UOp, UPat } from "@weft/uop";
import { type Coefficients, float32Coefficients, float64Coefficients } from "./coefficients.js";

/** What the formulas need to know of a float type. */
interface Format {
  /** The signed type of the same width. */
  readonly integer: DType;
  readonly fractionBits: number;
  readonly bias: number;
  readonly coefficients: Coefficients;
  /** ln 2 in two parts, of which the first is so short that its product with an exponent is exact. */
  readonly ln2: readonly [number, number];
  /** Where each function has reached its limit. The low end of exp is far past it, as denormal results are slow. */
  readonly ends: { readonly exp: readonly [number, number]; readonly tanh: number; readonly erf: number };
}

const formatOf = ({ bits }: DType): Format =>
  bits === 32
    ? {
        integer: dtypes.int32,
        fractionBits: 23,
        bias: 127,
        coefficients: float32Coefficients,
        ln2: [45426 / 2 ** 16, 1.428606820309417e-6],
        ends: { exp: [-170, 89], tanh: 10, erf: 4.5 },
      }
    : {
        integer: dtypes.int64,
        fractionBits: 52,
        bias: 1023,
        coefficients: float64Coefficients,
        ln2: [2977044471 / 2 ** 32, 1.9082149292705877e-10],
        ends: { exp: [-1400, 710], tanh: 20, erf: 6.2 },
      };

function polynomial(x: UOp, coefficients: readonly number[]): UOp {
  const constants = coefficients.map((value): UOp => UOp.const(x.dtype, value));
  return constants.reduceRight((higher, constant) => higher.mul(x).add(constant));
}

/** NaN fails both comparisons, and so stays. */
function clamp(x: UOp, low: number, high: number): UOp {
  const raised = x.lt(low).where(low, x);
  return UOp.const(x.dtype, high).lt(raised).where(high, raised);
}

/** `exp(x) = 2^n * exp(r)`, where `r = x - n * ln 2` is small. */
function exp(given: UOp): UOp {
  const { integer, fractionBits, bias, coefficients, ln2, ends } = formatOf(given.dtype);
  const x = clamp(given, ...ends.exp);
  // Adding a number with no bits to spare for a fraction rounds to a whole n, and leaves n + 2 * bias in the low bits.
  const magic = 1.5 * 2 ** fractionBits + 2 * bias;
  const biased = x.mul(Math.LOG2E).add(magic);
  const n = biased.sub(magic);
  const r = x.sub(n.mul(ln2[0])).sub(n.mul(ln2[1]));
  const nearOne = polynomial(r, coefficients.exp).mul(r.mul(r)).add(r).add(1);
  // 2^n comes in two halves, since it may be no float itself where the result is denormal or nearly overflows.
  const exponents = biased.bitcast(integer);
  const half = exponents.shr(1);
  const power = (exponent: UOp): UOp => exponent.shl(fractionBits).bitcast(x.dtype);
  return nearOne.mul(power(half)).mul(power(exponents.sub(half)));
}

/** `log(x) = n * ln 2 + log(1 + f)`, where `1 + f` is within a factor of √2 of 1. */
function log(x: UOp): UOp {
  const { integer, fractionBits, bias, coefficients, ln2 } = formatOf(x.dtype);
  const isDenormal = x.lt(2 ** (1 - bias));
  const bits = isDenormal.where(x.mul(2 ** fractionBits), x).bitcast(integer);
  const exponent = bits.sub(execAlu("BITCAST", integer, [Math.SQRT1_2], x.dtype.element)).shr(fractionBits);
  const f = bits.sub(exponent.shl(fractionBits)).bitcast(x.dtype).sub(1);
  const n = isDenormal.where(exponent.sub(fractionBits), exponent).cast(x.dtype);
  // With s = f / (2 + f), log(1 + f) = 2s + s * tail, and 2s = f - s * f. The exact f then carries most of the result.
  const s = f.div(f.add(2));
  const square = s.mul(s);
  const correction = s.mul(f.sub(polynomial(square, coefficients.log).mul(square)));
  const result = n.mul(ln2[0]).add(f.sub(correction.sub(n.mul(ln2[1]))));
  const zero = UOp.const(x.dtype, 0);
  return zero.lt(x).where(x.lt(Infinity).where(result, x), x.eq(0).where(-Infinity, UOp.const(x.dtype, NaN)));
}

/**
 * tanh and erf are both `y / sqrt(1 + y^2)` for an odd `y` that grows fast; for tanh it is sinh. The form never passes
 * ±1, reaches it exactly, keeps -0, and forgives the polynomial more the larger `x` is.
 */
function sigmoid(given: UOp, name: "tanh" | "erf"): UOp {
  const { coefficients, ends } = formatOf(given.dtype);
  const x = clamp(given, -ends[name], ends[name]);
  const y = polynomial(x.mul(x), coefficients[name]).mul(x);
  return y.div(y.mul(y).add(1).sqrt());
}

/** Approximations in float32 and float64, and 16-bit floats by way of float32. */
export function transcendentalRules(): Rule[] {
  const half = UPat.var("x", [dtypes.float16, dtypes.bfloat16]);
  // `execAlu` is itself a little off in float64, which adds to the distance from it.
  const approximate = (op: AluOp, formula: (x: UOp) => UOp, single: number, double: number): Rule[] => {
    const name = op.toLowerCase();
    const on = (dtype: DType, ulps: number): Rule =>
      rule(`${name}-${dtype}`, UPat.var("x", dtype).alu(op), ({ x }) => formula(x), { ulps });
    const widened = rule(`${name}-in-float32`, half.alu(op), ({ x }) => x.cast(dtypes.float32).alu(op).cast(x.dtype));
    return [on(dtypes.float32, single), on(dtypes.float64, double), widened];
  };
  return [
    ...approximate("EXP", exp, 1, 2),
    ...approximate("LOG", log, 1, 2),
    ...approximate("TANH", (x) => sigmoid(x, "tanh"), 4, 6),
    ...approximate("ERF", (x) => sigmoid(x, "erf"), 4, 6),
  ];
}
