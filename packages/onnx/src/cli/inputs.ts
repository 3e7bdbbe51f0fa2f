// What the options say of a model's inputs.
import type { DType } from "@weft/dtype";
import { full, type Sizes, type Tensor } from "@weft/tensor";
import type { ValueInfo } from "../graph.js";
import type { Settings } from "./options.js";

/** The values that one size may have. Sizes with the same name are equal. */
export interface Range {
  readonly name: string;
  readonly min: number;
  readonly max: number;
}

/** An input, with the range of each size, and the text of its elements' value if that is given. */
export interface Described extends ValueInfo {
  readonly ranges: readonly Range[];
  readonly fill: string | undefined;
}

const RANGE = String.raw`\d+(\.\.\d+)?`;

/** The `name=value` pairs of an option, whose names must be among `known`. */
function pairsOf(
  option: string,
  given: readonly string[] = [],
  known: readonly string[],
  form: RegExp,
): Map<string, string> {
  return new Map(
    given.map((pair) => {
      const [, name, value] = /^(.*)=(.*)$/.exec(pair) ?? [];
      if (!known.includes(name))
        throw new Error(`--${option} ${pair} must name one of: ${known.join(", ") || "(none)"}`);
      if (!form.test(value))
        throw new Error(`--${option} ${pair} has a value that is not of the form that --help shows`);
      return [name, value];
    }),
  );
}

function rangeIn(text: string, name: string): Range {
  const [min, max = min] = text.split("..").map(Number);
  if (min > max) throw new Error(`the range ${text} is empty`);
  return { name, min, max };
}

/** Describes each input. A size that the model and the options leave open has the range `open`. */
export function describeInputs(inputs: readonly ValueInfo[], settings: Settings, open: string): Described[] {
  const names = inputs.map(({ name }) => name);
  const named = [...new Set(inputs.flatMap(({ shape }) => shape ?? []).filter((size) => typeof size === "string"))];
  const dims = pairsOf("dim", settings.dim, named, new RegExp(`^${RANGE}$`));
  const shapes = pairsOf("shape", settings.shape, names, new RegExp(`^(${RANGE}([x,]${RANGE})*)?$`));
  const fills = pairsOf("fill", settings.fill, names, /^-?\d+(\.\d+)?$/);
  return inputs.map((input) => {
    const { name, shape } = input;
    const given = shapes.get(name)?.split(/[x,]/).filter(Boolean);
    const ranges =
      given?.map((text, axis) => rangeIn(text, `${name}_${axis}`)) ??
      (shape ?? []).map((size, axis) =>
        typeof size === "string"
          ? rangeIn(dims.get(size) ?? open, size)
          : rangeIn(String(size ?? open), `${name}_${axis}`),
      );
    return { ...input, ranges, fill: fills.get(name) };
  });
}

/** A tensor whose every element is the number in some text. */
export function filledWith(text: string, shape: Sizes, dtype: DType): Tensor {
  const isWide = dtype.kind !== "float" && dtype.bits === 64 && !text.includes(".");
  return full(shape, isWide ? BigInt(text) : Number(text), { dtype });
}
