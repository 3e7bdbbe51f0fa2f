// Dividing one form by another, as polynomials.
import type { UOp } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { bounds } from "./bounds/bounds.js";
import { highest, isBelow, isLooseQuotient, isNonNegative, lowest } from "./inequality.js";
import {
  constantForm,
  type LinearForm,
  monomial,
  partsOf,
  plus,
  shifted,
  type Term,
  TOO_LARGE,
  termForm,
  times,
} from "./linear.js";

/** A form as `quotient * divisor + rest`. */
export interface Split {
  readonly quotient: LinearForm;
  readonly rest: LinearForm;
}

/** The greatest common divisor, which is never negative. */
export function gcd(first: number, second: number): number {
  let [a, b] = [first, second];
  while (b !== 0) [a, b] = [b, a % b];
  return Math.abs(a);
}

/** The greatest number that divides `multiple` and the factor of every term. */
export const sharedFactor = ({ terms }: LinearForm, multiple: number): number =>
  terms.reduce((shared, { factor }) => gcd(shared, factor), multiple);

/** A form over a number that divides its constant and the factor of every term. */
export const dividedBy = ({ terms, constant }: LinearForm, divisor: number): LinearForm => ({
  terms: terms.map(({ atom, factor }) => ({ atom, factor: factor / divisor })),
  constant: constant / divisor,
});

/** The parts that are left once each of `taken` is taken away once, if it is there. */
export function partsWithout(parts: readonly UOp[], taken: readonly UOp[]): UOp[] {
  const left = [...parts];
  for (const part of taken) {
    const position = left.findIndex((other) => sameGraph(other, part));
    if (position >= 0) left.splice(position, 1);
  }
  return left;
}

/** Takes every multiple of the divisor's first term out of a form. The form's constant stays in the rest. */
export function split(form: LinearForm, divisor: LinearForm): Split {
  // A cap on long division, whose steps can put terms back as well as take them out.
  const MAX_STEPS = 32;
  if (divisor.terms.length === 0) {
    const [multiples, others]: Term[][] = [[], []];
    for (const term of form.terms) {
      if (term.factor % divisor.constant !== 0) others.push(term);
      else multiples.push({ atom: term.atom, factor: term.factor / divisor.constant });
    }
    return { quotient: { terms: multiples, constant: 0 }, rest: { terms: others, constant: form.constant } };
  }
  const [lead] = divisor.terms;
  const leadParts = partsOf(lead.atom);
  let [quotient, rest] = [constantForm(0), form];
  for (let step = 0; step < MAX_STEPS; step++) {
    const [multiple] = rest.terms
      .map(({ atom, factor }) => ({ parts: partsOf(atom), factor }))
      .filter(({ parts, factor }) => factor % lead.factor === 0 && partsWithout(leadParts, parts).length === 0)
      .sort((a, b) => b.parts.length - a.parts.length);
    if (!multiple) break;
    const part = monomial(partsWithout(multiple.parts, leadParts), multiple.factor / lead.factor);
    [quotient, rest] = [plus(quotient, part), plus(rest, times(part, divisor), -1)];
  }
  return { quotient, rest };
}

/** The split whose rest is shown to be from 0 up to the divisor, if there is one: the floored quotient and remainder. */
export function splitExactly(form: LinearForm, divisor: LinearForm): Split | undefined {
  const isConstant = divisor.terms.length === 0;
  if (isConstant && !(divisor.constant > 0)) return undefined;
  const { quotient, rest } = split(form, divisor);
  // With a variable divisor, one turn less is what a flipped axis needs.
  const turns = isConstant ? Math.floor(lowest(rest) / divisor.constant) : isNonNegative(rest) ? 0 : -1;
  const isShown = isConstant && highest(rest) < (turns + 1) * divisor.constant;
  if (isConstant && !isShown && !rest.terms.some(({ atom }) => isLooseQuotient(atom))) return undefined;
  const found = { quotient: shifted(quotient, turns), rest: plus(rest, divisor, -turns) };
  if (found.quotient === TOO_LARGE || found.rest === TOO_LARGE) return undefined;
  return isShown || (isBelow(found.rest, divisor) && isNonNegative(found.rest)) ? found : undefined;
}

