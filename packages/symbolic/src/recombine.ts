// Puts the digits of an index together again, wherever in a sum they are and however they are scaled. A remainder's
// partner is found by simplifying the matching quotient, since the two may no longer have one numerator.
import type { UOp } from "@weft/uop";
import { sameGraph } from "@weft/uop/internal";
import { divideFully, operandsOf } from "./division.js";
import { exactQuotient, partsWithout } from "./factor.js";
import { constantForm, type LinearForm, monomial, partsOf, plus, type Term, termForm, times } from "./linear.js";

/** `(numerator % divisor) * scale`, as a term of a sum. */
interface Digit {
  readonly remainder: UOp;
  readonly numerator: LinearForm;
  readonly divisor: LinearForm;
  readonly scale: LinearForm;
}

const mayHaveDigits = ({ atom }: Term): boolean => atom.op === "FLOOR_MOD" || atom.op === "MUL";

function digitsIn({ atom, factor }: Term): Digit[] {
  const parts = partsOf(atom);
  return parts.flatMap((remainder) => {
    const operands = operandsOf("FLOOR_MOD", remainder);
    if (!operands) return [];
    const scale = monomial(partsWithout(parts, [remainder]), factor);
    return { remainder, numerator: operands[0], divisor: operands[1], scale };
  });
}

const digitsOf = ({ terms }: LinearForm): Digit[] =>
  terms.length > 1 && terms.some(mayHaveDigits) ? terms.filter(mayHaveDigits).flatMap(digitsIn) : [];

/** A number of which a digit is the remainder, and its quotient by the digit's divisor. */
interface Whole {
  readonly value: LinearForm;
  readonly quotient: LinearForm;
}

const quotients = /* @__PURE__ */ new WeakMap<UOp, LinearForm>();

/** Whether `part` has terms, and the form has them all. */
const contains = (form: LinearForm, part: LinearForm): boolean =>
  part.terms.length > 0 &&
  part.terms.every(({ atom, factor }) =>
    form.terms.some((term) => term.factor === factor && sameGraph(term.atom, atom)),
  );

const isAtom = (form: LinearForm, atom: UOp): boolean =>
  form.terms.length === 1 && form.constant === 0 && contains(form, termForm(atom));

/** Numerators and divisors that give a quotient: `(x // a + y) // b` is also `(x + y * a) // (a * b)`. */
function readingsOf(quotient: UOp): (readonly [LinearForm, LinearForm])[] {
  const [numerator, divisor] = operandsOf("FLOOR_DIV", quotient) ?? [];
  if (!numerator || !divisor) return [];
  const readings = [[numerator, divisor] as const];
  for (const { atom, factor } of numerator.terms) {
    const [x, a] = (factor === 1 && operandsOf("FLOOR_DIV", atom)) || [];
    if (x && a) readings.push([plus(x, times(plus(numerator, termForm(atom), -1), a)), times(a, divisor)]);
  }
  return readings;
}

/** The whole of a digit whose quotient is in `pool`, times `scale`. Either of the two may lead to the other. */
function findWhole({ remainder, numerator, divisor }: Digit, pool: LinearForm, scale: LinearForm): Whole | undefined {
  const quotient = quotients.get(remainder) ?? divideFully("FLOOR_DIV", numerator, divisor);
  quotients.set(remainder, quotient);
  if (contains(pool, times(scale, quotient))) return { value: numerator, quotient };
  for (const part of pool.terms.flatMap(({ atom }) => partsOf(atom))) {
    if (part.op !== "FLOOR_DIV" || !contains(pool, times(scale, termForm(part)))) continue;
    for (const [above, stride] of readingsOf(part)) {
      // The quotient may have divided a larger number by more, or what was left of this one by less.
      const [more, less] = [exactQuotient(stride, divisor), exactQuotient(divisor, stride)];
      const value = more ? divideFully("FLOOR_DIV", above, more) : numerator;
      const isPartner = more
        ? isAtom(divideFully("FLOOR_MOD", value, divisor), remainder)
        : less && isAtom(divideFully("FLOOR_DIV", divideFully("FLOOR_DIV", value, less), stride), part);
      if (isPartner) return { value, quotient: termForm(part) };
    }
  }
  return undefined;
}

/** The form with `high * divisor` and the digit, both at the digit's scale, exchanged for their sum. */
const exchange = (form: LinearForm, digit: Digit, high: LinearForm, sum: LinearForm): LinearForm =>
  plus(form, times(digit.scale, plus(sum, plus(times(high, digit.divisor), termForm(digit.remainder)), -1)));

/** `(x // c) * c + x % c` is `x`. */
export function joinQuotient(form: LinearForm): LinearForm | undefined {
  for (const digit of digitsOf(form)) {
    const whole = findWhole(digit, form, times(digit.scale, digit.divisor));
    if (whole) return exchange(form, digit, whole.quotient, whole.value);
  }
  return undefined;
}

/** `((x // c + y) % d) * c + x % c` is `(x + y * c) % (c * d)`. */
export function joinDigits(form: LinearForm): LinearForm | undefined {
  const digits = digitsOf(form);
  for (const low of digits) {
    const place = times(low.scale, low.divisor);
    for (const high of digits) {
      const isNext = high !== low && contains(form, times(place, termForm(high.remainder)));
      const whole = isNext && findWhole(low, high.numerator, constantForm(1));
      if (!whole) continue;
      const numerator = plus(whole.value, times(plus(high.numerator, whole.quotient, -1), low.divisor));
      const joined = divideFully("FLOOR_MOD", numerator, times(low.divisor, high.divisor));
      return exchange(form, low, termForm(high.remainder), joined);
    }
  }
  return undefined;
}
