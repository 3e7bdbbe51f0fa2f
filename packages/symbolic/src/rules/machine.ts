// The algebra of machine integers: like terms under wrap-around, and division where nothing wraps.
import { type AluOp, type Rule, UOp, UPat } from "@weft/uop";
import { holds, span } from "../bounds/interval.js";
import { bounded, commonFactor, congruent, type Divide, multiples, type Step, smallerFactors } from "../division.js";
import { lowest } from "../inequality.js";
import { constantForm, fromLinear, type LinearForm, TOO_LARGE, termForm } from "../linear.js";
import { fits, neverWraps, trueForm, wrapping } from "../wrapping.js";
import { exact } from "./exact.js";
import { a, b, divisions, integer, machineTypes } from "./operands.js";

/** Takes a step of floored division. A truncating division is one too, as long as its numerator is not negative. */
function divided({ op, dtype, src: [x, by] }: UOp<AluOp>, step: Step): LinearForm | undefined {
  const isFloored = op === "FLOOR_DIV" || op === "FLOOR_MOD";
  const isSafe = (form: LinearForm): boolean => fits(form, dtype) && (isFloored || lowest(form) >= 0);
  const divide: Divide = (_, numerator, divisor) =>
    isSafe(numerator) ? termForm(fromLinear(numerator, dtype).alu(op, divisor.constant)) : TOO_LARGE;
  const [numerator, divisor] = [trueForm(x), Number(by.value)];
  if (!isSafe(numerator) || !Number.isSafeInteger(divisor) || divisor < 1) return undefined;
  return step(
    op === "IDIV" || op === "FLOOR_DIV" ? "FLOOR_DIV" : "FLOOR_MOD",
    numerator,
    constantForm(divisor),
    divide,
  );
}

/** `b - a`, if the type has it. */
function gap(a: UOp<"CONST">, b: UOp<"CONST">): UOp | undefined {
  const value = BigInt(b.value) - BigInt(a.value);
  return holds(a.dtype, span([value])) ? UOp.const(a.dtype, value) : undefined;
}

/** Like terms, division by a constant, and comparisons with one. */
export function machineRules(): Rule[] {
  const dividing = <C>(name: string, numerator: UPat<C>, step: Step): Rule =>
    exact(name, UPat.op(divisions, { dtype: machineTypes, src: [numerator, b] }), ({ node }) => divided(node, step));
  const sum = UPat.op(["ADD", "SUB", "MUL"]);
  const moved = integer.add(a).named("inner");
  return [
    exact("like-terms", UPat.op(["ADD", "SUB", "MUL", "NEG"], { dtype: machineTypes }), ({ node }) => {
      const { form, operations } = wrapping(node);
      const { terms, constant } = form;
      const multiplied = terms.filter(({ factor }, i) => (i === 0 ? factor : Math.abs(factor)) !== 1);
      const needed = Math.max(terms.length - (constant === 0 ? 1 : 0), 0) + multiplied.length;
      return needed < operations && form;
    }),
    dividing("machine-div-bounded", integer, bounded),
    dividing("machine-div-congruent", sum, congruent),
    dividing("machine-div-multiples", sum, multiples),
    dividing("machine-div-common-factor", sum, commonFactor),
    dividing("machine-div-smaller-factors", sum, smallerFactors),
    exact("equal-after-adding", UPat.op(["EQ", "NE"], { src: [moved, b] }), ({ node, x, a, b }) =>
      x.alu(node.op, b.sub(a)),
    ),
    exact("less-after-adding", UPat.op(["LT", "LE"], { src: [moved, b] }), ({ node, inner, x, a, b }) => {
      const limit = neverWraps(inner) && gap(a, b);
      return limit && x.alu(node.op, limit);
    }),
    exact(
      "greater-after-adding",
      UPat.op(["LT", "LE"], { src: [b, moved] }),
      ({ node, inner, x, a, b }) => neverWraps(inner) && gap(a, b)?.alu(node.op, x),
    ),
  ];
}
