// Convolution and its gradients, which are contractions of windows. The axes of the product are batch, group,
// output channel, the output's positions, input channel and the kernel's positions.
import type { Sizes, Tensor } from "@weft/tensor";
import { compositeOp, contract, operation, patches, type Slide, unpatched } from "@weft/tensor/extend";
import { upTo } from "../shapes.js";
import { spanOf } from "./windows.js";

/** How a kernel moves over a batch. */
export interface Geometry {
  readonly slides: readonly Slide[];
  readonly groups: number;
}

const ones = ({ slides }: Geometry): number[] => slides.map(() => 1);
const axesFrom = (first: number, count: number): number[] => upTo(count).map((i) => first + i);

/** The input's windows on the axes of the product. */
function inputFactor(x: Tensor, { slides, groups }: Geometry): Tensor {
  const [windows, count] = [patches(x, slides), slides.length];
  const grouped = windows.reshape(windows.size().toSpliced(1, 1, groups, 1, x.shape[1] / groups));
  return grouped.permute([0, 1, 2, ...axesFrom(4, count), 3, ...axesFrom(4 + count, count)]);
}

/** The weight on the axes of the product. */
function weightFactor(weight: Tensor, geometry: Geometry): Tensor {
  const [outputs, ...rest] = weight.shape;
  return weight.reshape([1, geometry.groups, outputs / geometry.groups, ...ones(geometry), ...rest]);
}

/** The result's gradient on the axes of the product. */
function gradientFactor(grad: Tensor, geometry: Geometry): Tensor {
  const [batch, , ...sizes] = grad.size();
  const outputs = grad.shape[1];
  return grad.reshape([batch, geometry.groups, outputs / geometry.groups, ...sizes, 1, ...ones(geometry)]);
}

function spread(grad: Tensor, weight: Tensor, shape: Sizes, geometry: Geometry): Tensor {
  const { slides, groups } = geometry;
  const [outputs, inputs, ...kernel] = weight.shape;
  const count = slides.length;
  if (slides.every(({ stride }) => stride === 1)) {
    // At stride 1 it is a convolution too, so no window is written out only to be added up again.
    const swapped = weight.reshape([groups, outputs / groups, inputs, ...kernel]).transpose(1, 2);
    const flipped = swapped.flip(axesFrom(3, count)).reshape([groups * inputs, outputs / groups, ...kernel]);
    const reach = (slide: Slide): number => spanOf(slide) - 1;
    const back = slides.map((slide) => ({
      ...slide,
      before: reach(slide) - slide.before,
      after: reach(slide) - slide.after,
    }));
    return convolve(grad, flipped, { slides: back, groups });
  }
  const product = contract(gradientFactor(grad, geometry), weightFactor(weight, geometry), [2]);
  const windows = product.permute([0, 1, 2, 3 + count, ...axesFrom(3, count), ...axesFrom(4 + count, count)]);
  return unpatched(windows.reshape([shape[0], shape[1], ...grad.size().slice(2), ...kernel]), slides, shape);
}

/** Convolves a batch with a weight of shape [out, in / groups, ...kernel]. */
export function convolve(x: Tensor, weight: Tensor, geometry: Geometry): Tensor {
  const slides = geometry.slides.map(({ size, stride, dilation, before, after }) => ({
    size,
    stride,
    dilation,
    before,
    after,
  }));
  const forward = (): Tensor => compositeOp({ kind: "convolution", slides, groups: geometry.groups }, [x, weight]);
  return operation("conv", [x, weight], forward, (g, { inputs: [input, kernel], needs }) => [
    needs[0] ? convolveTransposed(g, kernel, input.size(), geometry) : undefined,
    needs[1] ? weightGradient(g, input, kernel.shape, geometry) : undefined,
  ]);
}

/** The adjoint of `convolve`, which gives a batch of the given shape. */
export function convolveTransposed(x: Tensor, weight: Tensor, shape: Sizes, geometry: Geometry): Tensor {
  const forward = (): Tensor => spread(x, weight, shape, geometry);
  return operation("convTranspose", [x, weight], forward, (g, { inputs: [input, kernel], needs }) => [
    needs[0] ? convolve(g, kernel, geometry) : undefined,
    needs[1] ? weightGradient(input, g, kernel.shape, geometry) : undefined,
  ]);
}

function weightGradient(grad: Tensor, x: Tensor, shape: Sizes, geometry: Geometry): Tensor {
  const summed = [0, ...axesFrom(3, geometry.slides.length)];
  return contract(gradientFactor(grad, geometry), inputFactor(x, geometry), summed).reshape(shape);
}
