// A tensor's elements as text, laid out as PyTorch prints them.
import { dtypes, type Scalar } from "@weft/dtype";
import { elementsOf } from "@weft/uop/internal";
import { scoped } from "./lifetime.js";
import { assertNoExtra, flag, readOptions, shapeOf, show, wholeNumber } from "./ops/arguments.js";
import { cat } from "./ops/joining.js";
import { read } from "./read.js";
import type { Tensor } from "./tensor.js";

/** The options of `format` and `print`, which are those of `torch.set_printoptions`. */
export interface FormatOptions {
  /** The digits after the point: 4 unless given. */
  readonly precision?: number;
  /** A tensor with more elements than this is shortened: 1000 unless given. It may be `Infinity`. */
  readonly threshold?: number;
  /** How many positions a shortened dimension shows at each end: 3 unless given. */
  readonly edgeitems?: number;
  /** The length at which a row wraps: 80 unless given. */
  readonly linewidth?: number;
  /** Turns scientific notation on or off. Left out, the elements decide. */
  readonly sciMode?: boolean;
}

const PREFIX = "tensor(";

/** Rounds an exact tie to the even digit, as C does. JavaScript would round it away from zero. */
function rounded(size: number, precision: number, isScientific: boolean): string {
  const write = (digits: number): string[] =>
    // `toFixed` turns scientific from 1e21 on, where every float is a whole number.
    isScientific
      ? size.toExponential(digits).split("e")
      : [size < 1e21 ? size.toFixed(digits) : `${BigInt(size)}${(0).toFixed(digits).slice(1)}`];
  const [[digits, power], [exact, exactPower]] = [write(precision), write(100)];
  const cut = exact.slice(0, precision - 100);
  const roundsDown = /^50*$/.test(exact.slice(precision - 100)) && /[02468]\.?$/.test(cut);
  const [mantissa, exponent] = roundsDown ? [cut.replace(/\.$/, ""), exactPower] : [digits, power];
  return isScientific ? `${mantissa}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}` : mantissa;
}

/** Each float as text, in one notation for all, and the width of a column. Zeros and what is not finite decide neither. */
function floatTexts(values: readonly number[], precision: number, sciMode: boolean | undefined): [string[], number] {
  const decides = (value: number): boolean => value !== 0 && Number.isFinite(value);
  const sizes = values.filter(decides).map(Math.abs);
  const [least, greatest] = [
    sizes.reduce((a, b) => Math.min(a, b), Infinity),
    sizes.reduce((a, b) => Math.max(a, b), 0),
  ];
  const isWhole = sizes.every(Number.isInteger);
  const isScientific = sciMode ?? (greatest / least > 1000 || greatest > 1e8 || least < 1e-4);
  const texts = values.map((value) => {
    const [sign, size] = [value < 0 || Object.is(value, -0) ? "-" : "", Math.abs(value)];
    if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : `${sign}inf`;
    return isWhole && !isScientific
      ? `${sign}${rounded(size, 0, false)}.`
      : sign + rounded(size, precision, isScientific);
  });
  return [texts, widest(texts.filter((_, i) => decides(values[i])))];
}

const widest = (texts: readonly string[]): number => texts.reduce((width, { length }) => Math.max(width, length), 1);

function textsOf(x: Tensor, values: readonly Scalar[], precision: number, sciMode?: boolean): [string[], number] {
  if (x.dtype.kind === "float") return floatTexts(values.map(Number), precision, sciMode);
  const texts = values.map((value) => (x.dtype === dtypes.bool ? (value ? "True" : "False") : String(value)));
  return [texts, widest(texts)];
}

