// Random tensor graphs. Every sum is of small whole numbers, which no order of adding rounds, so results must equal the
// oracle's exactly.
import type { Target } from "@weft/codegen";
import { convert, type DType, dtypes, type Scalar } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { Window } from "@weft/uop/internal";
import * as g from "../build/graph.js";
import { upTo } from "../case.js";
import type { Computation } from "../cases/graph.js";
import type { Choices } from "./choices.js";

const SIZES = [1, 2, 3, 3, 4, 5, 5, 6, 7, 8, 9, 11, 12, 13, 17];
const MAX_ELEMENTS = 4000;

const sizesOf = ({ shape }: UOp): number[] => shape.map(Number);
const axesOf = ({ shape }: UOp): number[] => shape.map((_, axis) => axis);
const product = (sizes: readonly number[]): number => sizes.reduce((a, b) => a * b, 1);
const small = (x: UOp): UOp => x.maximum(x.dtype.kind === "unsigned" ? 0 : -3).minimum(3);
const wide = (x: UOp): UOp => (x.dtype === dtypes.float16 ? small(x).cast(dtypes.float32) : small(x));

function typesFor(target: Target): DType[] {
  const { float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint64 } = dtypes;
  const common = [float32, float32, float32, int32, int32, uint8, int64, float16, int16];
  // Only float64 cannot be made of other types.
  return [...common, ...(target.dtypes.includes(float64) ? [float64] : [int8, uint16, uint64])];
}

