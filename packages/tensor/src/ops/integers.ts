// Keeps integers from wrapping where PyTorch's would not. PyTorch totals them in int64, which is slow on a GPU, so weft
// keeps 32 bits and checks the result, unless the bounds of the input show that it fits.

import { type DType, DTypeError, dtypes, isInteger, limits } from "@weft/dtype";
import { mostOf } from "../dim/arithmetic.js";
import type { SizeLike } from "../dim/dim.js";
import type { Tensor } from "../tensor.js";
import { failingIf } from "./checks.js";
import { boundsOf, cast, noteBounds } from "./nodes.js";
import { holds } from "./promotion.js";

/** What a total does with its elements. */
export type TotalKind = "sum" | "prod";

/** The elements in a narrower dtype. Reading them rejects if one does not fit, or if `isLost` holds for one. */
export function narrowed(wide: Tensor, dtype: DType, message: string, isLost?: Tensor): Tensor {
  const { min, max } = limits(dtype);
  const isOutside = wide.lt(min).logicalOr(wide.gt(max));
  const failed = (isLost ? isOutside.logicalOr(isLost) : isOutside).any();
  return failingIf(cast(wide, dtype), failed, { type: DTypeError, message });
}

/** Bounds on the total of up to `count` elements of `x`. */
function boundsOfTotal(kind: TotalKind, x: Tensor, count: number): [number, number] {
  const [least, greatest] = boundsOf(x);
  if (kind === "sum") return [Math.min(least * count, 0), Math.max(greatest * count, 0)];
  const size = Math.max(-least, greatest, 1) ** count;
  return [least < 0 ? -size : 0, size];
}

/** Whether a product is so large that it may have wrapped even in int64. A zero outweighs all other factors. */
function isVast(x: Tensor, total: (kind: TotalKind, x: Tensor) => Tensor): Tensor {
  const size = cast(x, dtypes.float32).abs();
  return total("sum", size.log2().where(size.gt(1), size.sub(1).mul(2 ** 60))).gt(48);
}

/**
 * A sum or a product of `x` in its own dtype, which must be the true one. `total` takes one, of at most `count`
 * elements, in the dtype that it is given.
 */
export function exactTotal(
  name: string,
  kind: TotalKind,
  x: Tensor,
  count: SizeLike,
  total: (kind: TotalKind, x: Tensor) => Tensor,
): Tensor {
  const { dtype } = x;
  if (!isInteger(dtype) || dtype.bits === 64 || mostOf(count) <= 1 || x.sizes.includes(0)) return total(kind, x);
  const bounds = boundsOfTotal(kind, x, mostOf(count));
  if (bounds.every((bound) => holds(dtype, bound))) return noteBounds(total(kind, x), bounds);
  const message = `${name}: a result does not fit ${dtype}; give { dtype: "int64" }, or cast the input to that`;
  return narrowed(total(kind, cast(x, dtypes.int64)), dtype, message, kind === "prod" ? isVast(x, total) : undefined);
}
