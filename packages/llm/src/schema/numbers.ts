// JSON's numbers within bounds. A beginning is allowed only if an ending is known for it, and each ending is checked by
// reading the whole number, so rounding can never carry one out of bounds.
import { type Grammar, type Language, NOTHING, shortestOf } from "./grammar.js";

export interface NumberRange {
  readonly minimum: number;
  readonly maximum: number;
  readonly exclusiveMinimum: number;
  readonly exclusiveMaximum: number;
  /** A whole number, if the value must be a multiple of one. */
  readonly step: number | undefined;
}

export function isInRange(value: number, range: NumberRange): boolean {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, step } = range;
  const isWithin = value >= minimum && value <= maximum && value > exclusiveMinimum && value < exclusiveMaximum;
  return isWithin && (step === undefined || value % step === 0);
}

/** How many digits a number may have, unless its bounds need more. Integers this long are exact. */
const INTEGER_DIGITS = 15;
const DECIMAL_DIGITS = 20;

const roundUp = (value: bigint, step: bigint): bigint => ((value + step - 1n) / step) * step;

/** A number that is not negative, as its shortest digits times a power of ten. */
function decimalOf(value: number): { digits: bigint; scale: number } {
  const [mantissa, exponent] = value.toExponential().split("e");
  const digits = mantissa.replace(".", "");
  return { digits: BigInt(digits), scale: Number(exponent) - digits.length + 1 };
}

/** The numbers just at and just above `low`, with each count of decimals that could matter below `high`. */
function roundingsOf(low: number, high: number, step: number | undefined): string[] {
  const { digits, scale } = decimalOf(low);
  const finest = Math.min(scale, high > 0 && high < Infinity ? decimalOf(high).scale : 0, 0);
  const roundings: string[] = [];
  for (let decimals = 0; decimals <= (step ? 0 : DECIMAL_DIGITS - finest); decimals++) {
    const shift = 10n ** BigInt(Math.abs(scale + decimals));
    const floor = scale + decimals < 0 ? digits / shift : digits * shift;
    // Past 2^53, adding one does not change the number that is read.
    for (const scaled of [floor, floor + 1n, floor + (floor >> 51n)]) {
      const text = String(roundUp(scaled, BigInt(step ?? 1))).padStart(decimals + 1, "0");
      roundings.push(decimals === 0 ? text : `${text.slice(0, -decimals)}.${text.slice(-decimals)}`);
    }
  }
  return roundings;
}

const WHOLE = /^(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d\d?)?$/;
const EXPONENTS = /* @__PURE__ */ ["", "-", "+"].flatMap((sign) => Array.from({ length: 100 }, (_, i) => sign + i));

/** The numbers of one sign, without it. Zero counts as positive. */
function magnitudes(g: Grammar, range: NumberRange, sign: 1 | -1): Language {
  const { step } = range;
  const ends = [Math.max(range.minimum, range.exclusiveMinimum), Math.min(range.maximum, range.exclusiveMaximum)];
  const low = Math.max(Math.min(sign * ends[0], sign * ends[1]), 0);
  const high = Math.max(sign * ends[0], sign * ends[1]);
  const isValid = (text: string): boolean =>
    WHOLE.test(text) && isInRange(sign * Number(text), range) && (sign > 0 || Number(text) > 0);
  const lowest = roundingsOf(low, high, step).filter(isValid);
  if (lowest.length === 0) return NOTHING;
  const maxLength = Math.max(step ? INTEGER_DIGITS : DECIMAL_DIGITS, lowest[0].length + (step ? 0 : 2));
  const beginning = step ? /^(0|[1-9]\d*)$/ : /^(0|[1-9]\d*)(\.\d*|(\.\d+)?[eE][+-]?\d{0,2})?$/;

  /** The least valid integer that begins with the digits, which is also the shortest. */
  function lengthened(digits: string): string | undefined {
    for (let padded = digits; padded.length <= maxLength && Number(padded) <= high; padded += "0") {
      const text = String(roundUp(BigInt(padded), BigInt(step ?? 1)));
      if (text.startsWith(digits) && isValid(text)) return text;
    }
    return undefined;
  }

  /** A valid number that begins with the text. The least such either pads the text with zeros, or is next to the bound. */
  function completed(text: string): string | undefined {
    if (!beginning.test(text)) return undefined;
    if (isValid(text)) return text;
    if (/e/i.test(text)) return shortestOf(EXPONENTS.map((ending) => text + ending).filter(isValid));
    const padded = text.includes(".") ? [`${text}0`].find(isValid) : lengthened(text);
    return shortestOf([padded, lowest.find((each) => each.startsWith(text))]);
  }

  function after(text: string, whole: string | undefined): Language {
    return g.custom(whole?.slice(text.length), (byte) => {
      const longer = text + String.fromCharCode(byte);
      const found = completed(longer);
      const known = whole?.startsWith(longer) ? whole : undefined;
      return after(longer, shortestOf([known, found && found.length <= maxLength ? found : undefined]));
    });
  }
  return after("", lowest[0]);
}

export function numberOf(g: Grammar, range: NumberRange): Language {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, step } = range;
  return g.named(`number ${[minimum, maximum, exclusiveMinimum, exclusiveMaximum, step]}`, () =>
    g.choice([magnitudes(g, range, 1), g.sequence(g.literal("-"), magnitudes(g, range, -1))]),
  );
}
