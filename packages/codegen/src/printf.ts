// The formats of print statements: the part of C's `printf` that every device can follow.
import { type DType, dtypes } from "@weft/dtype";

const CONVERSION = /%(?:%|(0?)([1-9]\d?)?(?:\.(\d\d?))?([duxfeg]))?/g;

/** The type that each conversion of a format takes, or undefined if the format holds anything else. */
export function typesOfFormat(format: string): DType[] | undefined {
  const conversions = [...format.matchAll(CONVERSION)].filter(([text]) => text !== "%%");
  const isSound = conversions.every(([, , , digits, letter]) => letter && (!digits || "feg".includes(letter)));
  if (!isSound || format.includes("\0")) return undefined;
  return conversions.map(([, , , , letter]) =>
    letter === "d" ? dtypes.int32 : "ux".includes(letter) ? dtypes.uint32 : dtypes.float32,
  );
}

const exponential = (size: number, digits: number): string => size.toExponential(digits).replace(/(?<=e.)\d$/, "0$&");

function fixed(size: number, digits: number): string {
  // `toFixed` turns to an exponent here, where every float is whole.
  return size < 1e21 ? size.toFixed(digits) : BigInt(size) + (0).toFixed(digits).slice(1);
}

function digitsOf(size: number, letter: string, digits: number): string {
  if (!Number.isFinite(size)) return Number.isNaN(size) ? "nan" : "inf";
  if (letter === "f") return fixed(size, digits);
  if (letter === "e") return exponential(size, digits);
  if (letter !== "g") return size.toString(letter === "x" ? 16 : 10);
  const places = Math.max(digits, 1) - 1;
  const power = Number(size.toExponential(places).split("e")[1]);
  const text = power < -4 || power > places ? exponential(size, places) : fixed(size, Math.min(100, places - power));
  return text.includes(".") ? text.replace(/\.?0*(?=e|$)/, "") : text;
}

/** The line that a sound format makes of its values. */
export function formatLine(format: string, values: readonly number[]): string {
  let next = 0;
  return format.replace(CONVERSION, (text, zero, width = 0, digits = 6, letter = "") => {
    if (text === "%%") return "%";
    const value = values[next++];
    const sign = value < 0 || Object.is(value, -0) ? "-" : "";
    const size = digitsOf(Math.abs(value), letter, Number(digits));
    return (sign + (zero && Number.isFinite(value) ? size.padStart(width - sign.length, "0") : size)).padStart(width);
  });
}
