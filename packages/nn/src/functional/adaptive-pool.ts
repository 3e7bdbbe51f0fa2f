// Pools that are told the size of their result.
import { ShapeError, type SizeLike, type Tensor } from "@weft/tensor";
import { assertKind, assertNoExtra, composite, requireSizes, sizeArgument, workingType } from "@weft/tensor/extend";
import { averageInto } from "./average.js";
import { itemsPerDimension, spatialSizes } from "./windows.js";

/** One size for every spatial dimension, or one for each. Null keeps the input's. */
export type OutputSize = SizeLike | readonly (SizeLike | null)[];

function adaptiveAvgPool(count: number, x: Tensor, outputSize: OutputSize): Tensor {
  const name = `adaptiveAvgPool${count}d`;
  assertKind(name, "the input", x, "float");
  const lengths = spatialSizes(name, x, count);
  for (const length of lengths)
    requireSizes(0, "<", length, () => new ShapeError(`${name}: a ${x} has nothing to average`));
  const given = Array.isArray(outputSize) ? outputSize.map((size, i) => size ?? lengths[i]) : outputSize;
  const sizes = itemsPerDimension(name, "outputSize", given, count).map((size) =>
    sizeArgument(name, "outputSize", size, 0),
  );
  const first = x.shape.length - count;
  return composite(() =>
    sizes
      .reduce<Tensor>((pooled, size, i) => averageInto(pooled, first + i, size), x.to(workingType(x.dtype)))
      .to(x.dtype),
  );
}

/** Averages the last dimension down, or up, to the given size. */
export function adaptiveAvgPool1d(x: Tensor, outputSize: OutputSize): Tensor {
  assertNoExtra("adaptiveAvgPool1d", arguments, 2);
  return adaptiveAvgPool(1, x, outputSize);
}

/** Averages the last two dimensions down, or up, to the given sizes. */
export function adaptiveAvgPool2d(x: Tensor, outputSize: OutputSize): Tensor {
  assertNoExtra("adaptiveAvgPool2d", arguments, 2);
  return adaptiveAvgPool(2, x, outputSize);
}

/** Averages the last three dimensions down, or up, to the given sizes. */
export function adaptiveAvgPool3d(x: Tensor, outputSize: OutputSize): Tensor {
  assertNoExtra("adaptiveAvgPool3d", arguments, 2);
  return adaptiveAvgPool(3, x, outputSize);
}
