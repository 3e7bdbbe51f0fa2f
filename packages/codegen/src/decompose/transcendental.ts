// The transcendental functions as polynomials that vectorise. They keep to what SIMD does in one instruction: a clamp is
// a select on LT, and a float becomes an integer by an addition and a BITCAST. There is no MUL_ADD, which a vector and
// its scalar tail might round differently.
import { type DType, dtypes } from "@weft/dtype";
import { type AluOp, type Rule, rule, type UOp, UPat } from "@weft/uop";
import { arityOf } from "@weft/uop/internal";
import { clamp, exp, exp2, log, log1p, log2, log10, pow, roughExp } from "./exponential.js";
import { formatOf, polynomial } from "./format.js";
import { sine } from "./trigonometric.js";

/**
 * tanh and erf are both `y / sqrt(1 + y^2)` for an odd `y` that grows fast; for tanh it is sinh. The form never passes
 * ±1, reaches it exactly, keeps -0, and forgives the polynomial more the larger `x` is.
 */
function sigmoid(given: UOp, name: "tanh" | "erf"): UOp {
  const { coefficients, ends } = formatOf(given);
  const x = clamp(given, -ends[name], ends[name]);
  const y = polynomial(x.mul(x), coefficients[name]).mul(x);
  return y.div(y.mul(y).add(1).sqrt());
}

/** Approximations in float32 and float64, and 16-bit floats by way of float32. */
export function transcendentalRules(): Rule[] {
  // `execAlu` is itself a little off in float64, which adds to the distance from it.
  const approximate = (op: AluOp, formula: (...operands: UOp[]) => UOp, single: number, double: number): Rule[] => {
    const name = op.toLowerCase();
    const on = (dtype: DType | DType[]) =>
      UPat.op(op, { name: "node", src: ["x", "y"].slice(0, arityOf(op)).map((each) => UPat.var(each, dtype)) });
    const direct = (dtype: DType, ulps: number): Rule =>
      rule(`${name}-${dtype}`, on(dtype), ({ node }) => formula(...node.src), { ulps });
    const widened = rule(`${name}-in-float32`, on([dtypes.float16, dtypes.bfloat16]), ({ node }) => {
      const [first, ...others] = node.src.map((source) => source.cast(dtypes.float32));
      return first.alu(op, ...others).cast(node.dtype);
    });
    return [direct(dtypes.float32, single), direct(dtypes.float64, double), widened];
  };
  const nonPositive = UPat.var("y", dtypes.float32).minimum(0).named("x");
  return [
    rule("exp-rough", UPat.op("EXP", { arg: "rough", src: [nonPositive] }), ({ x }) => roughExp(x), { ulps: 90 }),
    ...approximate("EXP", exp, 1, 2),
    ...approximate("EXP2", exp2, 1, 2),
    ...approximate("LOG", log, 1, 2),
    ...approximate("LOG2", log2, 1, 2),
    ...approximate("LOG10", log10, 1, 2),
    ...approximate("LOG1P", log1p, 3, 4),
    ...approximate("POW", pow, 6, 48),
    ...approximate("SIN", (x) => sine(x, false), 1, 2),
    ...approximate("COS", (x) => sine(x, true), 1, 2),
    ...approximate("TANH", (x) => sigmoid(x, "tanh"), 4, 6),
    ...approximate("ERF", (x) => sigmoid(x, "erf"), 4, 6),
  ];
}
