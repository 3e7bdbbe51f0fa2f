// A recipe as a tensor graph.

import { dtypes, type Scalar } from "@weft/dtype";
import type { Graph } from "@weft/schedule";
import { type Shape, type Size, UOp } from "@weft/uop";
import { interning, traceNote } from "@weft/uop/internal";
import type { SizeLike } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import { Parameters } from "./parameters.js";
import type { Line, Recipe } from "./recipe.js";

/** How many of a line's knobs come before its sizes. */
const argumentKnobs = ({ origin, shape }: Line): number =>
  origin?.op === "CONST" ? 1 : origin?.op === "SHRINK" ? shape.length : origin?.op === "PAD" ? 2 * shape.length : 0;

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
  if (!origin || origin.op === "TRANSFER") return UOp.of("INPUT", dtype, [], { name, shape: sizes() });
  switch (origin.op) {
    case "CHECK":
    case "TRUST":
      return src[0];
    case "DEPEND":
    case "FALLBACK":
    case "FAILED":
      throw new Error(`weft bug: a plan was asked for a recipe with a ${origin.op} in it`);
    case "CONST":
      return parameters.scalar(first, dtype);
    case "SIZE": {
      const { node, min, max } = origin.arg;
      return node.cast(Math.max(-min, max) < 2 ** 31 ? dtypes.int32 : dtypes.int64).cast(dtype);
    }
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

/** The tensor graph for a recipe, with a variable wherever its knobs differ from those of `others`, and each line's node. */
export function graphOf(
  recipe: Recipe,
  others: readonly (readonly Scalar[])[] = [],
  keepsConstants = false,
): { graph: Graph; parameters: Parameters; nodes: readonly UOp[] } {
  const { lines, outputs, checks, knobs } = recipe;
  let count = 0;
  const firsts = lines.map((line) => {
    count += argumentKnobs(line) + line.shape.length;
    return count - argumentKnobs(line) - line.shape.length;
  });
  const sizeKnobs = lines.map((line, i) =>
    sizesIn(line.shape).map((_, axis) => firsts[i] + argumentKnobs(line) + axis),
  );
  const parameters = new Parameters([knobs, ...others], sizeKnobs.flat(), keepsConstants);

  const nodes: UOp[] = [];
  const inputs: UOp[] = [];
  interning(() => {
    lines.forEach((line, i) => {
      const src = line.sources.map((source) => nodes[source]);
      const node = nodeFor(line, firsts[i], src, parameters, `input${inputs.length}`);
      if (!line.origin) inputs.push(node);
      else if (line.madeBy) traceNote(node, { op: line.madeBy });
      const shape = sizesIn(line.shape).map((size, axis) =>
        settled(size, node.shape[axis], sizeKnobs[i][axis], parameters),
      );
      nodes.push(
        shape.every((size, axis) => size === node.shape[axis])
          ? node
          : UOp.of("RESHAPE", node.dtype, [node], { shape }),
      );
    });
  });
  const flags = checks.map((check) => lines[check].sources[1]);
  return { graph: { inputs, outputs: [...outputs, ...flags].map((line) => nodes[line]) }, parameters, nodes };
}