/** A graph of up to nine steps with up to three outputs, and data for it. */
export function randomGraph({ below, pick, shuffle }: Choices, target: Target): Computation {
  const types = typesFor(target);
  const inputs: Record<string, Scalar[]> = {};
  const fresh = (shape: readonly number[], dtype: DType, low = -3, span = 7): UOp => {
    const name = `x${Object.keys(inputs).length}`;
    inputs[name] = upTo(product(shape), () => convert(dtype, low + below(span)));
    return g.input(name, shape, dtype);
  };
  const size = (): number => (below(60) === 0 ? 0 : pick(SIZES));
  const pool = [fresh(upTo(1 + below(3), size), pick(types))];
  const like = (x: UOp, dtype = x.dtype): UOp => {
    const same = pool.filter((other) => String(other.shape) === String(x.shape));
    if (same.length > 0 && below(2)) return small(pick(same)).cast(dtype);
    const compact = sizesOf(x).map((each) => (below(3) === 0 ? 1 : each));
    return g.expand(fresh(compact, dtype), x.shape);
  };
  const someAxes = (x: UOp): number[] => axesOf(x).filter(() => below(2));
  const margins = (x: UOp): number[] => x.shape.map(() => below(3));
  const windowsOn = (x: UOp): Window[] =>
    shuffle(axesOf(x))
      .slice(0, 1 + below(2))
      .map((axis) => ({ axis, size: 1 + below(3), stride: 1 + below(3), dilation: 1 + below(2) }))
      .filter(({ axis, size, dilation }) => (size - 1) * dilation < sizesOf(x)[axis]);
  // Some of the indices are out of range.
  const indices = (x: UOp, axis: number): UOp =>
    fresh(sizesOf(x).with(axis, size()), dtypes.int32, -1, sizesOf(x)[axis] + 2);
  const multiply = (x: UOp, isTransposed: boolean): UOp => {
    const a = wide(g.reshape(x, [x.shape[0], product(sizesOf(x).slice(1))]));
    const left = isTransposed ? g.permute(a, [1, 0]) : a;
    const right = below(2) ? fresh([sizesOf(left)[1], size()], a.dtype) : g.permute(left, [1, 0]);
    return product([...sizesOf(left), sizesOf(right)[1]]) > 8 * MAX_ELEMENTS ? x : g.matmul(left, right);
  };

  /** Each is given a tensor, its sizes, and one of its axes. */
  const steps: ((x: UOp, sizes: number[], axis: number) => UOp)[] = [
    (x) => small(x).alu(pick(["ADD", "SUB", "MUL", "MAX", "MIN"] as const), like(x)),
    (x) => small(x).add(like(x)),
    (x) => x.lt(like(x)).where(x, like(x)),
    (x) => small(x).cast(pick(types)),
    (x) => {
      const op = pick(["IDIV", "FLOOR_MOD", "XOR", "SHL"] as const);
      const whole = small(x).cast(dtypes.int32);
      return whole.alu(op, UOp.const(dtypes.int32, pick([2, 3])));
    },
    (x) => g.permute(x, shuffle(axesOf(x))),
    (x) => g.reshape(x, shuffle(x.shape)),
    (x, [first, second = 1, ...rest]) => g.reshape(x, [first * second, ...rest]),
    (x) => g.expand(g.reshape(x, [...x.shape, 1]), [...x.shape, size()]),
    (x) => UOp.of("FLIP", x.dtype, [x], { axes: someAxes(x) }),
    (x) => g.pad(x, margins(x), margins(x), below(3)),
    (x, sizes) => {
      const starts = sizes.map((each) => below(Math.ceil(each / 2) || 1));
      const shape = sizes.map((each, axis) => each - starts[axis] - Math.min(below(2), Math.floor(each / 3)));
      return g.shrink(x, starts, shape);
    },
    (x) => g.window(x, windowsOn(x)),
    (x) => {
      const windows = windowsOn(x);
      const windowed = g.window(wide(x), windows);
      return UOp.of("UNWINDOW", windowed.dtype, [small(windowed.add(like(windowed)))], { windows, shape: x.shape });
    },
    (x, sizes) => {
      const axes = someAxes(x).filter((axis) => sizes[axis] > 0);
      return g.reduce(small(x), pick(["max", "min", "argmax", "argmin"] as const), axes);
    },
    (x) => g.reduce(wide(x), "sum", someAxes(x)),
    (x, sizes, axis) => small(x).sub(small(g.expand(g.reduce(small(x), pick(["sum", "max"] as const), [axis]), sizes))),
    (x, _, axis) => g.reduce(small(x).cast(dtypes.int32), "prod", [axis]),
    (x, _, axis) => UOp.of("SCAN", x.dtype, [small(x)], { reducer: pick(["sum", "max", "min"] as const), axis }),
    (x, _, axis) => UOp.of("GATHER", x.dtype, [x, indices(x, axis)], { axis }),
    (x, _, axis) => {
      const where = indices(x, axis);
      const mode = pick(["set", "add"] as const);
      return UOp.of("SCATTER", x.dtype, [small(x), where, like(where, x.dtype)], { axis, mode });
    },
    (x, sizes, axis) => {
      const parts = [x, ...upTo(below(5), () => like(x)), fresh(sizes.with(axis, size()), x.dtype)];
      return UOp.of("CONCAT", x.dtype, shuffle(parts), { axis });
    },
    (x, [first, ...rest]) => {
      const column = g.reshape(UOp.of("IOTA", x.dtype, [], { size: first }), [first, ...rest.map(() => 1)]);
      return small(x).add(g.expand(column, x.shape));
    },
    (x) => multiply(x, false),
    (x) => multiply(x, true),
    (x, sizes) => {
      if (sizes.length !== 3 || sizes.includes(0) || product(sizes) > 400) return x;
      const images = wide(g.reshape(x, [1, ...sizes]));
      const weights = fresh([1 + below(9), sizes[0], 2, 2], images.dtype);
      return g.convolve(images, weights, { padding: 1, stride: 1 + below(2) });
    },
  ];

  for (let count = 1 + below(9); count > 0; count--) {
    const x = below(4) ? pool[pool.length - 1] : pick(pool);
    const next = pick(steps)(x, sizesOf(x), pick(axesOf(x)));
    if (product(sizesOf(next)) <= MAX_ELEMENTS && next.shape.length <= 6) pool.push(next);
  }
  return { outputs: [pool[pool.length - 1], ...upTo(below(3), () => pick(pool))], inputs };
}
