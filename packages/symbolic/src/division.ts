// The steps that simplify a floored quotient or remainder of forms. Each is right alone. A quotient and its remainder
// take matching steps, which is what lets `recombine` put them together again.
import type { UOp } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { bounds } from "./bounds/bounds.js";
import { factorOfTerm } from "./divisibility.js";
import { exactQuotient, split, splitByCommonFactor, splitByResidues, splitExactly, splitKeeping } from "./factor.js";
import { highest, lowest } from "./inequality.js";
import {
  constantForm,
  fromLinear,
  type LinearForm,
  linearForm,
  plus,
  shifted,
  type Term,
  TOO_LARGE,
  termForm,
  times,
} from "./linear.js";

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

/** The value of a divisor that is a positive number. */
const numberOf = ({ terms, constant }: LinearForm): number | undefined =>
  terms.length === 0 && constant > 0 ? constant : undefined;

/** `(a * 3 + 3) // 4` is `a` for `a` up to 3, since the numerator is `a * 4 + (3 - a)`. The remainder is `3 - a`. */
export const congruent: Step = (op, numerator, divisor) => {
  const by = numberOf(divisor);
  const found = by ? splitByResidues(numerator, by) : undefined;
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

/** `(7 - i) // 4` is `1 - i // 4`, and the remainder is `3 - i % 4`, where `i` is not negative. */
export const flipped: Step = (op, numerator, divisor, divide) => {
  const by = numberOf(divisor);
  const { terms, constant } = numerator;
  // Positive terms come first.
  if (!by || !(terms[0]?.factor < 0) || !(highest(numerator) <= constant)) return undefined;
  const turns = Math.floor(constant / by);
  const last = constantForm(by - 1);
  const remaining = divide(op, plus(last, plus(numerator, divisor, -turns), -1), divisor);
  return plus(op === "FLOOR_DIV" ? constantForm(turns) : last, remaining, -1);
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

/** `(m + x) % 4` is `x % 4` where `m` is known to be a multiple of 4. The quotient is `m // 4` if `x` is below 4. */
export const knownMultiples: Step = (op, numerator, divisor, divide) => {
  const by = numberOf(divisor);
  const terms = by ? numerator.terms.filter((term) => factorOfTerm(term) % by === 0) : [];
  if (terms.length === 0) return undefined;
  const multiple = { terms, constant: 0 };
  const rest = plus(numerator, multiple, -1);
  if (op === "FLOOR_MOD") return divide(op, rest, divisor);
  const turns = rest.terms.length > 0 || rest.constant !== 0 ? bounded(op, rest, divisor, divide) : undefined;
  return turns && plus(divide(op, multiple, divisor), turns);
};

/** `(x - x % 4) // 2` is `x // 4 * 2`: a number less its remainder is a multiple of the divisor. */
export const roundedDown: Step = (op, numerator, divisor, divide) => {
  for (const { atom, factor } of numerator.terms) {
    const [x, by] = operandsOf("FLOOR_MOD", atom) ?? [];
    const cancels = (part: Term): boolean =>
      numerator.terms.some((term) => term.factor === -factor * part.factor && sameGraph(term.atom, part.atom));
    if (!x || !by || x.terms.length === 0 || !x.terms.every(cancels)) continue;
    const rest = plus(plus(numerator, termForm(atom), -factor), x, factor);
    return divide(op, plus(rest, times(divide("FLOOR_DIV", x, by), by), -factor), divisor);
  }
  return undefined;
};

/** Whether a term is a row of which another is the column, so that their loops may yet become one. */
const isRowIn = ({ terms }: LinearForm, row: Term): boolean =>
  terms.some(
    ({ atom, factor }) =>
      atom.ranges.length > 0 && Math.abs(factor) * (Number(bounds(atom).max) + 1) === Math.abs(row.factor),
  );

/** `a * 10 % 9` is `a % 9`. A quotient would gain a term, so it follows only to take out a common factor next. */
export const smallerFactors: Step = (op, numerator, divisor, divide) => {
  const by = numberOf(divisor);
  const large = by ? numerator.terms.filter(({ factor }) => Math.abs(factor) > by) : [];
  if (!by || large.length === 0 || large.some((term) => isRowIn(numerator, term))) return undefined;
  const residues = numerator.terms.map(({ factor }) => factor % by);
  const { quotient, rest } = splitKeeping(numerator, by, residues);
  // A numerator that is never negative stays so.
  const turns = lowest(numerator) >= 0 ? Math.min(Math.floor(lowest(rest) / by), 0) : 0;
  const smaller = plus(rest, divisor, -turns);
  if (op === "FLOOR_MOD") return divide(op, smaller, divisor);
  const remaining = commonFactor(op, smaller, divisor, divide);
  return remaining && plus(shifted(quotient, turns), remaining);
};

/** In the order of the rules. */
// biome-ignore format: one list
const STEPS = [
  bounded, congruent, multiples, commonFactor, flipped, divOfDiv, divisionOfMod, knownMultiples, roundedDown, smallerFactors,
];

const divideTo =
  (depth: number): Divide =>
  (op, numerator, divisor) => {
    if (depth > 0 && numerator !== TOO_LARGE && divisor !== TOO_LARGE) {
      for (const step of STEPS) {
        const form = step(op, numerator, divisor, divideTo(depth - 1));
        if (form) return form;
      }
    }
    return dividePlainly(op, numerator, divisor);
  };

/** Takes every step that applies, as the rules would. The limit on their number keeps the call stack short. */
export const divideFully: Divide = /* @__PURE__ */ divideTo(12);
