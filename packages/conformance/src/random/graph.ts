// Random tensor graphs. Every sum is of small whole numbers, which no order of adding rounds, so results must equal the
// oracle's exactly.

import type { Target } from "@weft/codegen";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { type Shape, type Size, UOp } from "@weft/uop";
import { addSizes, elementsOf, multiplySizes, sameArg, type Window } from "@weft/uop/internal";
import * as g from "../build/graph.js";
import { upTo } from "../case.js";
import type { Computation } from "../cases/graph.js";
import type { Choices } from "./choices.js";
import { randomFold } from "./combiners.js";
import { Sizes } from "./sizes.js";

const SIZES = [1, 2, 3, 3, 4, 5, 5, 6, 7, 8, 9, 11, 12, 13, 17];
const MAX_ELEMENTS = 4000;

const axesOf = ({ shape }: UOp): number[] => shape.map((_, axis) => axis);
const wide = (x: UOp): UOp => (x.dtype === dtypes.float16 ? small(x).cast(dtypes.float32) : small(x));

/** The elements, held to between -3 and 3. */
export const small = (x: UOp): UOp => x.maximum(x.dtype.kind === "unsigned" ? 0 : -3).minimum(3);

function typesFor(target: Target): DType[] {
  const { float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint64 } = dtypes;
  const common = [float32, float32, float32, int32, int32, uint8, int64, float16, int16];
  // Only float64 cannot be made of other types.
  return [...common, ...(target.dtypes.includes(float64) ? [float64] : [int8, uint16, uint64])];
}

/** What kind of graph to build. */
export interface GraphOptions {
  readonly types: readonly DType[];
  /** How many times it is to be run. With more than one, some sizes are variables. */
  readonly runs: number;
  /** A step that would give a larger tensor is left out. */
  readonly maxElements: number;
}

/** Builds one graph, step by step. */
export interface GraphBuilder {
  readonly sizes: Sizes;
  /** A small size. */
  size(): Size;
  /** A new input, with random data. */
  fresh(shape: Shape, dtype: DType): UOp;
  /** Takes random steps from `start`, and gives the result of each after `start` itself. */
  grow(start: UOp, count: number): UOp[];
  /** The outputs, with the data and the variables of each run. */
  finish(outputs: readonly UOp[]): Computation[];
}

