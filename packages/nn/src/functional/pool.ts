// Pooling, as a reduction over windows.

import { dtypes, limits } from "@weft/dtype";
import { ones, type Sizes, type Tensor, type ValuesAndIndices, where } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  assertWindowsFit,
  composite,
  flag,
  operation,
  patches,
  readOptions,
  type Slide,
  sizeAdd,
  sizeProduct,
  unpatched,
  wholeNumber,
  workingType,
} from "@weft/tensor/extend";
import { positions } from "../shapes.js";
import { perDimension, type Spatial, spanOf, spatialSizes } from "./windows.js";

/** The options of every pool. */
export interface PoolOptions {
  /** It is the kernel's size unless given. */
  readonly stride?: Spatial | null;
  /** The border at both ends. It is at most half the kernel. */
  readonly padding?: Spatial;
  /** Keeps a last window that reaches past the end. */
  readonly ceilMode?: boolean;
}

/** The options of a max pool, whose padding never wins. */
export interface MaxPoolOptions extends PoolOptions {
  readonly dilation?: Spatial;
  /** Gives `{ values, indices }`, with each winner's row-major position in its channel. */
  readonly returnIndices?: boolean;
}

/** The options of an average pool. */
export interface AvgPoolOptions extends PoolOptions {
  /** Whether the padding's zeros count in the average, as they do unless this is false. */
  readonly countIncludePad?: boolean;
  /** Divides every sum in place of its count. */
  readonly divisorOverride?: number | null;
}

/** The keys of `MaxPoolOptions`. */
export const MAX_POOL_KEYS = ["stride", "padding", "ceilMode", "dilation", "returnIndices"] as const;

/** The keys of `AvgPoolOptions`. */
export const AVG_POOL_KEYS = ["stride", "padding", "ceilMode", "countIncludePad", "divisorOverride"] as const;

function slidesOf(name: string, count: number, x: Tensor, kernelSize: Spatial, read: MaxPoolOptions): Slide[] {
  const lengths = spatialSizes(name, x, count);
  const sizes = perDimension(name, "kernelSize", kernelSize, count, 1);
  const strides = perDimension(name, "stride", read.stride ?? sizes, count, 1);
  const paddings = perDimension(name, "padding", read.padding ?? 0, count, 0);
  const dilations = perDimension(name, "dilation", read.dilation ?? 1, count, 1);
  const roundsUp = flag(name, "ceilMode", read.ceilMode);
  const round = roundsUp ? Math.ceil : Math.floor;
  const slides = lengths.map((length, i) => {
    const [size, stride, dilation, before] = [sizes[i], strides[i], dilations[i], paddings[i]];
    if (2 * before > size)
      throw new RangeError(`${name}: a padding of ${before} is over half the kernel's size of ${size}`);
    const span = spanOf({ size, dilation });
    const slide = { axis: x.shape.length - count + i, size, stride, dilation, before };
    // No window starts in the padding after the end. A dynamic length gets all the padding that some window may reach.
    if (typeof length !== "number") return { ...slide, after: roundsUp ? Math.min(before + stride, span) - 1 : before };
    const steps = Math.min(round((length + 2 * before - span) / stride), Math.ceil((length + before) / stride) - 1);
    return { ...slide, after: steps < 0 ? before : Math.max(steps * stride + span - before - length, 0) };
  });
  assertWindowsFit(name, x.shape, slides);
  return slides;
}

