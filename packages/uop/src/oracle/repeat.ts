// The plain definition of a loop of the tensor graph.
import type { Scalar } from "@weft/dtype";
import { EvaluateError } from "../errors.js";
import type { Repeat, Shape } from "../ops.js";
import type { UOp } from "../uop.js";
import type { Bindings } from "./bindings.js";
import { at, contains, countOf, type Grid, offsetOf, pointsOf } from "./grid.js";

/** Gives the values of nodes and of sizes, for one set of bindings. */
export interface Evaluator {
  valueOf(node: UOp): Grid;
  sizes(shape: Shape): number[];
}

/** The results of a REPEAT, given its sources' values. `within` evaluates with some more names bound. */
export function evaluateRepeat(
  { body, count, iteration, parts, condition }: Repeat,
  src: readonly Grid[],
  within: (bindings: Bindings) => Evaluator,
): Grid[] {
  const outside = within({});
  const carried = body.outputs.length - parts.length;
  const [limit] = count === undefined ? [Infinity] : outside.sizes([count]);
  const wholes = parts.map((part) => {
    const shape = outside.sizes(part.shape);
    return { shape, data: new Array<Scalar>(countOf(shape)) };
  });
  let carries = src.slice(0, carried);
  for (let i = 0; i < limit && (condition === undefined || at(carries[condition], [])); i++) {
    const given = [...carries, ...src.slice(carried)];
    const named = body.inputs.flatMap((input, k) => (input.is("INPUT") ? [[input.arg.name, given[k].data]] : []));
    const inside = within({ ...Object.fromEntries(named), [iteration.arg.name]: i });
    const values = body.outputs.map((output) => inside.valueOf(output));
    carries = values.slice(0, carried);
    for (const [k, value] of values.slice(carried).entries()) {
      const [starts, { shape, data }] = [inside.sizes(parts[k].starts), wholes[k]];
      for (const point of pointsOf(value.shape)) {
        const place = point.map((position, axis) => position + starts[axis]);
        if (!contains(shape, place)) throw new EvaluateError(`evaluate: part ${k} is out of range in iteration ${i}`);
        data[offsetOf(shape, place)] = at(value, point);
      }
    }
  }
  const gap = wholes.findIndex(({ data }) => data.findIndex((element) => element === undefined) >= 0);
  if (gap >= 0) throw new EvaluateError(`evaluate: the iterations leave some of part ${gap}'s tensor unwritten`);
  return [...carries, ...wholes];
}
