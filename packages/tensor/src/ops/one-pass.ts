// Where to fold in one pass what otherwise takes two. One pass does more arithmetic, so it pays only where the second
// would find nothing left in the cache, or would need launches of its own. A gradient needs what the two passes leave.
import { leastOf, mostOf, sizeProduct } from "../dim/arithmetic.js";
import type { SizeLike } from "../dim/dim.js";
import type { Tensor } from "../tensor.js";

// In elements, as measured.
const FEW_ROWS = 3;
const LONG_ROW = 2 ** 19;
const LONG_COLUMN = 2 ** 12;
const CACHE_LINE = 16;
const MANY_ELEMENTS = 2 ** 22;

const sizeOver = ({ sizes }: Tensor, picks: (axis: number) => boolean): SizeLike =>
  sizeProduct(sizes.filter((_, axis) => picks(axis)));

/** Whether a reduction has so few results, each of so many elements, that it is split across kernels. */
export function isFewLongRows(x: Tensor, axes: readonly number[]): boolean {
  const count = leastOf(sizeOver(x, (axis) => axes.includes(axis)));
  return !x.requiresGrad && count >= LONG_ROW && mostOf(sizeOver(x, (axis) => !axes.includes(axis))) <= FEW_ROWS;
}

/** Whether a reduction takes a new cache line for each element, and more lines than stay in the cache. */
export function isManyLongColumns(x: Tensor, axes: readonly number[]): boolean {
  const count = leastOf(sizeOver(x, (axis) => axes.includes(axis)));
  const stride = leastOf(sizeOver(x, (axis) => axes.every((reduced) => axis > reduced)));
  return !x.requiresGrad && count >= LONG_COLUMN && stride >= CACHE_LINE && count * stride >= MANY_ELEMENTS;
}
