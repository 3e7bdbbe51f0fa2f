// Pooling, as a reduction over windows.
import { dtypes, limits } from "@weft/dtype";
import { type Tensor, where } from "@weft/tensor";
import {
  assertKind,
  elementsOf,
  filled,
  flag,
  operation,
  positions,
  readOptions,
  reduced,
} from "@weft/tensor/internal";
import {
  assertWindowsFit,
  patches,
  perDimension,
  type Slide,
  type Spatial,
  spanOf,
  spatialSizes,
  unpatched,
} from "./windows.js";

/** The options of `maxPool2d`. */
export interface MaxPoolOptions {
  /** It is the kernel's size unless given. */
  readonly stride?: Spatial | null;
  /** The border at both ends, which never wins. It is at most half the kernel. */
  readonly padding?: Spatial;
  readonly dilation?: Spatial;
  /** Keeps a last window that reaches past the end. */
  readonly ceilMode?: boolean;
}

function slidesOf(name: string, count: number, x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Slide[] {
  const read = readOptions(name, options, ["stride", "padding", "dilation", "ceilMode"]);
  const lengths = spatialSizes(name, x, count);
  const sizes = perDimension(name, "kernelSize", kernelSize, count, 1);
  const strides = perDimension(name, "stride", read.stride ?? sizes, count, 1);
  const paddings = perDimension(name, "padding", read.padding ?? 0, count, 0);
  const dilations = perDimension(name, "dilation", read.dilation ?? 1, count, 1);
  const round = flag(name, "ceilMode", read.ceilMode) ? Math.ceil : Math.floor;
  return lengths.map((length, i) => {
    const [size, stride, dilation, before] = [sizes[i], strides[i], dilations[i], paddings[i]];
    if (2 * before > size)
      throw new RangeError(`${name}: a padding of ${before} is over half the kernel's size of ${size}`);
    const span = spanOf({ size, dilation });
    // No window starts in the padding after the end.
    const steps = Math.min(round((length + 2 * before - span) / stride), Math.ceil((length + before) / stride) - 1);
    const after = steps < 0 ? before : Math.max(steps * stride + span - before - length, 0);
    return { axis: x.shape.length - count + i, size, stride, dilation, before, after };
  });
}

function maxPool(name: string, count: number, x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor {
  assertKind(name, "the input", x, "numeric");
  const slides = slidesOf(name, count, x, kernelSize, options);
  assertWindowsFit(name, x.shape, slides);
  const { device, dtype, shape } = x;
  const lowest = dtype.kind === "float" ? -Infinity : limits(dtype).min;
  const [within, kernel] = [slides.map((_, i) => shape.length + i), slides.map(({ size }) => size)];

  function winners(input: Tensor, output: Tensor): Tensor {
    const first = reduced("argmax", patches(input, slides, lowest), within);
    if (slides.every(({ before }) => before === 0)) return first;
    // Where a whole window is -Infinity the padding ties with it, but the gradient belongs to the first real element.
    const plane = shape.map((size, axis) => (axis < slides[0].axis ? 1 : size));
    const firstReal = reduced("argmax", patches(filled(device, dtypes.int32, plane, 1), slides), within);
    return where(output.reshape(first.shape).eq(lowest), firstReal, first);
  }

  const forward = (): Tensor => reduced("max", patches(x, slides, lowest), within).squeeze(within);
  return operation(name, [x], forward, (g, { inputs: [input], output }) => {
    const [winner, places] = [winners(input, output), positions(device, [elementsOf(kernel)], 0).reshape(kernel)];
    return [unpatched(where(places.eq(winner), g.reshape(winner.shape), 0), slides, shape)];
  });
}

/** The greatest element of each window over the last two dimensions. The first greatest, or NaN, gets the gradient. */
export const maxPool2d = (x: Tensor, kernelSize: Spatial, options?: MaxPoolOptions): Tensor =>
  maxPool("maxPool2d", 2, x, kernelSize, options);