/** Splits a form by a positive number so that each term keeps the given factor, which is congruent to its own. */
export function splitKeeping(form: LinearForm, divisor: number, factors: readonly number[]): Split {
  const rest = form.terms.reduce(
    (sum, { atom }, i) => plus(sum, termForm(atom), factors[i]),
    constantForm(form.constant),
  );
  const multiple = plus(form, rest, -1);
  return { quotient: multiple === TOO_LARGE ? multiple : dividedBy(multiple, divisor), rest };
}

/** Like `splitExactly` for a positive number, but a factor may give way to any that is congruent to it. */
export function splitByResidues(form: LinearForm, divisor: number): Split | undefined {
  const [residues, widths]: number[][] = [[], []];
  let spread = 0;
  for (const { atom, factor } of form.terms) {
    const { min, max } = bounds(atom);
    const [residue, width] = [factor - divisor * Math.round(factor / divisor), Number(max) - Number(min)];
    // A quotient keeps its factor, or its remainder would no longer be seen as a digit of the same number.
    if (atom.op === "FLOOR_DIV" && residue !== 0) return undefined;
    spread += Math.abs(residue) * width;
    if (!(spread < divisor) || !Number.isSafeInteger(factor - residue)) return undefined;
    residues.push(residue);
    widths.push(width);
  }
  // The residue on the other side of 0 is over half the divisor, so at most one term, of two values, can take it.
  const others = residues.flatMap((residue, i) =>
    widths[i] === 1 && residue !== 0 ? [residues.with(i, residue - Math.sign(residue) * divisor)] : [],
  );
  for (const factors of [residues, ...others]) {
    const { quotient, rest } = splitKeeping(form, divisor, factors);
    const found = splitExactly(rest, constantForm(divisor));
    if (found) return { quotient: plus(quotient, found.quotient), rest: found.rest };
  }
  return undefined;
}

/** `form / divisor`, if that leaves nothing over. The divisor is positive. */
export function exactQuotient(form: LinearForm, divisor: LinearForm): LinearForm | undefined {
  const { quotient, rest } = split(form, divisor);
  const turns = divisor.terms.length === 0 ? rest.constant / divisor.constant : 0;
  const isExact = rest.terms.length === 0 && Number.isInteger(turns) && rest.constant === turns * divisor.constant;
  return isExact && quotient !== TOO_LARGE ? shifted(quotient, turns) : undefined;
}

/**
 * Splits a form by the largest factor that its larger terms share with `multiple`, a constant or a single term, and
 * that its smaller terms stay below. With a `multiple` of 0, any number may be that factor.
 */
export function splitByCommonFactor(
  form: LinearForm,
  multiple: LinearForm,
): (Split & { readonly common: LinearForm }) | undefined {
  const [lead] = multiple.terms;
  if (lead && (multiple.terms.length > 1 || multiple.constant !== 0)) return undefined;
  let [parts, factor] = lead ? [partsOf(lead.atom), lead.factor] : [[], multiple.constant];
  // Residues would make a mask's sum differ from its address, and so cost additions. In a division they save more.
  const mayRegroup = factor !== 0;
  const weight = ({ atom }: Term): number => (lead ? partsOf(atom).length : 0);
  for (const term of form.terms.toSorted((a, b) => weight(b) - weight(a) || Math.abs(b.factor) - Math.abs(a.factor))) {
    const shared = partsWithout(parts, partsWithout(parts, partsOf(term.atom)));
    const divides = gcd(factor, term.factor);
    if (shared.length === parts.length && divides === factor) continue;
    [parts, factor] = [shared, divides];
    if (parts.length === 0 && factor === 1) break;
    const common = monomial(parts, factor);
    const found =
      splitExactly(form, common) ?? (mayRegroup && parts.length === 0 ? splitByResidues(form, factor) : undefined);
    if (found) return { ...found, common };
  }
  return undefined;
}
