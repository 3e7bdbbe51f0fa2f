// Comparisons of integers are exact: neither side is first wrapped to the other's dtype, or rounded to float32.

import { type DType, dtypes, isInteger } from "@weft/dtype";
import { Dim } from "../dim/dim.js";
import type { Tensor } from "../tensor.js";
import { elementwise, type Pointwise } from "./elementwise.js";
import { commonType, holds, isScalar, type Operand, resultType, type ScalarLike, totalType } from "./promotion.js";
import { composite } from "./scope.js";
import { where } from "./where.js";

/** Where each integer lies from a number that its dtype lacks: -1 below it, and 1 above. */
function sideOf(x: Tensor, number: number | bigint): Tensor {
  const floor = typeof number === "number" ? Math.floor(number) : number;
  // Past the dtype's range all lie on one side. The result is still computed from `x`, so that it fails if that does.
  const isBelow = holds(x.dtype, floor) ? x.le(floor) : number > 0 ? x.eq(x) : x.ne(x);
  return where(isBelow, -1, 1);
}

function compareWithNumber(name: string, rule: Pointwise, x: Tensor, number: ScalarLike, isFirst: boolean): Tensor {
  const apply = (dtype: DType, a: Tensor, b: ScalarLike): Tensor =>
    elementwise(name, rule, dtype, isFirst ? [b, a] : [a, b]);
  if (typeof number === "boolean" || Number.isNaN(number)) return apply(resultType(name, [x, number]), x, number);
  if (number instanceof Dim) {
    const isHeld = [number.min, number.max].every((limit) => holds(totalType(x.dtype), limit));
    return apply(isHeld || x.dtype.bits === 64 ? totalType(x.dtype) : dtypes.int64, x, number);
  }
  const dtype = isInteger(x.dtype) ? x.dtype : totalType(x.dtype);
  if (holds(dtype, number)) return apply(dtype, x, number);
  return composite(() => apply(dtypes.int32, sideOf(x.to(dtype), number), 0));
}

/** Applies a comparison to operands that promote to `dtype`. */
export function compare(name: string, rule: Pointwise, dtype: DType, [a, b]: readonly Operand[]): Tensor {
  const isWhole = (operand: Operand): operand is Tensor => !isScalar(operand) && operand.dtype.kind !== "float";
  if (isWhole(a) && isScalar(b)) return compareWithNumber(name, rule, a, b, false);
  if (isScalar(a) && isWhole(b)) return compareWithNumber(name, rule, b, a, true);
  // A tensor of no dimensions stands for a number, and would not widen the other. No dtype is wider than uint64.
  const widens = isWhole(a) && isWhole(b) && a.dtype !== dtypes.uint64 && b.dtype !== dtypes.uint64;
  return elementwise(name, rule, widens ? commonType(name, [a, b]) : dtype, [a, b]);
}
