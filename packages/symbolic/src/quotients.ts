// Quotients within a larger form: those that add up to their numerator, and one that is compared.
import type { UOp } from "@weft/uop";
import { divideFully, operandsOf } from "./division.js";
import { gcd } from "./factor.js";
import { highest, lowest } from "./inequality.js";
import {
  constantForm,
  type LinearForm,
  opposite,
  plus,
  shifted,
  type Term,
  TOO_LARGE,
  termForm,
  times,
} from "./linear.js";

/** The most quotients that may add up to one numerator. */
const MAX_QUOTIENTS = 64;

const quotientsIn = ({ terms }: LinearForm): Term[] => terms.filter(({ atom }) => atom.op === "FLOOR_DIV");

/** By how much the numerator of a quotient is above `x`, if that is a number and its divisor is `by`. */
function offsetOf(atom: UOp, x: LinearForm, by: number): number | undefined {
  const [numerator] = (atom.src[1].value === by && operandsOf("FLOOR_DIV", atom)) || [];
  const gap = numerator?.terms.length === x.terms.length ? plus(numerator, x, -1) : TOO_LARGE;
  return gap !== TOO_LARGE && gap.terms.length === 0 ? gap.constant : undefined;
}

/**
 * Hermite's identity: `x // 3 + (x + 1) // 3 + (x + 2) // 3` is `x`, and with steps of `s` the sum is `x // s`. It
 * applies wherever it leaves fewer quotients, so those that are missing, or that bounds have settled, are subtracted.
 */
export function joinConsecutive(form: LinearForm): LinearForm | undefined {
  const quotients = quotientsIn(form);
  if (quotients.length < 2) return undefined;
  for (const { atom: first, factor } of quotients) {
    const [x, divisor] = operandsOf("FLOOR_DIV", first) ?? [];
    if (!x || !divisor || divisor.terms.length > 0) continue;
    const by = divisor.constant;
    const present = quotients.flatMap((term) => {
      const offset = term.factor * factor > 0 ? offsetOf(term.atom, x, by) : undefined;
      return offset === undefined ? [] : { atom: term.atom, offset };
    });
    const step = present.reduce((shared, { offset }) => gcd(shared, offset), by);
    if (present.length < 2 || by / step > MAX_QUOTIENTS) continue;
    let joined = plus(form, divideFully("FLOOR_DIV", x, constantForm(step)), factor);
    for (let offset = 0; offset < by; offset += step) {
      const found = present.find((each) => (each.offset - offset) % by === 0);
      const quotient = found
        ? shifted(termForm(found.atom), (offset - found.offset) / by)
        : divideFully("FLOOR_DIV", shifted(x, offset), divisor);
      joined = plus(joined, quotient, -factor);
    }
    if (joined !== TOO_LARGE && quotientsIn(joined).length < quotients.length) return joined;
  }
  return undefined;
}

/**
 * A form without its quotient, that is negative just when the given one is: `x // c < n` is `x < n * c`. The limit must
 * be the same in every loop, or the product would be computed where the quotient may not have been.
 */
export function withoutQuotient(form: LinearForm): LinearForm | undefined {
  const quotients = quotientsIn(form);
  if (quotients.length !== 1 || Math.abs(quotients[0].factor) !== 1) return undefined;
  const [{ atom, factor }] = quotients;
  const [x, divisor] = operandsOf("FLOOR_DIV", atom) ?? [];
  if (!x || !divisor) return undefined;
  const rest = plus(factor > 0 ? form : opposite(form), termForm(atom), -1);
  const limit = times(rest, divisor);
  // A product past 2^31 would make all a kernel's indices 64 bits wide.
  const isNarrow = limit.terms.length === 0 || (lowest(limit) > -(2 ** 31) && highest(limit) < 2 ** 31);
  if (!isNarrow || limit.terms.some((term) => term.atom.ranges.length > 0)) return undefined;
  return factor > 0 ? plus(x, limit) : opposite(plus(x, limit));
}
