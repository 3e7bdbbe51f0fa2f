// Operators that cut, join and pad at positions that the host knows.

import { cat, ShapeError, type SizeLike, type Sizes, type Tensor, where } from "@weft/tensor";
import {
  bordered,
  gatherAlong,
  mostOf,
  resample,
  show,
  sizeAdd,
  sizeCeilDiv,
  sizeFloorDiv,
  sizeMax,
  sizeMul,
  sizeSub,
  type Tap,
} from "@weft/tensor/extend";
import { axisIn, type Call, type Table } from "../run/call.js";
import { areEqual, filled, greater, isBelow, isEmpty, lesser, positions, upTo } from "../shapes.js";

const clamp = (value: number, low: number, high: number): number => Math.min(Math.max(value, low), high);

const within = (size: SizeLike, low: SizeLike, high: SizeLike): SizeLike => lesser(greater(size, low), high);

/** The axes that a node lists, or else the first `count`. */
function axesOf(listed: readonly number[] | undefined, count: number, rank: number): number[] {
  if (listed && listed.length !== count) throw new ShapeError(`the axes ${show(listed)} must be ${count}`);
  return (listed ?? upTo(count)).map((axis) => axisIn(axis, rank));
}

/** What `Slice` takes from an axis, which is reversed first if the step is negative. */
function spanOf(size: SizeLike, ends: Sizes, step: number): [start: SizeLike, length: SizeLike] {
  const last = sizeSub(size, 1);
  // Exporters write "to the end" as the greatest int64, so positions are clamped before any arithmetic.
  const [start, end] = ends.map((position) =>
    isBelow(position, 0) ? sizeAdd(greater(position, sizeSub(-1, size)), size) : position,
  );
  const [from, to] =
    step < 0
      ? [sizeSub(last, within(start, 0, last)), sizeSub(last, within(end, -1, last))]
      : [within(start, 0, size), within(end, 0, size)];
  return [from, greater(sizeSub(to, from), 0)];
}

function slice(n: Call): Tensor {
  const x = n.input(0);
  const [starts, ends] = [n.requiredSizes("starts", 1), n.requiredSizes("ends", 2)];
  const steps = n.setting("steps", 4);
  const axes = axesOf(n.setting("axes", 3), starts.length, x.shape.length);
  return x.size().reduce((part: Tensor, size, axis) => {
    const i = axes.lastIndexOf(axis);
    if (i < 0) return part;
    const step = steps?.[i] ?? 1;
    const span = (step < 0 ? part.flip([axis]) : part).narrow(axis, ...spanOf(size, [starts[i], ends[i]], step));
    const stride = Math.min(Math.abs(step), mostOf(size) + 1);
    return stride === 1 ? span : span.slice(...upTo(axis).map(() => null), [null, null, stride]);
  }, x);
}

function split(n: Call): Tensor[] {
  const [x, dim] = [n.input(0), n.axis(0)];
  const given = n.has("split") || n.has(1) ? n.requiredSizes("split", 1) : [];
  if (given.length > 0) return x.split(given, { dim });
  const total = x.size(dim);
  const size = sizeCeilDiv(total, n.number("num_outputs", n.outputCount));
  return x.split(
    upTo(n.outputCount).map((i) => within(sizeSub(total, sizeMul(i, size)), 0, size)),
    { dim },
  );
}

const floorMod = (value: number, modulus: number): number => ((value % modulus) + modulus) % modulus;

/** The element of an axis of some size that stands at a position outside it. A kernel finds it if the size is dynamic. */
interface Border {
  fixed(position: number, size: number): number;
  dynamic(position: Tensor, size: SizeLike): Tensor;
}

const borders: Readonly<Record<string, Border | undefined>> = {
  constant: undefined,
  edge: {
    fixed: (position, size) => clamp(position, 0, size - 1),
    dynamic: (position, size) => position.clamp(0, sizeSub(size, 1)),
  },
  reflect: {
    fixed: (position, size) => (size === 1 ? 0 : size - 1 - Math.abs(floorMod(position, 2 * size - 2) - size + 1)),
    dynamic(position, size) {
      const period = sizeMax(sizeMul(sizeSub(size, 1), 2), 1);
      return position.remainder(period).minimum(position.neg().remainder(period));
    },
  },
  wrap: { fixed: floorMod, dynamic: (position, size) => position.remainder(size) },
};