function maxPool(count: number, x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor | ValuesAndIndices {
  const name = `maxPool${count}d`;
  const read = readOptions(name, options, MAX_POOL_KEYS);
  const returnsIndices = flag(name, "returnIndices", read.returnIndices);
  assertKind(name, "the input", x, "numeric");
  const slides = slidesOf(name, count, x, kernelSize, read);
  const { device, dtype } = x;
  const shape = x.size();
  const lowest = dtype.kind === "float" ? -Infinity : limits(dtype).min;
  const [within, kernel] = [slides.map((_, i) => shape.length + i), slides.map(({ size }) => size)];
  const plane = shape.map((size, axis) => (axis < slides[0].axis ? 1 : size));
  const numbered = (sizes: Sizes): Tensor => positions(device, [sizeProduct(sizes)], 0).reshape(sizes);
  const greatest = (windows: Tensor): Tensor => windows.amax(within, { keepdim: true });
  const placeOfGreatest = (windows: Tensor): Tensor =>
    windows.flatten(shape.length).argmax(-1).reshape(windows.size().slice().fill(1, shape.length));

  /** Whether each element of each window is the one that wins it. */
  function winners(input: Tensor, output: Tensor): Tensor {
    const [windows, places] = [patches(input, slides, lowest), numbered(kernel)];
    let winner = placeOfGreatest(windows);
    if (slides.some(({ before }) => before > 0)) {
      // Where a whole window is -Infinity the padding ties with it, but the first real element wins.
      const firstReal = placeOfGreatest(patches(ones(plane, { dtype: dtypes.int32, device }), slides));
      winner = where(output.reshape(winner.shape).eq(lowest), firstReal, winner);
    }
    if (dtype.kind !== "float") return places.eq(winner);
    // argmax has found the first NaN, if there is one, and PyTorch takes the last.
    return places.eq(winner.maximum(greatest(where(windows.ne(windows), places, 0))));
  }

  const forward = (): Tensor => patches(x, slides, lowest).amax(within);
  const values = operation(name, [x], forward, (g, { inputs: [input], output }) => {
    const shared = g.reshape([...g.size(), ...kernel.map(() => 1)]);
    return [unpatched(where(winners(input.detach(), output.detach()), shared, 0), slides, shape)];
  });
  if (!returnsIndices) return values;
  const indices = composite(() =>
    where(winners(x.detach(), values.detach()), patches(numbered(plane), slides), 0).sum(within, { dtype: "int32" }),
  );
  return { values, indices };
}

function avgPool(count: number, x: Tensor, kernelSize: Spatial, options?: AvgPoolOptions): Tensor {
  const name = `avgPool${count}d`;
  const read = readOptions(name, options, AVG_POOL_KEYS);
  assertKind(name, "the input", x, "float");
  const slides = slidesOf(name, count, x, kernelSize, read);
  const countsPadding = flag(name, "countIncludePad", read.countIncludePad ?? true);
  const { divisorOverride } = read;
  if (divisorOverride !== undefined && wholeNumber(name, "divisorOverride", divisorOverride) === 0) {
    throw new RangeError(`${name}: divisorOverride must not be 0`);
  }
  return composite(() => {
    const sums = patches(x.to(workingType(x.dtype)), slides).sum(slides.map((_, i) => x.shape.length + i));
    if (divisorOverride) return sums.div(divisorOverride).to(x.dtype);
    const counts = slides.map(({ axis, size, stride, before, after }) => {
      // What a last window reaches beyond the padding never counts.
      const margin = countsPadding ? before : 0;
      if (Math.max(before, after) <= margin) return size;
      const start = positions(x.device, sums.size(), axis).mul(stride).sub(before);
      return start
        .add(size)
        .clamp(null, sizeAdd(x.size(axis), margin))
        .sub(start.clamp(0 - margin));
    });
    const divisor = counts.reduce((a, b) =>
      typeof a !== "number" ? a.mul(b) : typeof b !== "number" ? b.mul(a) : a * b,
    );
    return sums.div(divisor).to(x.dtype);
  });
}

type WithIndices = MaxPoolOptions & { readonly returnIndices: true };

/** The greatest element of each window over the last dimension. Of equals the first wins, and of NaNs the last. */
export function maxPool1d(x: Tensor, kernelSize: Spatial, options: WithIndices): ValuesAndIndices;
export function maxPool1d(x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor;
export function maxPool1d(x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor | ValuesAndIndices {
  assertNoExtra("maxPool1d", arguments, 3);
  return maxPool(1, x, kernelSize, options);
}

/** The greatest element of each window over the last two dimensions. Of equals the first wins, and of NaNs the last. */
export function maxPool2d(x: Tensor, kernelSize: Spatial, options: WithIndices): ValuesAndIndices;
export function maxPool2d(x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor;
export function maxPool2d(x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor | ValuesAndIndices {
  assertNoExtra("maxPool2d", arguments, 3);
  return maxPool(2, x, kernelSize, options);
}

/** The greatest element of each window over the last three dimensions. Of equals the first wins, and of NaNs the last. */
export function maxPool3d(x: Tensor, kernelSize: Spatial, options: WithIndices): ValuesAndIndices;
export function maxPool3d(x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor;
export function maxPool3d(x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor | ValuesAndIndices {
  assertNoExtra("maxPool3d", arguments, 3);
  return maxPool(3, x, kernelSize, options);
}

/** The mean of each window over the last dimension. */
export function avgPool1d(x: Tensor, kernelSize: Spatial, options?: AvgPoolOptions): Tensor {
  assertNoExtra("avgPool1d", arguments, 3);
  return avgPool(1, x, kernelSize, options);
}

/** The mean of each window over the last two dimensions. */
export function avgPool2d(x: Tensor, kernelSize: Spatial, options?: AvgPoolOptions): Tensor {
  assertNoExtra("avgPool2d", arguments, 3);
  return avgPool(2, x, kernelSize, options);
}

/** The mean of each window over the last three dimensions. */
export function avgPool3d(x: Tensor, kernelSize: Spatial, options?: AvgPoolOptions): Tensor {
  assertNoExtra("avgPool3d", arguments, 3);
  return avgPool(3, x, kernelSize, options);
}
