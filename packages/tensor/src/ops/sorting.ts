// Sorting, as a bitonic network over the elements' positions: the same steps for any data, so it runs on every device.
// The first few elements of a long line are found by a fold instead, and a processor sorts long lines by radix.

import { dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { leastOf, mostOf, sizeAdd, sizeFloorDiv, sizeMin, sizeMod, sizeMul } from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import type { SizeLike } from "../dim/dim.js";
import { targetOf } from "../jit/current.js";
import { primitive, upload } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { assertNoExtra, axisOf, flag, optionalBefore, readOptions, sizeArgument } from "./arguments.js";
import { greatestKeys } from "./combiners.js";
import type { ValuesAndIndices } from "./extrema.js";
import { gatherAlong, indexedSizes, withDimension } from "./indexing.js";
import { alu, broadcast, combined, positions, scalarLike, select, upTo } from "./nodes.js";
import { along } from "./regions.js";
import { composite } from "./scope.js";
import { keysOf } from "./sorting-keys.js";
import { rankingByRadix, suitsRadix } from "./sorting-radix.js";

/** The options of `sort` and `argsort`. */
export interface SortOptions {
  readonly descending?: boolean;
  /** Equal elements keep their order whatever this says. */
  readonly stable?: boolean;
}

/** The dimension to sort, which is the last if it is null or left out; and the options. */
export type SortArguments = [dim?: number | null, options?: SortOptions] | [options: SortOptions];

/** The options of `topk`. */
export interface TopkOptions {
  /** The dimension, which is the last unless given. */
  readonly dim?: number;
  /** False asks for the least elements. */
  readonly largest?: boolean;
  /** The result is sorted whatever this says. */
  readonly sorted?: boolean;
}

const MOST_FOLDED = 8;
// A fold compares each element with all that it keeps. Past so many comparisons in a line, a radix sort is quicker.
const MOST_FOLDED_STEPS = 4096;

/** Whether `a` sorts above `b`. NaN is above every number. */
const isAbove = (a: Tensor, b: Tensor): Tensor => b.eq(b).gt(a.le(b));

/** How many of so many places are in the lower run of their pair. */
const halved = (length: SizeLike, run: number): SizeLike =>
  sizeAdd(sizeMul(sizeFloorDiv(length, 2 * run), run), sizeMin(sizeMod(length, 2 * run), run));

/** The positions of the first `count` elements of each line, once it is sorted. */
function ranking(keys: Tensor, axis: number, count: SizeLike, descending: boolean): Tensor {
  const { device, sizes: shape } = keys;
  const pick = (from: Tensor, at: Tensor): Tensor => primitive("GATHER", from.dtype, [from, at], { axis });
  let length = shape[axis];
  let place = positions(device, shape, axis).expand(shape);
  let order = place;

  // Orders the pairs of places that differ in the bits of `mask`, which is data so that all steps share one kernel.
  function exchange(mask: number): void {
    const partner = alu("XOR", place, upload(device, dtypes.int32, [], Int32Array.of(mask), "sort"));
    const other = pick(order, select(partner.lt(length), partner, place));
    const [early, late] = [order.minimum(other), order.maximum(other)];
    const [a, b] = [pick(keys, early), pick(keys, late)];
    order = select((descending ? isAbove(b, a) : isAbove(a, b)).eq(place.lt(partner)), late, early);
  }

  // Each turn merges pairs of sorted runs. Once a run is as long as is wanted, the upper half of each pair is dropped.
  // A dynamic length gets the steps of its greatest, which leave a shorter line sorted.
  for (let run = 1, most = mostOf(length); run < most; ) {
    exchange(2 * run - 1);
    if (run >= mostOf(count)) {
      length = halved(length, run);
      most = mostOf(halved(most, run));
      place = along(place, axis, 0, length);
      order = pick(order, place.add(alu("AND", place, -run)));
    }
    for (let mask = run >> 1; mask > 0; mask >>= 1) exchange(mask);
    if (run < mostOf(count)) run *= 2;
  }
  return along(order, axis, 0, count);
}

/** Whether the first `count` of each line are best found by one fold, which keeps them all in registers. */
function suitsFold(x: Tensor, axis: number, count: SizeLike): count is number {
  const { device, dtype, sizes } = x;
  const hasKeys = dtype.bits <= 32;
  // Where a grid point has one output, each result would repeat the fold.
  const sharesFold = targetOf(device).writes === "anywhere";
  const isFew = typeof count === "number" && count >= 1 && count <= MOST_FOLDED && mostOf(sizes[axis]) > count;
  if (!hasKeys || !sharesFold || !isFew) return false;
  return count * leastOf(sizes[axis]) <= MOST_FOLDED_STEPS || !suitsRadix(x, axis);
}

/** What `ranking` gives, in one pass. */
function rankingByFold(x: Tensor, axis: number, count: number, descending: boolean): Tensor {
  const { device, sizes } = x;
  const combiner = greatestKeys(count);
  const keys = keysOf(x, !descending);
  const nothing = combiner.start.slice(2).map(({ value = 0 }) => scalarLike(keys, value));
  const terms = [keys, broadcast(positions(device, sizes, axis), sizes), ...nothing];
  const shape = sizes.with(axis, count);
  const place = broadcast(positions(device, shape, axis), shape);
  return upTo(count)
    .map((rank) => broadcast(combined(combiner, terms, [axis], 2 * rank + 1), shape))
    .reduce((earlier, next, rank) => select(alu("LT", place, rank), earlier, next));
}

function first(x: Tensor, axis: number, count: SizeLike, descending: boolean): ValuesAndIndices {
  const shape = x.sizes.map((size, other) => (other === axis ? count : size));
  const indices = composite(() => {
    const lines = withDimension(x);
    if (suitsFold(lines, axis, count)) return rankingByFold(lines, axis, count, descending).reshape(shape);
    return (suitsRadix(lines, axis) ? rankingByRadix : ranking)(lines, axis, count, descending).reshape(shape);
  });
  const values = composite(() => gatherAlong(withDimension(x), axis, withDimension(indices)).reshape(shape));
  return { values, indices };
}

function sorted(name: string, x: Tensor, args: SortArguments): ValuesAndIndices {
  assertNoExtra(name, args, 2);
  const [dim, given] = optionalBefore<number, SortOptions>(args[0], args[1]);
  const { descending, stable } = readOptions(name, given, ["descending", "stable"]);
  const axis = axisOf(name, x, dim ?? -1);
  flag(name, "stable", stable);
  return first(x, axis, indexedSizes(x)[axis], flag(name, "descending", descending));
}

/** The elements in order along a dimension, with their int32 positions. It is stable, and NaN counts as greatest. */
export const sort = (x: Tensor, ...args: SortArguments): ValuesAndIndices => sorted("sort", x, args);

/** The int32 positions that `sort` gives. */
export function argsort(x: Tensor, ...args: SortArguments): Tensor {
  const { values, indices } = sorted("argsort", x, args);
  values.dispose();
  return indices;
}

/** The `k` greatest elements along a dimension, in order, with their int32 positions. It costs about one pass on a processor, and elsewhere n log² k past a `k` of 8. */
export function topk(x: Tensor, k: SizeLike, options?: TopkOptions): ValuesAndIndices {
  assertNoExtra("topk", arguments, 3);
  const { dim = -1, largest = true, sorted } = readOptions("topk", options, ["dim", "largest", "sorted"]);
  const axis = axisOf("topk", x, dim);
  flag("topk", "sorted", sorted);
  const count = sizeArgument("topk", "k", k, 0);
  requireSizes(
    count,
    "<=",
    indexedSizes(x)[axis],
    () => new ShapeError(`topk: ${k} positions do not fit dim ${axis} of a ${x}`),
  );
  // As in PyTorch, a tensor of no dimensions gives its element even for a `k` of 0.
  return first(x, axis, x.shape.length > 0 ? count : 1, flag("topk", "largest", largest));
}
