import { cat, ShapeError, type Tensor } from "@weft/tensor";
import {
  assertNoExtra,
  bordered,
  choice,
  composite,
  elementFor,
  readOptions,
  shapeOf,
  show,
  wholeNumbers,
} from "@weft/tensor/extend";

/** The options of `pad`. */
export interface PadOptions {
  /** What the border holds: `value`, a mirror image without the edge, the edge repeated, or the other end. */
  readonly mode?: "constant" | "reflect" | "replicate" | "circular";
  /** The element of a constant border: 0 unless given. */
  readonly value?: number | bigint | boolean | null;
}

interface Border {
  /** The widest border that an axis of this size can give. */
  limit(size: number): number;
  /** The border that goes before the axis, or after it. */
  of(x: Tensor, axis: number, width: number, isAfter: boolean): Tensor;
}

const borders = {
  reflect: {
    limit: (size) => size - 1,
    of: (x, axis, width, isAfter) => x.narrow(axis, isAfter ? -1 - width : 1, width).flip([axis]),
  },
  replicate: {
    limit: (size) => (size > 0 ? Infinity : 0),
    of: (x, axis, width, isAfter) => x.narrow(axis, isAfter ? -1 : 0, 1).expand(x.shape.with(axis, width)),
  },
  circular: {
    limit: (size) => size,
    of: (x, axis, width, isAfter) => x.narrow(axis, isAfter ? 0 : -width, width),
  },
} satisfies Record<string, Border>;

function extend(x: Tensor, mode: keyof typeof borders, before: readonly number[], after: readonly number[]): Tensor {
  const { limit, of } = borders[mode];
  return x.shape.reduce((grown, size, axis) => {
    const widest = Math.max(before[axis], after[axis]);
    if (widest <= 0) return grown;
    if (widest > limit(size))
      throw new ShapeError(`pad: dim ${axis} of a ${x} is too short to ${mode} ${widest} elements`);
    const border = (width: number, isAfter: boolean): Tensor[] => (width > 0 ? [of(grown, axis, width, isAfter)] : []);
    return cat([...border(before[axis], false), grown, ...border(after[axis], true)], { dim: axis });
  }, x);
}

/** Adds a border. The widths are in pairs, before and after, from the last dimension backwards; a negative one cuts. */
export function pad(x: Tensor, widths: readonly number[], options?: PadOptions): Tensor {
  assertNoExtra("pad", arguments, 3);
  const { mode = "constant", value = 0 } = readOptions("pad", options, ["mode", "value"]);
  choice("pad", "mode", mode, ["constant", "reflect", "replicate", "circular"]);
  const [shape, given] = [shapeOf("pad", x), wholeNumbers("pad", "the widths", widths)];
  if (given.length % 2 !== 0 || given.length > 2 * shape.length) {
    throw new ShapeError(`pad: the widths ${show(given)} are not a pair for each of the last dims of a ${x}`);
  }
  const [before, after] = [0, 1].map((end) => shape.map((_, axis) => given[2 * (shape.length - 1 - axis) + end] ?? 0));
  const [cutBefore, cutAfter] = [before, after].map((side) => side.map((width) => Math.min(width, 0)));
  if (shape.some((size, axis) => size + cutBefore[axis] + cutAfter[axis] < 0)) {
    throw new ShapeError(`pad: the widths ${show(given)} cut more than there is of a ${x}`);
  }
  if (mode !== "constant" && value !== 0)
    throw new RangeError(`pad: mode "${mode}" takes no value, but got ${show(value)}`);
  return composite(() => {
    if (mode === "constant") return bordered(x, before, after, elementFor("pad", x.dtype, value));
    // PyTorch wraps what a cut leaves, but reflects and repeats the whole input.
    if (mode === "circular") return extend(bordered(x, cutBefore, cutAfter), mode, before, after);
    return bordered(extend(x, mode, before, after), cutBefore, cutAfter);
  });
}