function pad(n: Call): Tensor {
  const [x, pads] = [n.input(0), n.requiredSizes(n.opset < 2 ? "paddings" : "pads", 1)];
  const listed = n.setting("axes", 3);
  const axes = axesOf(listed, listed?.length ?? x.shape.length, x.shape.length);
  if (pads.length !== 2 * axes.length)
    throw new ShapeError(`the pads ${show(pads)} are not two for each of ${axes.length} axes`);
  const [before, after] = [0, axes.length].map((end) =>
    x.size().map((_, axis) => (axes.includes(axis) ? pads[end + axes.indexOf(axis)] : 0)),
  );
  if (x.size().some((size, axis) => isBelow(sizeAdd(size, sizeAdd(before[axis], after[axis])), 0))) {
    throw new ShapeError(`the pads ${show(pads)} cut more than there is of a ${x}`);
  }
  const source = n.choose("mode", "constant", borders);
  if (!source) {
    const known = n.has(2) ? n.known(2)?.elements : [n.number("value", 0)];
    if (known) return bordered(x, before, after, known[0] ?? 0);
    const inside = bordered(filled(n.device, n.peek(0).dtype, x.shape, 1).to("bool"), before, after);
    return where(inside, bordered(x, before, after), n.input(2).reshape([]));
  }
  const cuts = (widths: Sizes): Sizes => widths.map((width) => lesser(width, 0));
  return axes.reduce(
    (grown, axis) => {
      const [size, ahead, behind] = [grown.size(axis), greater(before[axis], 0), greater(after[axis], 0)];
      if (ahead === 0 && behind === 0) return grown;
      if (areEqual(size, 0)) throw new ShapeError(`axis ${axis} of a ${x} has no elements to repeat`);
      const total = sizeAdd(size, sizeAdd(ahead, behind));
      if (typeof total === "number" && typeof size === "number" && typeof ahead === "number") {
        const taps = upTo(total).map((i): Tap[] => [[source.fixed(i - ahead, size), 1]]);
        return resample(grown, axis, taps);
      }
      const sizes = grown.size().with(axis, total);
      return gatherAlong(grown, axis, source.dynamic(positions(n.device, sizes, axis).sub(ahead), size).expand(sizes));
    },
    bordered(x, cuts(before), cuts(after)),
  );
}

function centerCropPad(n: Call): Tensor {
  const [x, sizes] = [n.input(0), n.sizes(1)];
  const axes = axesOf(n.setting("axes", 2), sizes.length, x.shape.length);
  const growth = x.size().map((size, axis) => (axes.includes(axis) ? sizeSub(sizes[axes.indexOf(axis)], size) : 0));
  const before = growth.map((total) => (isBelow(total, 0) ? sizeCeilDiv : sizeFloorDiv)(total, 2));
  return bordered(
    x,
    before,
    growth.map((total, axis) => sizeSub(total, before[axis])),
  );
}

function reverseSequence(n: Call): Tensor {
  const x = n.input(0);
  const [batchAxis, timeAxis] = [n.number("batch_axis", 1), n.number("time_axis", 0)].map((axis) =>
    axisIn(axis, x.shape.length),
  );
  const lengths = n
    .input(1)
    .to("int32")
    .reshape(x.size().map((size, axis) => (axis === batchAxis ? size : 1)));
  const time = positions(n.device, x.size(), timeAxis);
  return gatherAlong(x, timeAxis, where(time.lt(lengths), lengths.sub(time).sub(1), time).expand(x.shape));
}

function trilu(n: Call): Tensor {
  const x = n.input(0);
  const matrix = x.size().slice(-2);
  const offsets = positions(n.device, matrix, 1).sub(positions(n.device, matrix, 0));
  const diagonal = n.optional(1)?.reshape([]).clamp(sizeSub(0, matrix[0]), matrix[1]).to("int32") ?? 0;
  return x.maskedFill(n.flag("upper", true) ? offsets.lt(diagonal) : offsets.gt(diagonal), 0);
}

/** Operators that take or add whole stretches of an axis. */
export const slicingOperators: Table = {
  CenterCropPad: centerCropPad,
  Concat(n) {
    const parts = n.inputs();
    // Exporters let an empty part have any other sizes.
    const filledParts = parts.filter((part) => !isEmpty(part));
    const kept = filledParts.length > 0 ? filledParts : parts;
    return cat(kept, { dim: n.axis(1, kept[0].shape.length) });
  },
  Pad: pad,
  ReverseSequence: reverseSequence,
  Slice: slice,
  Split: split,
  Trilu: trilu,
};
