// A recipe as a tensor graph.

import type { Target } from "@weft/codegen";
import { dtypes, type Scalar } from "@weft/dtype";
import type { Graph } from "@weft/schedule";
import { type Shape, type Size, UOp } from "@weft/uop";
import { interning, traceNote } from "@weft/uop/internal";
import type { SizeLike } from "../dim/dim.js";
import { mostElementsOf, sizesIn } from "../dim/shape.js";
import { repeatFor } from "./iterate.js";
import { Parameters } from "./parameters.js";
import type { Line, Recipe } from "./recipe.js";

/** How many of a line's knobs come before its sizes. */
function argumentKnobs({ origin, shape }: Line): number {
  if (origin?.op === "ITERATE") return origin.arg.body.knobs.length;
  return origin?.op === "CONST"
    ? 1
    : origin?.op === "SHRINK"
      ? shape.length
      : origin?.op === "PAD"
        ? 2 * shape.length
        : 0;
}

/** Where the knobs of each line begin, if those of the first begin at `start`. */
function firstKnobs(lines: readonly Line[], start: number): number[] {
  let next = start;
  return lines.map((line) => {
    const first = next;
    next += argumentKnobs(line) + line.shape.length;
    return first;
  });
}

/** The knobs that are sizes, in the bodies of loops too. */
function sizeKnobsOf(lines: readonly Line[], start: number): number[] {
  return firstKnobs(lines, start).flatMap((first, i) => {
    const line = lines[i];
    if (line.origin?.op === "ITERATE") return sizeKnobsOf(line.origin.arg.body.lines, first);
    return sizesIn(line.shape).map((_, axis) => first + argumentKnobs(line) + axis);
  });
}

/** The node for a line whose knobs begin at `first`. `name` is for an input. */
function nodeFor(line: Line, first: number, src: readonly UOp[], parameters: Parameters, name: string): UOp {
  const { origin, dtype } = line;
  const rank = line.shape.length;
  const sizes = (): Shape =>
    sizesIn(line.shape).map((size, axis) =>
      typeof size === "number" ? parameters.size(first + argumentKnobs(line) + axis) : size.node,
    );
  const offset = (given: Size, knob: number, limit?: number): Size =>
    typeof given === "number" ? parameters.offset(knob, limit) : given;
  const margins = (given: Shape, start: number): Shape => given.map((width, axis) => offset(width, start + axis));
  if (!origin || origin.op === "TRANSFER") return UOp.input(name, sizes(), dtype);
  switch (origin.op) {
    case "CHECK":
    case "TRUST":
      return src[0];
    case "DEPEND":
    case "FALLBACK":
    case "FAILED":
    case "ITERATE":
      throw new Error(`weft bug: a plan was asked for a recipe with a ${origin.op} in it`);
    case "CONST":
      return parameters.scalar(first, dtype);
    case "SIZE": {
      const { node, min, max } = origin.arg;
      return node.cast(Math.max(-min, max) < 2 ** 31 ? dtypes.int32 : dtypes.int64).cast(dtype);
    }
    case "OUTPUT":
      return UOp.of("OUTPUT", dtype, src[0].op === "REPEAT" ? [src[0]] : src, origin.arg);
    case "IOTA":
      return UOp.of("IOTA", dtype, [], { size: sizes()[0] });
    case "RESHAPE":
    case "EXPAND":
      return UOp.of(origin.op, dtype, src, { shape: sizes() });
    case "UNWINDOW":
      return UOp.of("UNWINDOW", dtype, src, { windows: origin.arg.windows, shape: sizes() });
    case "PAD":
      return UOp.of("PAD", dtype, src, {
        before: margins(origin.arg.before, first),
        after: margins(origin.arg.after, first + rank),
      });
    case "SHRINK": {
      const shape = sizes();
      const starts = shape.map((size, axis) => {
        const whole = src[0].shape[axis];
        return offset(
          origin.arg.starts[axis],
          first + axis,
          typeof whole === "number" && typeof size === "number" ? whole - size : undefined,
        );
      });
      return UOp.of("SHRINK", dtype, src, { starts, shape });
    }
    default:
      return UOp.of(origin.op, dtype, src, origin.arg);
  }
}

/** The size to go on with, for one that a line has and that its node has worked out from its sources. */
function settled(size: SizeLike, found: Size, knob: number, parameters: Parameters): Size {
  if (typeof size !== "number") return size.node;
  // Dynamic sizes can cancel, as in `n + (8 - n)`.
  return parameters.settle(knob, parameters.determines(found) ? found : parameters.size(knob));
}

/** Where some lines stand in a recipe: from which knob on, and within how many loops. */
interface Place {
  readonly start: number;
  readonly depth: number;
}

/** The node for each line. The first lines of a body stand for the `inputs` that it is given; a recipe adds its own. */
function nodesFor(lines: readonly Line[], { start, depth }: Place, parameters: Parameters, inputs: UOp[]): UOp[] {
  const nodes: UOp[] = [];
  for (const [i, first] of firstKnobs(lines, start).entries()) {
    const line = lines[i];
    const { origin, madeBy } = line;
    const src = line.sources.map((source) => nodes[source]);
    if (origin?.op === "ITERATE") {
      const { body } = origin.arg;
      const outputsFor = (given: UOp[]): UOp[] => {
        const inner = nodesFor(body.lines, { start: first, depth: depth + 1 }, parameters, given);
        return body.outputs.map((output) => inner[output]);
      };
      nodes.push(repeatFor(origin.arg, src, depth, outputsFor));
      continue;
    }
    const node = depth > 0 && !origin ? inputs[i] : nodeFor(line, first, src, parameters, `input${inputs.length}`);
    if (depth === 0 && !origin) inputs.push(node);
    if (origin && madeBy) traceNote(node, { op: madeBy });
    const sizeKnob = first + argumentKnobs(line);
    const shape = sizesIn(line.shape).map((size, axis) => settled(size, node.shape[axis], sizeKnob + axis, parameters));
    nodes.push(node.reshape(shape));
  }
  return nodes;
}

// A graph with no value of more elements than this cannot fill a GPU, whatever its plan.
const SMALL_GRAPH = 2 ** 12;

/** Up to what size one plan serves on a GPU. Beside a large size, a small one decides how threads are dealt out. */
const firstClassFor = (lines: readonly Line[]): number =>
  lines.some(({ shape }) => mostElementsOf(sizesIn(shape)) > SMALL_GRAPH) ? 16 : 256;

/** The tensor graph for a recipe, with a variable wherever its knobs differ from those of `others`, and each line's node. */
export function graphOf(
  recipe: Recipe,
  others: readonly (readonly Scalar[])[] = [],
  { kernelRules, workgroups }: Partial<Target> = {},
): { graph: Graph; parameters: Parameters; nodes: readonly UOp[] } {
  const { lines, outputs, checks, knobs } = recipe;
  const parameters = new Parameters(
    [knobs, ...others],
    sizeKnobsOf(lines, 0),
    !!kernelRules,
    workgroups && firstClassFor(lines),
  );
  const inputs: UOp[] = [];
  const nodes = interning(() => nodesFor(lines, { start: 0, depth: 0 }, parameters, inputs));
  const flags = checks.map((check) => lines[check].sources[1]);
  return { graph: { inputs, outputs: [...outputs, ...flags].map((line) => nodes[line]) }, parameters, nodes };
}
