// Checks of the indices that a user gives. They run on the device, so that building waits for nothing, and each gives
// indices that are in range whatever it finds, so that kernels need no guards.

import { IndexError, stack, sub, type Tensor, where } from "@weft/tensor";
import { isKnownWithin, rejectIf, totalType } from "@weft/tensor/extend";
import { at, counting } from "./indices.js";

/**
 * The result, but if an element of the vector `isBad` is true, reading anything computed from it rejects. `explain` is
 * given the first such position, and the element of `shown` that is there.
 */
export function unless(
  result: Tensor,
  isBad: Tensor,
  shown: Tensor,
  explain: (position: number, element: number | bigint) => string,
): Tensor {
  const count = isBad.numel();
  if (count === 0) return result;
  const first = where(isBad, counting(count, isBad.device), count).amin();
  const report = stack([sub(count, first).to(shown.dtype), at(shown, first.reshape([1])).reshape([])]);
  return rejectIf(result, report, ([left, element]) =>
    left > 0 ? new IndexError(explain(count - Number(left), element)) : undefined,
  );
}

/** A vector of integers as int32, each of which must be from 0 to `size - 1`. `place` names a position in an error. */
export function checkedCoordinates(given: Tensor, size: number, place: (position: number) => string): Tensor {
  if (isKnownWithin(given, 0, size - 1)) return given.to("int32").clone();
  const wide = given.to(totalType(given.dtype));
  const isBad = wide.lt(0).logicalOr(wide.ge(size));
  const explain = (position: number, element: number | bigint): string =>
    `${place(position)} is ${element}, which is outside 0 to ${size - 1}`;
  return unless(where(isBad, 0, wide).to("int32"), isBad, wide, explain);
}

/** A vector of integers as int32, which must go from 0 to `count` and never down. */
export function checkedPointers(given: Tensor, count: number, label: string): Tensor {
  const wide = given.to(totalType(given.dtype));
  const [last, positions] = [given.numel() - 1, counting(given.numel(), given.device)];
  const least = where(positions.eq(last), count, at(wide, positions.sub(1).clamp(0)).clamp(0));
  const most = positions.gt(0).to("int32").mul(count);
  const isBad = wide.lt(least).logicalOr(wide.gt(most.to(wide.dtype)));

  function reason(position: number, pointer: number | bigint): string {
    if (position === 0) return "the first pointer must be 0";
    if (position === last) return `the last pointer must be ${count}, the number of indices`;
    return pointer > count ? `there are only ${count} indices` : "no pointer may be below the one before it";
  }

  const safe = where(isBad.any(), most, wide.to("int32"));
  return unless(safe, isBad, wide, (at, pointer) => `${label}[${at}] is ${pointer}, but ${reason(at, pointer)}`);
}
