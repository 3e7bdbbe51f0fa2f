// A custom kernel's tensors are dense, so a view is copied for it. One that takes strides can read the view's source.
import { elementsOf } from "@weft/uop/internal";
import { heldBy, wrap } from "../cell.js";
import type { Value } from "../lazy/value.js";
import type { Tensor } from "../tensor.js";

/** Where a tensor's elements lie among those of `source`, in row-major order. An axis that repeats has a stride of 0. */
export interface Strided {
  readonly source: Tensor;
  readonly offset: number;
  readonly strides: readonly number[];
}

type Placed = Omit<Strided, "source"> & { readonly source: Value };

// A view of less than this share of a lazy value is cheaper to compute alone.
const LEAST_SHARE = 1 / 4;

function dense(source: Value): Placed {
  const { shape } = source;
  return { source, offset: 0, strides: shape.map((_, axis) => elementsOf(shape.slice(axis + 1))) };
}

/** The strides after a reshape, unless it joins axes that do not follow each other in memory. */
function reshaped(from: readonly number[], strides: readonly number[], to: readonly number[]): number[] | undefined {
  const axes = from.flatMap((size, axis) => (size === 1 ? [] : { size, stride: strides[axis] }));
  const result: number[] = [];
  let [left, step] = [1, 1];
  for (const size of to.toReversed()) {
    while (left % size !== 0) {
      const next = axes.pop();
      if (!next || (left > 1 && next.stride !== step * left)) return undefined;
      if (left === 1) step = next.stride;
      left *= next.size;
    }
    result.unshift(step);
    [left, step] = [left / size, step * size];
  }
  return result;
}

function through(view: Value, placed: Placed): Placed {
  const [{ shape }] = view.sources;
  const { strides, offset } = placed;
  if (view.isLazy("PERMUTE")) return { ...placed, strides: view.origin.arg.order.map((axis) => strides[axis]) };
  if (view.isLazy("EXPAND")) return { ...placed, strides: strides.map((each, axis) => (shape[axis] > 1 ? each : 0)) };
  if (view.isLazy("SHRINK")) {
    const skipped = view.origin.arg.starts.map((start, axis) => Number(start) * strides[axis]);
    return { ...placed, offset: skipped.reduce((a, b) => a + b, offset) };
  }
  const regrouped = reshaped(shape, strides, view.shape);
  return regrouped ? { ...placed, strides: regrouped } : dense(view);
}

/**
 * A tensor that is not empty, as a view of another, which has no gradient. If `accepts` refuses the strides, the tensor
 * is its own source.
 */
export function stridedOf(tensor: Tensor, accepts: (strides: readonly number[]) => boolean = () => true): Strided {
  const value = heldBy(tensor, "stridedOf");
  const views: Value[] = [];
  let base = value;
  while ((["RESHAPE", "PERMUTE", "EXPAND", "SHRINK"] as const).some((op) => base.isLazy(op))) {
    views.push(base);
    [base] = base.sources;
  }
  const found = views.reduceRight((placed, view) => through(view, placed), dense(base));
  const isWasteful = !found.source.storage && elementsOf(value.shape) < LEAST_SHARE * elementsOf(found.source.shape);
  const { source, offset, strides } = isWasteful || !accepts(found.strides) ? dense(value) : found;
  return { source: wrap(source), offset, strides };
}
