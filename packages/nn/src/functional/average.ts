// What adaptive pools and area interpolation share.
import type { Tensor } from "@weft/tensor";
import { resample, type Tap } from "@weft/tensor/extend";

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
