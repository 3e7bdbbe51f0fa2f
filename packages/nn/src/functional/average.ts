// What adaptive pools and area interpolation share.
import type { SizeLike, Tensor } from "@weft/tensor";
import { resample, sizeAdd, sizeFloorDiv, sizeMul, type Tap } from "@weft/tensor/extend";

function binsOf(length: number, size: number): Tap[][] {
  return Array.from({ length: size }, (_, i) => {
    const start = Math.floor((i * length) / size);
    const end = Math.ceil(((i + 1) * length) / size);
    return Array.from({ length: end - start }, (_, j) => [start + j, 1 / (end - start)]);
  });
}

/** Resizes an axis of `x` to the means of `size` bins that cover it, and overlap where they do not divide it. */
export function averageInto(x: Tensor, axis: number, size: SizeLike): Tensor {
  const length = x.size(axis);
  if (size === 0) return x.narrow(axis, 0, 0);
  const each = sizeFloorDiv(length, size);
  if (sizeMul(each, size) === length) return x.reshape(x.size().toSpliced(axis, 1, size, each)).mean(axis + 1);
  if (typeof length === "number" && typeof size === "number") return resample(x, axis, binsOf(length, size));
  return resample(x, axis, {
    size,
    width: sizeAdd(each, 2),
    list: (numberOf) => binsOf(numberOf(length), numberOf(size)),
  });
}
