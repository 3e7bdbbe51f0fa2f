import { convert, type DType, type Scalar } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { EvaluateError, evaluate, type UOp } from "@weft/uop";
import type { Choices } from "../choices.js";
import { BUFFER_LENGTH } from "./expressions.js";
import { drawModerate, drawValue, drawValueWithin } from "./values.js";

/** A value for each variable and free range, and an array for each buffer and input tensor. */
export type Values = Record<string, Scalar | Scalar[]>;

/** The most turns that a loop may take in one trial. */
const MAX_TURNS = 256;

function extentOf(extent: UOp, values: Values): number {
  try {
    return Number(evaluate(extent, values));
  } catch (error) {
    if (error instanceof IndexOverflow || error instanceof EvaluateError) return Number.NaN;
    throw error;
  }
}

/** Elements that are all different show a wrong arrangement, small ones serve as indices, and any others find the rest. */
function drawElements(choices: Choices, dtype: DType, length: number, related: readonly Scalar[]): Scalar[] {
  const draw = choices.pick([
    (position: number): Scalar => convert(dtype, position + 1),
    (): Scalar => convert(dtype, choices.below(4)),
    (): Scalar => drawValue(choices, dtype, related),
  ]);
  return Array.from({ length }, (_, position) => draw(position));
}

/** The variables in the shapes of a graph's nodes, which are no sources of theirs. */
const sizeVariablesIn = (graph: readonly UOp[]): UOp[] => [
  ...new Set(graph.flatMap(({ shape }) => shape.flatMap((size) => (typeof size === "number" ? [] : size.toposort())))),
];

/**
 * Values for the names in a graph, which is given in topological order. Undefined if they leave a free range with no
 * value to take, or make a loop too long to run. With `isModerate`, floats with no limits get no extreme values.
 */
export function drawValues(choices: Choices, graph: readonly UOp[], isModerate = false): Values | undefined {
  const values: Values = {};
  const root = graph[graph.length - 1];
  const related = graph.flatMap(({ value }) => value ?? []);
  for (const node of new Set([...sizeVariablesIn(graph), ...graph])) {
    const { op, arg, dtype, src } = node.cases;
    if (op === "BUFFER") {
      values[arg.name] = Array.from({ length: BUFFER_LENGTH }, () => drawValue(choices, dtype.element, related));
    } else if (op === "INPUT") {
      const length = arg.shape.reduce<number>(
        (count, size) => count * (typeof size === "number" ? size : extentOf(size, values)),
        1,
      );
      values[arg.name] =
        isModerate && dtype.kind === "float"
          ? Array.from({ length }, () => drawModerate(choices, dtype))
          : drawElements(choices, dtype, length, related);
    } else if (op === "VARIABLE") {
      const isFree = isModerate && arg.min === -Infinity && arg.max === Infinity;
      const value = isFree ? drawModerate(choices, dtype) : drawValueWithin(choices, dtype, arg, related);
      values[arg.name] = value;
      related.push(value);
    } else if (op === "RANGE") {
      const max = extentOf(src[0], values) - 1;
      if (Number.isNaN(max)) return undefined;
      const isFree = root.ranges.some((range) => range.arg.name === arg.name);
      if (isFree ? max < 0 : max >= MAX_TURNS) return undefined;
      if (isFree) values[arg.name] = drawValueWithin(choices, dtype, { min: 0, max }, related);
    }
  }
  return values;
}
