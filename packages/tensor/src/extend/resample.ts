// Resizing along one axis. Each new element is a weighted sum of a few old ones, which the host lists.

import { dtypes, toStorage } from "@weft/dtype";
import { sizeMul } from "../dim/arithmetic.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { existingAxis, sizeArgument } from "../ops/arguments.js";
import { tensor } from "../ops/data.js";
import { gatherAlong } from "../ops/indexing.js";
import { onAxis } from "../ops/nodes.js";
import { hostInput } from "../primitive.js";
import type { Tensor } from "../tensor.js";

/** An old element's position, and its weight in a new one. */
export type Tap = readonly [position: number, weight: number];

/** Taps that depend on dynamic sizes. The host lists them anew for each call of the jitted function. */
export interface DynamicTaps {
  /** How many lists there are. */
  readonly size: SizeLike;
  /** No list is longer than this. */
  readonly width: SizeLike;
  /** `numberOf` gives a size's number in that call. */
  list(numberOf: (size: SizeLike) => number): readonly (readonly Tap[])[];
}

/** All the taps in one row. A short list is filled up with -1, which gathers 0 and so lets no infinity in. */
function tableOf(taps: readonly (readonly Tap[])[], width: number): Tap[] {
  if (taps.some(({ length }) => length > width)) throw new RangeError(`resample: a list has more than ${width} taps`);
  return taps.flatMap((list) => Array.from({ length: width }, (_, i): Tap => list[i] ?? [-1, 0]));
}

const positionsIn = (table: readonly Tap[]): Int32Array => Int32Array.from(table, ([position]) => position);
const weightsIn = (table: readonly Tap[]): Float64Array => Float64Array.from(table, ([, weight]) => weight);

/** The elements at some positions along an axis. With weights, each `width` of them are weighted and summed. */
function combined(
  x: Tensor,
  axis: number,
  at: Tensor,
  weighting?: { weights: Tensor; size: SizeLike; width: SizeLike },
): Tensor {
  const [count] = at.sizes;
  const line = onAxis(x.sizes, axis, count, 1);
  const picked = gatherAlong(x, axis, at.reshape(line).expand(x.sizes.with(axis, count)));
  if (!weighting) return picked;
  const { weights, size, width } = weighting;
  return picked
    .mul(weights.reshape(line))
    .reshape(x.sizes.toSpliced(axis, 1, size, width))
    .sum(axis + 1);
}

function resampleDynamic(x: Tensor, axis: number, taps: DynamicTaps): Tensor {
  const { device, dtype } = x;
  const size = sizeArgument("resample", "the size", taps.size, 0);
  const width = sizeArgument("resample", "the width", taps.width, 0);
  const count = sizeMul(size, width);
  const tableFor = (numberOf: (size: SizeLike) => number): Tap[] => tableOf(taps.list(numberOf), numberOf(width));
  const at = hostInput(device, dtypes.int32, count, (numberOf) => positionsIn(tableFor(numberOf)));
  const weights = hostInput(device, dtype, count, (numberOf) => toStorage(dtype, weightsIn(tableFor(numberOf))));
  // A sum would turn -0 into 0, and widen an integer.
  return width === 1
    ? combined(x, axis, at).mul(weights.reshape(onAxis(x.sizes, axis, count, 1)))
    : combined(x, axis, at, { weights, size, width });
}

/** Resizes a dimension of `x` to one element for each list of taps. A position that is out of range counts as 0. */
export function resample(x: Tensor, dim: number, taps: readonly (readonly Tap[])[] | DynamicTaps): Tensor {
  const axis = existingAxis("resample", x, dim);
  if ("list" in taps) return resampleDynamic(x, axis, taps);
  const { device, dtype, sizes } = x;
  const size = taps.length;
  const length = sizes[axis];
  const width = taps.reduce((most, list) => Math.max(most, list.length), 0);
  const onlyPicks = width === 1 && taps.every((list) => list.every(([, weight]) => weight === 1));
  const repeats = typeof length === "number" ? size / length : NaN;
  const apart = (count: number): Sizes => sizes.toSpliced(axis, 1, length, count);
  if (onlyPicks && Number.isInteger(repeats) && taps.every(([tap], i) => tap?.[0] === Math.floor(i / repeats))) {
    return x.reshape(apart(1)).expand(apart(repeats)).reshape(sizes.with(axis, size));
  }
  const table = tableOf(taps, width);
  const at = tensor(positionsIn(table), { device });
  return combined(
    x,
    axis,
    at,
    onlyPicks ? undefined : { weights: tensor(weightsIn(table), { device, dtype }), size, width },
  );
}
