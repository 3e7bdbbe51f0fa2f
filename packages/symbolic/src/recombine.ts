// Puts the digits of an index together again, wherever in a sum they are and however they are scaled. A remainder's
// partner is found by simplifying the matching quotient, since the two may no longer have one numerator.
import type { UOp } from "@weft/uop";
import { divideFully, operandsOf } from "./division.js";
import { partsWithout } from "./factor.js";
import { type LinearForm, monomial, partsOf, plus, same, termForm, times } from "./linear.js";

/** `(numerator % divisor) * scale`, as a term of a sum. */
interface Digit {
  readonly remainder: UOp;
  readonly numerator: LinearForm;
  readonly divisor: LinearForm;
  readonly scale: LinearForm;
}

function digitsOf({ terms }: LinearForm): Digit[] {
  const digits: Digit[] = [];
  if (terms.length < 2) return digits;
  for (const { atom, factor } of terms) {
    if (atom.op !== "FLOOR_MOD" && atom.op !== "MUL") continue;
    const parts = partsOf(atom);
    for (const remainder of parts) {
      const operands = operandsOf("FLOOR_MOD", remainder);
      if (!operands) continue;
      const scale = monomial(partsWithout(parts, [remainder]), factor);
      digits.push({ remainder, numerator: operands[0], divisor: operands[1], scale });
    }
  }
  return digits;
}

const quotients = /* @__PURE__ */ new WeakMap<UOp, LinearForm>();

function quotientOf({ remainder, numerator, divisor }: Digit): LinearForm {
  const quotient = quotients.get(remainder) ?? divideFully("FLOOR_DIV", numerator, divisor);
  quotients.set(remainder, quotient);
  return quotient;
}

/** Whether `part` has terms, and the form has them all. */
const contains = (form: LinearForm, part: LinearForm): boolean =>
  part.terms.length > 0 &&
  part.terms.every(({ atom, factor }) => form.terms.some((term) => term.factor === factor && same(term.atom, atom)));

/** The form with `high * divisor` and the digit, both at the digit's scale, exchanged for their sum. */
const exchange = (form: LinearForm, digit: Digit, high: LinearForm, sum: LinearForm): LinearForm =>
  plus(form, times(digit.scale, plus(sum, plus(times(high, digit.divisor), termForm(digit.remainder)), -1)));

const hasAbove = (form: LinearForm, { scale, divisor }: Digit, high: LinearForm): boolean =>
  contains(form, times(times(scale, divisor), high));

/** `(x // c) * c + x % c` is `x`. */
export function joinQuotient(form: LinearForm): LinearForm | undefined {
  const digit = digitsOf(form).find((low) => hasAbove(form, low, quotientOf(low)));
  return digit && exchange(form, digit, quotientOf(digit), digit.numerator);
}

/** `((x // c + y) % d) * c + x % c` is `(x + y * c) % (c * d)`. */
export function joinDigits(form: LinearForm): LinearForm | undefined {
  const digits = digitsOf(form);
  for (const low of digits) {
    for (const high of digits) {
      if (high === low || !contains(high.numerator, quotientOf(low))) continue;
      if (!hasAbove(form, low, termForm(high.remainder))) continue;
      const numerator = plus(low.numerator, times(plus(high.numerator, quotientOf(low), -1), low.divisor));
      const joined = divideFully("FLOOR_MOD", numerator, times(low.divisor, high.divisor));
      return exchange(form, low, termForm(high.remainder), joined);
    }
  }
  return undefined;
}
