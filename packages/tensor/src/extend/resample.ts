// Resizing along one axis. Each new element is a weighted sum of a few old ones, which the host lists.

import { existingAxis } from "../ops/arguments.js";
import { tensor } from "../ops/data.js";
import { gatherAlong } from "../ops/indexing.js";
import type { Tensor } from "../tensor.js";

/** An old element's position, and its weight in a new one. */
export type Tap = readonly [position: number, weight: number];

/** Resizes a dimension of `x` to one element for each list of taps. A position that is out of range counts as 0. */
export function resample(x: Tensor, dim: number, taps: readonly (readonly Tap[])[]): Tensor {
  const axis = existingAxis("resample", x, dim);
  const { device, dtype, shape } = x;
  const size = taps.length;
  const width = taps.reduce((most, { length }) => Math.max(most, length), 0);
  const onlyPicks = width === 1 && taps.every((list) => list.every(([, weight]) => weight === 1));
  const repeats = size / shape[axis];
  const apart = (count: number): number[] => shape.toSpliced(axis, 1, shape[axis], count);
  if (onlyPicks && Number.isInteger(repeats) && taps.every(([tap], i) => tap?.[0] === Math.floor(i / repeats))) {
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
  if (onlyPicks) return picked;
  const weights = tensor(
    Float64Array.from(table, ([, weight]) => weight),
    { shape: line, device, dtype },
  );
  return picked
    .mul(weights)
    .reshape(shape.toSpliced(axis, 1, size, width))
    .sum(axis + 1);
}
