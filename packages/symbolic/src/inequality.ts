// Inequalities between index expressions. Intervals decide most. With variable sizes they cannot see that a range is
// below its own extent, so there parts are replaced, one at a time, by the expressions that limit them.
import type { UOp } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { bounds } from "./bounds/bounds.js";
import {
  constantForm,
  type LinearForm,
  linearForm,
  monomial,
  partsOf,
  plus,
  shifted,
  TOO_LARGE,
  termForm,
  times,
} from "./linear.js";

/** The least value of a form times a sign, by the bounds of its atoms; -Infinity where those say nothing. */
function leastOf({ terms, constant }: LinearForm, sign: number): number {
  let sum = constant * sign;
  for (const { atom, factor } of terms) {
    const { min, max } = bounds(atom);
    const least = factor * sign * Number(factor * sign > 0 ? min : max);
    sum += least;
    // The greatest index also stands for anything beyond it.
    if (!(Math.abs(least) < Number.MAX_SAFE_INTEGER && Number.isSafeInteger(sum))) return -Infinity;
  }
  return sum;
}

/** A number that the form is never below. */
export const lowest = (form: LinearForm): number => leastOf(form, 1);

/** A number that the form is never above. */
export const highest = (form: LinearForm): number => -leastOf(form, -1);

const hasSymbolicLimits = ({ op, src }: UOp): boolean => op === "VARIABLE" && src.length > 0;

/** Expressions that a part is never above, for a sign of -1, or never below, for 1. */
function limitsOf(part: UOp, sign: number): LinearForm[] {
  const [first, second] = part.src;
  if (hasSymbolicLimits(part)) return [linearForm(sign > 0 ? first : second)];
  if (part.is("VARIABLE")) return [constantForm(Number(sign > 0 ? part.arg.min : part.arg.max))];
  if (part.op === "RANGE") return [sign > 0 ? constantForm(0) : shifted(linearForm(first), -1)];
  if (part.op === (sign > 0 ? "MAX" : "MIN")) return part.src.map(linearForm);
  if (part.op !== "FLOOR_MOD" || bounds(second).min < 1) return [];
  return [sign > 0 ? constantForm(0) : shifted(linearForm(second), -1)];
}

/** What multiplies a part in a form, or undefined if the form has its square. */
function slopeOf({ terms }: LinearForm, part: UOp): LinearForm | undefined {
  let slope = constantForm(0);
  for (const { atom, factor } of terms) {
    const parts = partsOf(atom);
    const others = parts.filter((other) => !sameGraph(other, part));
    if (others.length < parts.length - 1) return undefined;
    if (others.length < parts.length) slope = plus(slope, monomial(others, factor));
  }
  return slope;
}

/** Forms that are never above the given one, and in which the part no longer occurs. */
function without(form: LinearForm, part: UOp): LinearForm[] {
  const slope = slopeOf(form, part);
  if (!slope) return [];
  const sign = lowest(slope) >= 0 ? 1 : highest(slope) <= 0 ? -1 : 0;
  if (sign === 0) return [];
  const rest = plus(form, times(slope, termForm(part)), -1);
  if (part.op !== "FLOOR_DIV") return limitsOf(part, sign).map((limit) => plus(rest, times(slope, limit)));
  // With d = x // c, c * d is from x - c + 1 to x. Scaling the whole form by c keeps its sign and stays in integers.
  const [numerator, divisor] = part.src.map(linearForm);
  if (!(lowest(divisor) > 0)) return [];
  const multiple = sign > 0 ? shifted(plus(numerator, divisor, -1), 1) : numerator;
  // A whole number is at least 0 if it is above -1.
  return [shifted(plus(times(shifted(rest, 1), divisor), times(slope, multiple)), -1)];
}

/** Whether a node is a quotient by a variable, whose interval is far wider than it need be. */
export const isLooseQuotient = ({ op, src }: UOp): boolean => op === "FLOOR_DIV" && src[1].op !== "CONST";

const isVariable = (part: UOp): boolean =>
  isLooseQuotient(part) ||
  part.op === "VARIABLE" ||
  part.op === "MUL" ||
  (part.op === "RANGE" && part.src[0].op !== "CONST");

/** Whether the form is shown never to be negative. */
export function isNonNegative(form: LinearForm): boolean {
  // The search is cut short after this many forms, which is enough for an index with a dozen variable axes.
  const MAX_ATTEMPTS = 24;
  if (!form.terms.some(({ atom }) => isVariable(atom))) return lowest(form) >= 0;
  const pending = [form];
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const goal = pending.pop();
    if (!goal) break;
    if (lowest(goal) >= 0) return true;
    if (goal === TOO_LARGE || highest(goal) < 0) continue;
    // A range's extent may depend on outer ranges and on variables, so the innermost goes first and variables last.
    const parts = goal.terms
      .flatMap(({ atom }) => (atom.op === "VARIABLE" && !hasSymbolicLimits(atom) ? [] : partsOf(atom)))
      .sort((a, b) => b.ranges.length - a.ranges.length || b.src.length - a.src.length);
    for (const part of parts) {
      const weaker = without(goal, part);
      pending.push(...weaker);
      if (weaker.length > 0) break;
    }
  }
  return false;
}

/** Whether `a < b` is shown always to hold. */
export const isBelow = (a: LinearForm, b: LinearForm): boolean => isNonNegative(shifted(plus(b, a, -1), -1));
