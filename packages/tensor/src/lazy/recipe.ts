// A graph of values written down without the values, so that it can be cached and run again on others.

import type { DType, Scalar } from "@weft/dtype";
import type { Shape } from "@weft/uop";
import { keyOfCombiner, postorder, sameArg } from "@weft/uop/internal";
import { Dim } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import type { Origin, Value } from "./value.js";

/** One value of a recipe. It is an input if it has no origin. */
export interface Line {
  readonly origin: Origin | undefined;
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** The numbers of earlier lines. */
  readonly sources: readonly number[];
  readonly madeBy: string | undefined;
}

/** How to compute some values from inputs. */
export interface Recipe {
  readonly lines: readonly Line[];
  readonly outputs: readonly number[];
  /** The lines that are checks. Their reports are computed too, after the outputs. */
  readonly checks: readonly number[];
  /** The numbers that can become parameters. Each line has its constant, starts, margins or body, and then its sizes. A dynamic size is in the key, and its knob is 0. */
  readonly knobs: readonly Scalar[];
  /** The same for two recipes just when they differ in nothing but their knobs, and in no size of 0 or 1. */
  readonly key: string;
}

/** Whether a plan for the value's device must be given it, because it is in memory or comes from another device. */
export const isInput = ({ storage, origin }: Value): boolean => !!storage || !origin || origin.op === "TRANSFER";

/** The values that the roots need, down to the inputs, each after its sources. */
export const upstream = (roots: Iterable<Value>): Value[] =>
  postorder(roots, (value) => (isInput(value) ? [] : value.sources));

/** Adds a knob for each offset, and gives those that are dynamic as text. */
function describeOffsets(offsets: Shape, knobs: Scalar[]): string {
  let text = "";
  for (const [i, offset] of offsets.entries()) {
    knobs.push(typeof offset === "number" ? offset : 0);
    if (typeof offset !== "number") text += `${i}${Dim.of(offset).key}`;
  }
  return text;
}

/** Adds the knobs in an origin's argument, and gives the rest of the argument as text. */
function describe(origin: Origin, knobs: Scalar[]): string {
  switch (origin.op) {
    case "CONST":
      knobs.push(origin.arg);
      return "";
    case "SIZE":
      return origin.arg.key;
    case "SHRINK":
      return describeOffsets(origin.arg.starts, knobs);
    case "PAD":
      return describeOffsets([...origin.arg.before, ...origin.arg.after], knobs);
    case "ITERATE": {
      const { body, ...rest } = origin.arg;
      for (const knob of body.knobs) knobs.push(knob);
      return `${JSON.stringify(rest)} {${body.key}}`;
    }
    case "COMBINE":
      return `${origin.arg.axes} ${origin.arg.result} ${keyOfCombiner(origin.arg.combiner)}`;
    case "UNWINDOW":
      return JSON.stringify(origin.arg.windows);
    case "IOTA":
    case "RESHAPE":
    case "EXPAND":
    case "CHECK":
      return "";
    default:
      return origin.arg === undefined ? "" : JSON.stringify(origin.arg);
  }
}

/** The recipe that has these lines. */
export function recipeOf(lines: readonly Line[], outputs: readonly number[], checks: readonly number[]): Recipe {
  const knobs: Scalar[] = [];
  const key = lines.map(({ origin, dtype, shape, sources }) => {
    let text = `${origin?.op} ${dtype.name} ${sources} ${origin ? describe(origin, knobs) : ""} `;
    for (const size of sizesIn(shape)) {
      knobs.push(typeof size === "number" ? size : 0);
      text += typeof size !== "number" ? size.key : size < 2 ? size : "n";
    }
    return text;
  });
  return { lines, outputs, checks, knobs, key: `${key.join("\n")}\n${outputs} ${checks}` };
}

/**
 * The recipe for `outputs`, and the values that are its inputs. `values` is `upstream(outputs)`. If one of them could
 * not be computed, it throws the reason.
 */
export function writeRecipe(values: readonly Value[], outputs: readonly Value[]): { recipe: Recipe; inputs: Value[] } {
  const numbers = new Map<Value, number>();
  const numberOf = (value: Value): number => numbers.get(value) ?? -1;
  const inputs: Value[] = [];
  const checks: number[] = [];
  const lines: Line[] = [];
  for (const value of values) {
    const { dtype, shape, madeBy } = value;
    const origin = isInput(value) ? undefined : value.origin;
    if (origin?.op === "FAILED") throw origin.arg;
    if (origin?.op === "RESHAPE" && sameArg(value.sources[0].sizes, value.sizes)) {
      numbers.set(value, numberOf(value.sources[0]));
      continue;
    }
    numbers.set(value, lines.length);
    if (!origin) inputs.push(value);
    if (origin?.op === "CHECK") checks.push(lines.length);
    lines.push({ origin, dtype, shape, sources: origin ? value.sources.map(numberOf) : [], madeBy });
  }
  return { recipe: recipeOf(lines, outputs.map(numberOf), checks), inputs };
}
