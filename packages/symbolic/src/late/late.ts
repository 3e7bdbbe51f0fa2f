// Rules that choose cheaper instructions. They hide the algebra that `simplify` works on, so they come after it.
import { type DType, dtypes } from "@weft/dtype";
import { type AluOp, PatternMatcher, type Rule, type UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { exact } from "../rules/exact.js";
import { ofKind } from "../rules/operands.js";
import { byReciprocal } from "./reciprocal.js";

/** What a machine has. A `Target` of `@weft/codegen` is one. */
export interface LateTarget {
  /** Its scalar types. Division by a constant may use a wider integer than its operand's. */
  readonly dtypes: readonly DType[];
  /** Its operations. A rule that needs one that is missing is left out. */
  readonly ops: readonly AluOp[];
  /**
   * Whether floats get MUL_ADD too. A machine may round that once instead of twice, so this is for code that promises
   * only a tolerance, such as the body of a reduction.
   */
  readonly fusesFloats?: boolean;
}

/** Each float type, with the tolerance of a multiply-add that may round once: the spacing of its numbers near 16. */
const fusingErrors = (): (readonly [DType, number])[] => [
  [dtypes.float16, 2 ** -6],
  [dtypes.bfloat16, 2 ** -3],
  [dtypes.float32, 2 ** -19],
  [dtypes.float64, 2 ** -48],
];

/** The exponent of a constant that is 2, 4, 8 and so on. */
function exponentOf({ value }: UOp<"CONST">): number | undefined {
  const whole = BigInt(value);
  return whole > 1n && (whole & (whole - 1n)) === 0n ? whole.toString(2).length - 1 : undefined;
}

/** All ones where a signed number is negative, and 0 elsewhere. */
const signOf = (x: UOp): UOp => x.shr(x.dtype.bits - 1);

/** A number whose floored quotient by a positive divisor is the truncated quotient of `x`. */
const biased = (x: UOp, divisor: bigint): UOp => (bounds(x).min >= 0 ? x : x.add(signOf(x).and(divisor - 1n)));

function quotientOf(x: UOp, divisor: bigint, isFloored: boolean, types: readonly DType[]): UOp | undefined {
  const [min, max] = [BigInt(bounds(x).min), BigInt(bounds(x).max)];
  if (min >= 0n) return byReciprocal(x, max, divisor, types);
  // The floored quotient of a negative number is the complement of its complement's. A bias only brings it nearer 0,
  // or past it by less than the divisor.
  const number = isFloored ? x : biased(x, divisor);
  const most = [max, ~min, divisor].reduce((a, b) => (a > b ? a : b));
  return byReciprocal(number.xor(signOf(number)), most, divisor, types)?.xor(signOf(number));
}

/**
 * Rules for the last stage before a machine's code, to run with `graphRewrite`: shifts and masks for powers of two,
 * multiplication for other constant divisors, and multiply-add. They are for machine integers, so narrow `index` first.
 */
export function lateRules(target: LateTarget): PatternMatcher {
  if (!Array.isArray(target?.ops) || !Array.isArray(target.dtypes)) {
    throw new TypeError("lateRules: expected a target with an array of ops and an array of dtypes");
  }
  const integers = ofKind("signed", "unsigned").filter((type) => target.dtypes.includes(type));
  const [x, y, z, c] = [UPat.var("x", integers), UPat.var("y"), UPat.var("z"), UPat.cvar("c")];
  const byPower = (name: string, op: AluOp, rewrite: (x: UOp, exponent: number, power: bigint) => UOp): Rule =>
    exact(name, x.alu(op, c), ({ x, c }) => {
      const exponent = exponentOf(c);
      return exponent === undefined ? undefined : rewrite(x, exponent, BigInt(c.value));
    });
  const quotient = (op: AluOp, x: UOp, c: UOp<"CONST">): UOp | undefined => {
    if (c.value < 3 || exponentOf(c) !== undefined) return undefined;
    const wider = integers.filter(({ bits }) => bits >= x.dtype.bits).sort((a, b) => a.bits - b.bits);
    return quotientOf(x, BigInt(c.value), op === "FLOOR_DIV" || op === "FLOOR_MOD", [x.dtype.element, ...wider]);
  };
  const needing = (ops: readonly AluOp[], ...rules: Rule[]): Rule[] =>
    ops.every((op) => target.ops.includes(op)) ? rules : [];
  const fused = ({ x, y, z }: Record<"x" | "y" | "z", UOp>): UOp => x.mulAdd(y, z);
  const fusing = ([type, tolerance]: readonly [DType, number]): Rule => ({
    ...exact(`fuse-${type}`, UPat.var("x", type).mul(y).add(z), fused),
    tolerance,
  });
  return new PatternMatcher([
    ...needing(
      ["SHL"],
      byPower("multiply-by-shift", "MUL", (x, exponent) => x.shl(exponent)),
    ),
    ...needing(
      ["SHR"],
      byPower("floor-div-by-shift", "FLOOR_DIV", (x, exponent) => x.shr(exponent)),
    ),
    ...needing(
      ["AND"],
      byPower("floor-mod-by-mask", "FLOOR_MOD", (x, _, power) => x.and(power - 1n)),
    ),
    ...needing(
      ["SHR", "AND", "ADD", "SUB"],
      byPower("idiv-by-shift", "IDIV", (x, exponent, power) => biased(x, power).shr(exponent)),
      byPower("mod-by-mask", "MOD", (x, _, power) =>
        bounds(x).min >= 0 ? x.and(power - 1n) : x.sub(biased(x, power).and(-power)),
      ),
    ),
    ...needing(
      ["SHR", "AND", "XOR", "ADD", "SUB", "MUL", "CAST"],
      exact("quotient-by-product", UPat.op(["IDIV", "FLOOR_DIV"], { src: [x, c] }), ({ node, x, c }) =>
        quotient(node.op, x, c),
      ),
      exact("remainder-by-product", UPat.op(["MOD", "FLOOR_MOD"], { src: [x, c] }), ({ node, x, c }) => {
        const multiple = quotient(node.op, x, c)?.mul(c);
        return multiple && x.sub(multiple);
      }),
    ),
    ...needing(
      ["MUL_ADD"],
      exact("integer-multiply-add", x.mul(y).add(z), fused),
      ...(target.fusesFloats ? fusingErrors().map(fusing) : []),
    ),
  ]);
}
