// Operators that cut, join and pad at positions that the host knows.

import { cat, ShapeError, type Tensor, where } from "@weft/tensor";
import { bordered, gatherAlong, resample, show } from "@weft/tensor/extend";
import { axisIn, type Call, type Table } from "../run/call.js";
import { filled, positions, upTo } from "../shapes.js";

const clamp = (value: number, low: number, high: number): number => Math.min(Math.max(value, low), high);

/** The axes that a node lists, or else the first `count`. */
function axesOf(listed: readonly number[] | undefined, count: number, rank: number): number[] {
  if (listed && listed.length !== count) throw new ShapeError(`the axes ${show(listed)} must be ${count}`);
  return (listed ?? upTo(count)).map((axis) => axisIn(axis, rank));
}

function slice(n: Call): Tensor {
  const x = n.input(0);
  const [starts, ends, steps] = [n.required("starts", 1), n.required("ends", 2), n.setting("steps", 4)];
  const spans = x.shape.map((size): [number, number, number] => [0, size, 1]);
  const flipped: number[] = [];
  for (const [i, axis] of axesOf(n.setting("axes", 3), starts.length, x.shape.length).entries()) {
    const [size, step] = [x.shape[axis], steps?.[i] ?? 1];
    const [start, end] = [starts[i], ends[i]].map((position) => (position < 0 ? position + size : position));
    const stride = Math.min(Math.abs(step), size + 1);
    if (step < 0) flipped.push(axis);
    spans[axis] =
      step < 0
        ? [size - 1 - clamp(start, 0, size - 1), size - 1 - clamp(end, -1, size - 1), stride]
        : [clamp(start, 0, size), clamp(end, 0, size), stride];
  }
  return (flipped.length > 0 ? x.flip(flipped) : x).slice(...spans);
}

function split(n: Call): Tensor[] {
  const [x, dim] = [n.input(0), n.axis(0)];
  const given = n.setting("split", 1);
  const [total, count] = [x.shape[dim], n.number("num_outputs", n.outputCount)];
  const size = Math.ceil(total / count);
  return x.split(given?.length ? given : upTo(n.outputCount).map((i) => clamp(total - i * size, 0, size)), { dim });
}

const floorMod = (value: number, modulus: number): number => ((value % modulus) + modulus) % modulus;

// For each mode, the element of an axis of some size that stands at a position outside it.
const borders: Readonly<Record<string, ((position: number, size: number) => number) | undefined>> = {
  constant: undefined,
  edge: (position, size) => clamp(position, 0, size - 1),
  reflect: (position, size) => (size === 1 ? 0 : size - 1 - Math.abs(floorMod(position, 2 * size - 2) - size + 1)),
  wrap: floorMod,
};

function pad(n: Call): Tensor {
  const [x, pads] = [n.input(0), n.required(n.opset < 2 ? "paddings" : "pads", 1)];
  const listed = n.setting("axes", 3);
  const axes = axesOf(listed, listed?.length ?? x.shape.length, x.shape.length);
  if (pads.length !== 2 * axes.length)
    throw new ShapeError(`the pads ${show(pads)} are not two for each of ${axes.length} axes`);
  const [before, after] = [0, axes.length].map((end) =>
    x.shape.map((_, axis) => (axes.includes(axis) ? pads[end + axes.indexOf(axis)] : 0)),
  );
  if (x.shape.some((size, axis) => size + before[axis] + after[axis] < 0)) {
    throw new ShapeError(`the pads ${show(pads)} cut more than there is of a ${x}`);
  }
  const source = n.choose("mode", "constant", borders);
  if (!source) {
    const known = n.has(2) ? n.known(2)?.elements : [n.number("value", 0)];
    if (known) return bordered(x, before, after, known[0] ?? 0);
    const inside = bordered(filled(n.device, n.peek(0).dtype, x.shape, 1).to("bool"), before, after);
    return where(inside, bordered(x, before, after), n.input(2).reshape([]));
  }
  const cuts = (widths: number[]): number[] => widths.map((width) => Math.min(width, 0));
  return axes.reduce(
    (grown, axis) => {
      const [size, ahead, behind] = [grown.shape[axis], Math.max(before[axis], 0), Math.max(after[axis], 0)];
      if (ahead + behind === 0) return grown;
      if (size === 0) throw new ShapeError(`axis ${axis} of a ${x} has no elements to repeat`);
      return resample(
        grown,
        axis,
        upTo(ahead + size + behind).map((i) => [[source(i - ahead, size), 1]]),
      );
    },
    bordered(x, cuts(before), cuts(after)),
  );
}

function centerCropPad(n: Call): Tensor {
  const [x, sizes] = [n.input(0), n.values(1)];
  const axes = axesOf(n.setting("axes", 2), sizes.length, x.shape.length);
  const growth = x.shape.map((size, axis) => (axes.includes(axis) ? sizes[axes.indexOf(axis)] - size : 0));
  const before = growth.map((total) => Math.trunc(total / 2) + 0);
  return bordered(
    x,
    before,
    growth.map((total, axis) => total - before[axis]),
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
    .reshape(x.shape.map((size, axis) => (axis === batchAxis ? size : 1)));
  const time = positions(n.device, x.shape, timeAxis);
  return gatherAlong(x, timeAxis, where(time.lt(lengths), lengths.sub(time).sub(1), time).expand(x.shape));
}

function trilu(n: Call): Tensor {
  const x = n.input(0);
  const matrix = x.shape.slice(-2);
  const offsets = positions(n.device, matrix, 1).sub(positions(n.device, matrix, 0));
  const diagonal = n.optional(1)?.reshape([]).clamp(-matrix[0], matrix[1]).to("int32") ?? 0;
  return x.maskedFill(n.flag("upper", true) ? offsets.lt(diagonal) : offsets.gt(diagonal), 0);
}

/** Operators that take or add whole stretches of an axis. */
export const slicingOperators: Table = {
  CenterCropPad: centerCropPad,
  Concat(n) {
    const parts = n.inputs();
    // Exporters let an empty part have any other sizes.
    const filledParts = parts.filter((part) => part.numel() > 0);
    const kept = filledParts.length > 0 ? filledParts : parts;
    return cat(kept, { dim: n.axis(1, kept[0].shape.length) });
  },
  Pad: pad,
  ReverseSequence: reverseSequence,
  Slice: slice,
  Split: split,
  Trilu: trilu,
};
