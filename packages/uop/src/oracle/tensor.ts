// The plain definition of each tensor operation: what the result holds at each point.
import { convert, type Scalar } from "@weft/dtype";
import { aluFunction } from "../alu.js";
import { ShapeError } from "../errors.js";
import type { Shape, Window } from "../ops.js";
import type { AnyUOp } from "../uop.js";
import { Accumulator } from "./accumulator.js";
import { at, contains, countOf, type Grid, offsetOf, pointsOf, spread, tabulate } from "./grid.js";

/** The point of the source that a point of its windows shows. */
function beforeWindows(point: readonly number[], windows: readonly Window[]): number[] {
  const rank = point.length - windows.length;
  const source = [...point];
  for (let i = windows.length - 1; i >= 0; i--) {
    const { axis, stride, dilation } = windows[i];
    source[axis] = source[axis] * stride + source[rank + i] * dilation;
  }
  return source.slice(0, rank);
}

/** One accumulator for each point of a shape. */
const accumulators = (shape: readonly number[], make: () => Accumulator): Accumulator[] =>
  Array.from({ length: countOf(shape) }, make);

/** The value of a tensor operation, given its sources' values and a way to turn sizes into numbers. */
export function evaluateTensorOp(node: AnyUOp, src: readonly Grid[], sizes: (shape: Shape) => number[]): Grid {
  const { op, arg, dtype } = node;
  const [source] = src;
  switch (op) {
    case "IOTA":
      return tabulate(sizes([arg.size]), ([position]) => convert(dtype, position));
    case "RESHAPE": {
      const shape = sizes(arg.shape);
      if (countOf(shape) === source.data.length) return { shape, data: source.data };
      throw new ShapeError(`evaluate: cannot reshape [${source.shape.join(", ")}] to [${shape.join(", ")}]`);
    }
    case "PERMUTE": {
      const shape = arg.order.map((axis) => source.shape[axis]);
      const sourcePoint = (point: number[]): number[] => point.map((_, axis) => point[arg.order.indexOf(axis)]);
      return tabulate(shape, (point) => at(source, sourcePoint(point)));
    }
    case "EXPAND": {
      const sourcePoint = (point: number[]): number[] => point.map((i, axis) => (source.shape[axis] === 1 ? 0 : i));
      return tabulate(sizes(arg.shape), (point) => at(source, sourcePoint(point)));
    }
    case "PAD": {
      const [before, after] = [sizes(arg.before), sizes(arg.after)];
      const shape = source.shape.map((size, axis) => before[axis] + size + after[axis]);
      return tabulate(shape, (point) => {
        const inner = point.map((i, axis) => i - before[axis]);
        return contains(source.shape, inner) ? at(source, inner) : at(src[1], []);
      });
    }
    case "SHRINK": {
      const starts = sizes(arg.starts);
      const sourcePoint = (point: number[]): number[] => point.map((i, axis) => i + starts[axis]);
      return tabulate(sizes(arg.shape), (point) => at(source, sourcePoint(point)));
    }
    case "FLIP": {
      const flip = (i: number, axis: number): number => (arg.axes.includes(axis) ? source.shape[axis] - 1 - i : i);
      return tabulate(source.shape, (point) => at(source, point.map(flip)));
    }
    case "WINDOW": {
      const shape = [...source.shape, ...arg.windows.map(({ size }) => size)];
      for (const { axis, size, stride, dilation } of arg.windows) {
        let count = 0;
        while (count * stride + (size - 1) * dilation < shape[axis] && stride > 0) count++;
        shape[axis] = count;
      }
      return tabulate(shape, (point) => at(source, beforeWindows(point, arg.windows)));
    }
    case "UNWINDOW": {
      const shape = sizes(arg.shape);
      const sums = accumulators(shape, () => new Accumulator("sum", dtype));
      for (const point of pointsOf(source.shape)) {
        sums[offsetOf(shape, beforeWindows(point, arg.windows))].add([at(source, point)]);
      }
      return { shape, data: sums.map(({ results }) => results[0]) };
    }
    case "REDUCE":
    case "COMBINE": {
      const isReduced = (axis: number): boolean => arg.axes.includes(axis);
      const shape = source.shape.map((size, axis) => (isReduced(axis) ? 1 : size));
      const reduced = source.shape.map((size, axis) => (isReduced(axis) ? size : 1));
      return tabulate(shape, (kept) => {
        const accumulator = new Accumulator(op === "REDUCE" ? arg.reducer : arg.combiner, node.src[0].dtype);
        let position = 0;
        for (const within of pointsOf(reduced)) {
          const point = kept.map((i, axis) => i + within[axis]);
          const terms = src.map((term) => at(term, term.shape.length > 0 ? point : []));
          accumulator.add(op === "REDUCE" ? [...terms, position++] : terms);
        }
        const { results } = accumulator;
        return results[op === "REDUCE" ? results.length - 1 : arg.result];
      });
    }
    case "SCAN": {
      const lines = source.shape.with(arg.axis, 1);
      const running = accumulators(lines, () => new Accumulator(arg.reducer, dtype));
      return tabulate(source.shape, (point) => {
        const accumulator = running[offsetOf(lines, point.with(arg.axis, 0))];
        accumulator.add([at(source, point)]);
        return accumulator.results[0];
      });
    }
    case "GATHER":
      return tabulate(src[1].shape, (point) => {
        const position = Number(at(src[1], point));
        const isInside = position >= 0 && position < source.shape[arg.axis];
        return isInside ? at(source, point.with(arg.axis, position)) : convert(dtype, 0);
      });
    case "SCATTER": {
      const [, indices, updates] = src;
      const data = [...source.data];
      const combine =
        arg.mode === "set"
          ? (_: Scalar, update: Scalar) => update
          : aluFunction(arg.mode === "add" ? "ADD" : "MAX", dtype);
      for (const point of pointsOf(indices.shape)) {
        const position = Number(at(indices, point));
        if (position < 0 || position >= source.shape[arg.axis]) continue;
        const offset = offsetOf(source.shape, point.with(arg.axis, position));
        data[offset] = combine(data[offset], spread(updates, offsetOf(indices.shape, point)));
      }
      return { shape: source.shape, data };
    }
    case "CONCAT": {
      const length = src.reduce((sum, { shape }) => sum + shape[arg.axis], 0);
      return tabulate(source.shape.with(arg.axis, length), (point) => {
        let [part, position] = [0, point[arg.axis]];
        while (position >= src[part].shape[arg.axis]) position -= src[part++].shape[arg.axis];
        return at(src[part], point.with(arg.axis, position));
      });
    }
    default:
      throw new TypeError(`evaluate: ${op} is not an operation`);
  }
}
