// The steps that simplify a floored quotient or remainder of forms. Each is right alone. A quotient and its remainder
// take matching steps, which is what lets `recombine` put them together again.
import type { UOp } from "@weft/uop";
import { exactQuotient, split, splitByCommonFactor, splitExactly } from "./factor.js";
import { lowest } from "./inequality.js";
import { fromLinear, type LinearForm, linearForm, plus, shifted, TOO_LARGE, termForm, times } from "./linear.js";

/** The quotient or the remainder. */
export type Division = "FLOOR_DIV" | "FLOOR_MOD";

/** Gives the quotient or remainder of two forms. */
export type Divide = (op: Division, numerator: LinearForm, divisor: LinearForm) => LinearForm;

/** A simpler form for a division, or undefined. It leaves whatever division remains to `divide`. */
export type Step = (op: Division, numerator: LinearForm, divisor: LinearForm, divide: Divide) => LinearForm | undefined;

/** The numerator and the divisor of an atom, if it is the given division by something positive. */
export function operandsOf(op: Division, atom: UOp): readonly [LinearForm, LinearForm] | undefined {
  if (atom.op !== op) return undefined;
  const divisor = linearForm(atom.src[1]);
  return lowest(divisor) > 0 ? [linearForm(atom.src[0]), divisor] : undefined;
}

/** Builds a division as it is. */
export const dividePlainly: Divide = (op, numerator, divisor) => {
  if (numerator === TOO_LARGE || divisor === TOO_LARGE) return TOO_LARGE;
  const dtype = (numerator.terms[0] ?? divisor.terms[0])?.atom.dtype;
  if (dtype) return termForm(fromLinear(numerator, dtype).alu(op, fromLinear(divisor, dtype)));
  return bounded(op, numerator, divisor, dividePlainly) ?? TOO_LARGE;
};

/** `(i * n + j) // n` is `i` when `j` is from 0 up to `n`. */
export const bounded: Step = (op, numerator, divisor) => {
  const found = splitExactly(numerator, divisor);
  return op === "FLOOR_DIV" ? found?.quotient : found?.rest;
};

/** `(i * n + x) // n` is `i + x // n`. */
export const multiples: Step = (op, numerator, divisor, divide) => {
  if (!(lowest(divisor) > 0)) return undefined;
  const { quotient, rest } = split(numerator, divisor);
  // A numerator that is never negative stays so, since its division is then cheaper.
  const spare = lowest(rest) >= 0 ? Math.min(lowest(rest), rest.constant) : rest.constant;
  const turns = divisor.terms.length > 0 ? 0 : Math.floor(spare / divisor.constant);
  if (turns === 0 && rest.terms.length >= numerator.terms.length) return undefined;
  const remaining = divide(op, plus(rest, divisor, -turns), divisor);
  return op === "FLOOR_DIV" ? plus(shifted(quotient, turns), remaining) : remaining;
};

/** `(a * 8 + b) // 16` is `a // 2` when `b` is from 0 up to 8, and the remainder is `(a % 2) * 8 + b`. */
export const commonFactor: Step = (op, numerator, divisor, divide) => {
  const found = lowest(divisor) > 0 ? splitByCommonFactor(numerator, divisor) : undefined;
  const smaller = found && exactQuotient(divisor, found.common);
  if (!smaller) return undefined;
  const remaining = divide(op, found.quotient, smaller);
  return op === "FLOOR_DIV" ? remaining : plus(times(remaining, found.common), found.rest);
};

/** `(x // a + y) // b` is `(x + y * a) // (a * b)`. Not if `y` has ranges of `x`: their digits would then run together. */
export const divOfDiv: Step = (op, numerator, divisor, divide) => {
  if (op !== "FLOOR_DIV" || !(lowest(divisor) > 0)) return undefined;
  for (const { atom, factor } of numerator.terms) {
    const [x, a] = (factor === 1 && operandsOf(op, atom)) || [];
    if (!x || !a) continue;
    const rest = plus(numerator, termForm(atom), -1);
    if (rest.terms.some((term) => term.atom.ranges.some((range) => atom.dependsOn(range)))) continue;
    return divide(op, plus(x, times(rest, a)), times(a, divisor));
  }
  return undefined;
};

/**
 * Where `b` divides `m`, `(x % m + y) % b` is `(x + y) % b`, and `x % m // b` is `x // b % (m / b)`, so that every digit
 * of an index has one form. A scaled remainder is left alone: it keeps the digits below it apart from its own.
 */
export const divisionOfMod: Step = (op, numerator, divisor, divide) => {
  for (const { atom, factor } of numerator.terms) {
    const inner = Math.abs(factor) === 1 && operandsOf("FLOOR_MOD", atom);
    const turns = inner && lowest(divisor) > 0 && exactQuotient(inner[1], divisor);
    if (!turns) continue;
    const rest = plus(numerator, termForm(atom, factor), -1);
    if (op === "FLOOR_MOD") return divide(op, plus(rest, inner[0], factor), divisor);
    if (factor === 1 && rest.terms.length === 0 && rest.constant === 0) {
      return divide("FLOOR_MOD", divide(op, inner[0], divisor), turns);
    }
  }
  return undefined;
};

const divideTo =
  (depth: number): Divide =>
  (op, numerator, divisor) => {
    if (depth > 0 && numerator !== TOO_LARGE && divisor !== TOO_LARGE) {
      for (const step of [bounded, multiples, commonFactor, divOfDiv, divisionOfMod]) {
        const form = step(op, numerator, divisor, divideTo(depth - 1));
        if (form) return form;
      }
    }
    return dividePlainly(op, numerator, divisor);
  };

/** Takes every step that applies, as the rules would. The limit on their number keeps the call stack short. */
export const divideFully: Divide = /* @__PURE__ */ divideTo(12);