/** The texts in nested brackets. `gaps` has, for each axis, the position at which some were left out, if any were. */
function layOut(
  texts: readonly string[],
  width: number,
  shape: readonly number[],
  gaps: readonly (number | undefined)[],
  linewidth: number,
): string {
  let next = 0;
  function block(axis: number): string {
    if (axis === shape.length) return texts[next++].padStart(width);
    const [indent, depth, gap] = [PREFIX.length + axis, shape.length - axis, gaps[axis]];
    const items = Array.from({ length: shape[axis] }, () => block(axis + 1));
    if (gap !== undefined) items.splice(gap, 0, depth === 1 ? " ..." : "...");
    const perLine = depth === 1 ? Math.max(Math.floor((linewidth - indent) / (width + 2)), 1) : 1;
    const newLine = `,${"\n".repeat(Math.max(depth - 1, 1))}${" ".repeat(indent + 1)}`;
    return `[${items.map((item, i) => (i === 0 ? "" : i % perLine === 0 ? newLine : ", ") + item).join("")}]`;
  }
  return block(0);
}

/** What the elements do not show. Floats are taken to be float32, and integers int32. */
function notesOn(x: Tensor): string[] {
  const { dtype, shape } = x;
  const isEmpty = shape.includes(0);
  const isPlain = dtype === dtypes.float32 || (!isEmpty && (dtype === dtypes.int32 || dtype === dtypes.bool));
  const notes = isEmpty && shape.length > 1 ? [`size=(${shape.join(", ")})`] : [];
  return [...notes, ...(isPlain ? [] : [`dtype=${dtype}`]), ...(x.requiresGrad ? ["requires_grad=True"] : [])];
}

function describe(name: string, x: Tensor, options: FormatOptions | undefined): Promise<string> {
  const given = readOptions(name, options, ["precision", "threshold", "edgeitems", "linewidth", "sciMode"]);
  const precision = wholeNumber(name, "precision", given.precision ?? 4, 0);
  if (precision > 99) throw new RangeError(`${name}: precision must be at most 99, but is ${show(precision)}`);
  const threshold =
    given.threshold === Infinity ? Infinity : wholeNumber(name, "threshold", given.threshold ?? 1000, 0);
  const edge = wholeNumber(name, "edgeitems", given.edgeitems ?? 3, 1);
  const linewidth = wholeNumber(name, "linewidth", given.linewidth ?? 80, 1);
  flag(name, "sciMode", given.sciMode);
  const count = elementsOf(shapeOf(name, x));
  const gaps = x.shape.map((size) => (count > threshold && size > 2 * edge ? edge : undefined));
  const notes = notesOn(x);
  return scoped(() => {
    // Only what is shown comes to the host.
    const ends = (part: Tensor, dim: number): Tensor =>
      cat(
        [0, -edge].map((start) => part.narrow(dim, start, edge)),
        { dim },
      );
    const shown = gaps.reduce((part, gap, dim) => (gap ? ends(part, dim) : part), x.detach());
    return read(shown, name, (data) => {
      const [texts, width] = textsOf(shown, [...data], precision, given.sciMode);
      let text = PREFIX + (count === 0 ? "[]" : layOut(texts, width, shown.shape, gaps, linewidth));
      let line = text.length - text.lastIndexOf("\n") + 1;
      for (const note of notes) {
        const wraps = line + note.length + 2 > linewidth;
        text += wraps ? `,\n${" ".repeat(PREFIX.length)}${note}` : `, ${note}`;
        line = (wraps ? PREFIX.length : line + 2) + note.length;
      }
      return `${text})`;
    });
  });
}

/** The elements as text, laid out as PyTorch prints them. A large tensor shows only the ends of each dimension. */
export function format(x: Tensor, options?: FormatOptions): Promise<string> {
  assertNoExtra("format", arguments, 2);
  return describe("format", x, options);
}

/** Writes the text that `format` gives to the console. */
export function print(x: Tensor, options?: FormatOptions): Promise<void> {
  assertNoExtra("print", arguments, 2);
  const printed = describe("print", x, options).then((text) => console.log(text));
  // Work that nobody awaits must not end the process.
  printed.catch(() => {});
  return printed;
}
