// A graph of values written down without the values, so that it can be cached and run again on others.
import { type DType, dtypes, limits, type Scalar } from "@weft/dtype";
import type { Graph } from "@weft/schedule";
import { UOp } from "@weft/uop";
import { interning, postorder } from "@weft/uop/internal";
import type { Origin, Value } from "./value.js";

/** One value of a recipe. It is an input if it has no origin. */
export interface Line {
  readonly origin: Origin | undefined;
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** The numbers of earlier lines. */
  readonly sources: readonly number[];
}

/** How to compute some values from inputs. */
export interface Recipe {
  readonly lines: readonly Line[];
  readonly outputs: readonly number[];
  /** The lines that are checks. Their flags are computed too, after the outputs. */
  readonly checks: readonly number[];
  /** The numbers that can become parameters: each constant and each start of a slice, in the order of the lines. */
  readonly knobs: readonly Scalar[];
  /** The same for two recipes just when they differ in nothing but their knobs. */
  readonly key: string;
}

/** The values that the roots need, down to those that are computed or stand for inputs, each after its sources. */
export const upstream = (roots: Iterable<Value>): Value[] => postorder(roots, (value) => value.sources);

/** The recipe for `outputs`, and the values that are its inputs. `values` is `upstream(outputs)`. */
export function writeRecipe(values: readonly Value[], outputs: readonly Value[]): { recipe: Recipe; inputs: Value[] } {
  const numbers = new Map<Value, number>();
  const numberOf = (value: Value): number => numbers.get(value) ?? -1;
  const inputs: Value[] = [];
  const knobs: Scalar[] = [];
  const checks: number[] = [];
  const key: string[] = [];

  const lines = values.map((value, number): Line => {
    const { dtype, shape } = value;
    const origin = value.storage ? undefined : value.origin;
    const sources = value.sources.map(numberOf);
    numbers.set(value, number);
    let detail = "";
    if (!origin) inputs.push(value);
    else if (origin.op === "CONST") knobs.push(origin.arg);
    else if (origin.op === "SHRINK") knobs.push(...origin.arg.starts.map(Number));
    else if (origin.arg !== undefined) detail = JSON.stringify(origin.arg);
    if (origin?.op === "CHECK") checks.push(number);
    key.push(`${origin?.op} ${dtype.name} ${shape} ${sources} ${detail}`);
    return { origin, dtype, shape, sources };
  });
  const outputLines = outputs.map(numberOf);
  return { recipe: { lines, outputs: outputLines, checks, knobs, key: `${key.join("\n")}\n${outputLines}` }, inputs };
}

/** The name of the variable that a knob becomes. */
export const knobName = (knob: number): string => `knob${knob}`;

function anyValueOf(dtype: DType, name: string): UOp {
  if (dtype.kind !== "float") return UOp.variable(name, limits(dtype).min, limits(dtype).max, dtype);
  // Few targets can pass a 16-bit float.
  return UOp.variable(name, -Infinity, Infinity, dtype.bits < 32 ? dtypes.float32 : dtype).cast(dtype);
}

/** The recipe as a tensor graph. The knobs in `varying` are variables, and the others constants. */
export function graphOf({ lines, outputs, checks }: Recipe, varying: ReadonlySet<number>): Graph {
  const nodes: UOp[] = [];
  const inputs: UOp[] = [];
  let knobs = 0;
  const nextKnob = <T>(constant: T, variable: (name: string) => UOp): T | UOp => {
    const knob = knobs++;
    return varying.has(knob) ? variable(knobName(knob)) : constant;
  };

  function build({ origin, dtype, shape, sources }: Line): UOp {
    const src = sources.map((source) => nodes[source]);
    if (!origin) {
      inputs.push(UOp.of("INPUT", dtype, [], { name: `input${inputs.length}`, shape }));
      return inputs[inputs.length - 1];
    }
    switch (origin.op) {
      case "CHECK":
        return src[0];
      case "CONST":
        return nextKnob(UOp.const(dtype, origin.arg), (name) => anyValueOf(dtype, name));
      case "SHRINK": {
        const room = (axis: number): number => lines[sources[0]].shape[axis] - shape[axis];
        const starts = origin.arg.starts.map((start, axis) => nextKnob(start, (n) => UOp.variable(n, 0, room(axis))));
        return UOp.of("SHRINK", dtype, src, { starts, shape });
      }
      default:
        return UOp.of(origin.op, dtype, src, origin.arg);
    }
  }

  interning(() => {
    for (const line of lines) nodes.push(build(line));
  });
  const flags = checks.map((check) => lines[check].sources[1]);
  return { inputs, outputs: [...outputs, ...flags].map((line) => nodes[line]) };
}