/** A builder with no inputs yet. */
export function graphBuilder(choices: Choices, { types, runs, maxElements }: GraphOptions): GraphBuilder {
  const { below, pick, shuffle } = choices;
  const sizes = new Sizes(choices, runs);
  const inputs: { readonly name: string; readonly shape: Shape; readonly data: Scalar[] }[] = [];
  const variables: Size[] = [];
  const pool: UOp[] = [];
  const most = (shape: Shape): number => sizes.most(elementsOf(shape));

  const fresh = (shape: Shape, dtype: DType, low = -3, span = 7): UOp => {
    const name = `x${inputs.length}`;
    inputs.push({ name, shape, data: upTo(most(shape), () => convert(dtype, low + below(span))) });
    return g.input(name, shape, dtype);
  };
  const size = (): Size => {
    if (!sizes.varies()) return below(60) === 0 ? 0 : pick(SIZES);
    if (variables.length === 0 || below(3) > 0) variables.push(sizes.variable(() => pick(SIZES), 1));
    return pick(variables);
  };
  const like = (x: UOp, dtype = x.dtype): UOp => {
    const same = pool.filter((other) => sameArg(other.shape, x.shape));
    if (same.length > 0 && below(2)) return small(pick(same)).cast(dtype);
    const compact = x.shape.map((each) => (below(3) === 0 ? 1 : each));
    return fresh(compact, dtype).expand(x.shape);
  };
  const someAxes = (x: UOp): number[] => axesOf(x).filter(() => below(2));
  // A size that is an expression must never come to 0, which a margin around nothing could.
  const margins = (x: UOp): Shape => x.shape.map((each) => (each === 0 ? below(3) : sizes.draw(() => below(3), 0)));
  /** The start and the length of a part of an axis. */
  const span = (whole: Size): [Size, Size] => {
    const least = sizes.least(whole);
    if (least > 0 && sizes.varies()) {
      const start = sizes.variable((run) => below(Math.ceil(sizes.valueIn(run, whole) / 2)), 0);
      const room = (run: number): number => sizes.valueIn(run, whole) - sizes.valueIn(run, start);
      return [start, below(2) ? Math.ceil(least / 2) : sizes.variable((run) => 1 + below(room(run)), 1)];
    }
    const start = below(Math.ceil(least / 2) || 1);
    return [start, addSizes(whole, 0 - start - Math.min(below(2), Math.floor(least / 3)))];
  };
  const windowsOn = (x: UOp): Window[] =>
    shuffle(axesOf(x))
      .slice(0, 1 + below(2))
      .map((axis) => ({ axis, size: 1 + below(3), stride: 1 + below(3), dilation: 1 + below(2) }))
      .filter(({ axis, size, dilation }) => (size - 1) * dilation < sizes.least(x.shape[axis]));
  // Some of the indices are out of range.
  const indices = (x: UOp, axis: number): UOp =>
    fresh(x.shape.with(axis, size()), dtypes.int32, -1, sizes.most(x.shape[axis]) + 2);
  const multiply = (x: UOp, isTransposed: boolean): UOp => {
    const a = wide(x.reshape([x.shape[0], elementsOf(x.shape.slice(1))]));
    const left = isTransposed ? a.permute([1, 0]) : a;
    const right = below(2) ? fresh([left.shape[1], size()], a.dtype) : left.permute([1, 0]);
    return most([...left.shape, right.shape[1]]) > Math.max(8 * MAX_ELEMENTS, maxElements) ? x : g.matmul(left, right);
  };

  /** Each is given a tensor and one of its axes. */
  const steps: ((x: UOp, axis: number) => UOp)[] = [
    (x) => small(x).alu(pick(["ADD", "SUB", "MUL", "MAX", "MIN"] as const), like(x)),
    (x) => small(x).add(like(x)),
    (x) => x.lt(like(x)).where(x, like(x)),
    (x) => small(x).cast(pick(types)),
    (x) => {
      const op = pick(["IDIV", "FLOOR_MOD", "XOR", "SHL"] as const);
      const whole = small(x).cast(dtypes.int32);
      return whole.alu(op, UOp.const(dtypes.int32, pick([2, 3])));
    },
    (x) => x.permute(shuffle(axesOf(x))),
    (x) => x.reshape(shuffle(x.shape)),
    (x) => {
      const [first, second = 1, ...rest] = x.shape;
      return x.reshape([multiplySizes(first, second), ...rest]);
    },
    (x) => x.reshape([...x.shape, 1]).expand([...x.shape, size()]),
    (x) => x.flip(someAxes(x)),
    (x) => x.pad(margins(x), margins(x), below(3)),
    (x) => {
      const spans = x.shape.map(span);
      return x.shrink(
        spans.map(([start]) => start),
        spans.map(([, length]) => length),
      );
    },
    (x) => x.window(windowsOn(x)),
    (x) => {
      const windows = windowsOn(x);
      const windowed = wide(x).window(windows);
      return UOp.of("UNWINDOW", windowed.dtype, [small(windowed.add(like(windowed)))], { windows, shape: x.shape });
    },
    (x) => {
      const axes = someAxes(x).filter((axis) => x.shape[axis] !== 0);
      return small(x).reduce(pick(["max", "min", "argmax", "argmin"] as const), axes);
    },
    (x) => wide(x).reduce("sum", someAxes(x)),
    (x) => {
      const results = randomFold(choices, wide(x), like(x), someAxes(x));
      // The results are used in one place, or apart: by a later step, by another output, or repeated along the axes.
      pool.push(...results);
      const [first, second] = shuffle(results).map((result) => small(result).cast(x.dtype));
      return pick([first, first.add(second), small(x).mul(first.expand(x.shape)).sub(second.expand(x.shape))]);
    },
    (x, axis) =>
      small(x).sub(
        small(
          small(x)
            .reduce(pick(["sum", "max"] as const), [axis])
            .expand(x.shape),
        ),
      ),
    (x, axis) => small(x).cast(dtypes.int32).reduce("prod", [axis]),
    (x, axis) => UOp.of("SCAN", x.dtype, [small(x)], { reducer: pick(["sum", "max", "min"] as const), axis }),
    (x, axis) => UOp.of("GATHER", x.dtype, [x, indices(x, axis)], { axis }),
    (x, axis) => {
      const where = indices(x, axis);
      const mode = pick(["set", "add", "max"] as const);
      return UOp.of("SCATTER", x.dtype, [small(x), where, like(where, x.dtype)], { axis, mode });
    },
    (x, axis) => {
      const parts = [x, ...upTo(below(5), () => like(x)), fresh(x.shape.with(axis, size()), x.dtype)];
      return UOp.of("CONCAT", x.dtype, shuffle(parts), { axis });
    },
    (x) => {
      const [first, ...rest] = x.shape;
      const column = UOp.of("IOTA", x.dtype, [], { size: first }).reshape([first, ...rest.map(() => 1)]);
      return small(x).add(column.expand(x.shape));
    },
    (x) => multiply(x, false),
    (x) => multiply(x, true),
    (x) => {
      if (x.shape.length !== 3 || x.shape.includes(0) || most(x.shape) > 400) return x;
      const images = wide(x.reshape([1, ...x.shape]));
      const weights = fresh([1 + below(9), x.shape[0], 2, 2], images.dtype);
      return g.convolve(images, weights, { padding: 1, stride: 1 + below(2) });
    },
  ];

  function grow(start: UOp, count: number): UOp[] {
    const first = pool.push(start) - 1;
    for (let step = 0; step < count; step++) {
      const picked = below(4) ? pool[pool.length - 1] : pick(pool.slice(first));
      // A fold may give a flag, which has no differences.
      const x = picked.dtype === dtypes.bool ? picked.cast(dtypes.uint8) : picked;
      const next = pick(steps)(x, pick(axesOf(x)));
      if (most(next.shape) <= maxElements && next.shape.length <= 6) pool.push(next);
    }
    return pool.slice(first);
  }

  // Each input is exactly as long as its run needs, so that the reference device notices a read past its end.
  const finish = (outputs: readonly UOp[]): Computation[] =>
    sizes.runs.map((variables, run) => {
      const cut = inputs.map(({ name, shape, data }) => [name, data.slice(0, sizes.valueIn(run, elementsOf(shape)))]);
      return { outputs, variables, inputs: Object.fromEntries(cut) };
    });

  return { sizes, size, fresh, grow, finish };
}

/** A graph of up to nine steps with up to three outputs, and data for each run. With several, some sizes are variables. */
export function randomGraph(choices: Choices, target: Target, runs = 1): Computation[] {
  const { below, pick } = choices;
  const types = typesFor(target);
  const { size, fresh, grow, finish } = graphBuilder(choices, { types, runs, maxElements: MAX_ELEMENTS });
  const made = grow(fresh(upTo(1 + below(3), size), pick(types)), 1 + below(9));
  return finish([made[made.length - 1], ...upTo(below(3), () => pick(made))]);
}
