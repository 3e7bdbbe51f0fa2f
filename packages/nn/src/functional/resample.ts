// Resizing along one axis. Each new element is a weighted sum of a few old ones, which the host lists.
import { type Tensor, tensor } from "@weft/tensor";
import { gatherAlong } from "@weft/tensor/internal";

/** An old element's position, and its weight in a new one. */
export type Tap = readonly [position: number, weight: number];

/** Resizes an axis of `x` to one element for each list of taps. A lone tap has weight 1. */
export function resample(x: Tensor, axis: number, taps: readonly (readonly Tap[])[]): Tensor {
  const [{ device, dtype, shape }, size] = [x, taps.length];
  const width = taps.reduce((most, { length }) => Math.max(most, length), 0);
  const repeats = size / shape[axis];
  const apart = (count: number): number[] => shape.toSpliced(axis, 1, shape[axis], count);
  if (width === 1 && Number.isInteger(repeats) && taps.every(([[from]], i) => from === Math.floor(i / repeats))) {
    return x.reshape(apart(1)).expand(apart(repeats)).reshape(shape.with(axis, size));
  }
  const line = shape.map((_, other) => (other === axis ? size * width : 1));
  // A short list is filled up with -1, which gathers 0 and so lets no infinity in.
  const table = taps.flatMap((list) => Array.from({ length: width }, (_, i): Tap => list[i] ?? [-1, 0]));
  const at = tensor(
    Int32Array.from(table, ([position]) => position),
    { shape: line, device },
  );
  const picked = gatherAlong(x, axis, at.expand(shape.with(axis, size * width)));
  if (width === 1) return picked;
  const weights = tensor(
    Float64Array.from(table, ([, weight]) => weight),
    { shape: line, device, dtype },
  );
  return picked
    .mul(weights)
    .reshape(shape.toSpliced(axis, 1, size, width))
    .sum(axis + 1);
}

/** Resizes an axis of `x` to the means of `size` bins that cover it, and overlap where they do not divide it. */
export function averageInto(x: Tensor, axis: number, size: number): Tensor {
  const length = x.shape[axis];
  if (size === 0) return x.narrow(axis, 0, 0);
  if (length % size === 0) return x.reshape(x.shape.toSpliced(axis, 1, size, length / size)).mean(axis + 1);
  const bin = (_: unknown, i: number): Tap[] => {
    const [start, end] = [Math.floor((i * length) / size), Math.ceil(((i + 1) * length) / size)];
    return Array.from({ length: end - start }, (_, j) => [start + j, 1 / (end - start)]);
  };
  return resample(x, axis, Array.from({ length: size }, bin));
}
