import { cat, ShapeError, type SizeLike, type Sizes, type Tensor } from "@weft/tensor";
import {
  assertNoExtra,
  bordered,
  choice,
  composite,
  elementFor,
  mostOf,
  readOptions,
  requireSizes,
  show,
  sizeAdd,
  sizeArguments,
  sizeMax,
  sizeMin,
  sizeMul,
  sizeSub,
  sizesOf,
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
  limit(size: SizeLike): SizeLike;
  /** The border that goes before the axis, or after it. */
  of(x: Tensor, axis: number, width: SizeLike, isAfter: boolean): Tensor;
}

const borders = {
  reflect: {
    limit: (size) => sizeSub(size, 1),
    of: (x, axis, width, isAfter) =>
      x.narrow(axis, isAfter ? sizeSub(sizeSub(x.size(axis), 1), width) : 1, width).flip([axis]),
  },
  replicate: {
    limit: (size) => sizeMul(sizeMin(size, 1), 2 ** 31),
    of: (x, axis, width, isAfter) => x.narrow(axis, isAfter ? -1 : 0, 1).expand(x.size().with(axis, width)),
  },
  circular: {
    limit: (size) => size,
    of: (x, axis, width, isAfter) => x.narrow(axis, isAfter ? 0 : sizeSub(x.size(axis), width), width),
  },
} satisfies Record<string, Border>;

function extend(x: Tensor, mode: keyof typeof borders, before: Sizes, after: Sizes): Tensor {
  const { limit, of } = borders[mode];
  return x.size().reduce<Tensor>((grown, size, axis) => {
    const widest = sizeMax(before[axis], after[axis]);
    if (mostOf(widest) <= 0) return grown;
    requireSizes(
      widest,
      "<=",
      limit(size),
      () => new ShapeError(`pad: dim ${axis} of a ${x} is too short to ${mode} ${widest} elements`),
    );
    const border = (width: SizeLike, isAfter: boolean): Tensor[] =>
      mostOf(width) > 0 ? [of(grown, axis, sizeMax(width, 0), isAfter)] : [];
    return cat([...border(before[axis], false), grown, ...border(after[axis], true)], { dim: axis });
  }, x);
}

/** Adds a border. The widths are in pairs, before and after, from the last dimension backwards; a negative one cuts. */
export function pad(x: Tensor, widths: Sizes, options?: PadOptions): Tensor {
  assertNoExtra("pad", arguments, 3);
  const { mode = "constant", value = 0 } = readOptions("pad", options, ["mode", "value"]);
  choice("pad", "mode", mode, ["constant", "reflect", "replicate", "circular"]);
  const [shape, given] = [sizesOf("pad", x), sizeArguments("pad", "the widths", widths)];
  if (given.length % 2 !== 0 || given.length > 2 * shape.length) {
    throw new ShapeError(`pad: the widths ${show(given)} are not a pair for each of the last dims of a ${x}`);
  }
  const [before, after] = [0, 1].map((end) => shape.map((_, axis) => given[2 * (shape.length - 1 - axis) + end] ?? 0));
  const [cutBefore, cutAfter] = [before, after].map((side) => side.map((width) => sizeMin(width, 0)));
  const refusal = (): Error => new ShapeError(`pad: the widths ${show(given)} cut more than there is of a ${x}`);
  for (const [axis, size] of shape.entries())
    requireSizes(0, "<=", sizeAdd(size, sizeAdd(cutBefore[axis], cutAfter[axis])), refusal);
  if (mode !== "constant" && value !== 0)
    throw new RangeError(`pad: mode "${mode}" takes no value, but got ${show(value)}`);
  return composite(() => {
    if (mode === "constant") return bordered(x, before, after, elementFor("pad", x.dtype, value));
    // PyTorch wraps what a cut leaves, but reflects and repeats the whole input.
    if (mode === "circular") return extend(bordered(x, cutBefore, cutAfter), mode, before, after);
    return bordered(extend(x, mode, before, after), cutBefore, cutAfter);
  });
}
