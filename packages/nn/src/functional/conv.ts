// Convolution, as a contraction of the input's windows with the weight. The axes of the product are batch, group,
// output channel, the output's positions, input channel and the kernel's positions.
import { ShapeError, type Tensor } from "@weft/tensor";
import {
  assertKind,
  assertSameType,
  choice,
  composite,
  contract,
  deviceOf,
  operation,
  optionalBefore,
  readOptions,
  sameArg,
  show,
  upTo,
  wholeNumber,
  workingType,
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

/** The options of a convolution. */
export interface ConvOptions {
  readonly stride?: Spatial;
  /** The zeros added at both ends. "same" keeps the input's size, at stride 1, and "valid" is 0. */
  readonly padding?: Spatial | "same" | "valid";
  /** The distance between the kernel's elements. */
  readonly dilation?: Spatial;
  /** Splits the channels into this many convolutions of their own. */
  readonly groups?: number;
}

/** The keys of `ConvOptions`. */
export const CONV_KEYS = ["stride", "padding", "dilation", "groups"] as const;

interface Geometry {
  readonly slides: readonly Slide[];
  readonly groups: number;
}

/** How a kernel of the given sizes moves over a batch. Throws, naming the op, at a bad option. */
export function geometryOf(name: string, kernel: readonly number[], options: ConvOptions): Geometry {
  const { stride = 1, padding = 0, dilation = 1, groups = 1 } = options;
  const count = kernel.length;
  const [strides, dilations] = [
    perDimension(name, "stride", stride, count, 1),
    perDimension(name, "dilation", dilation, count, 1),
  ];
  const isNamed = typeof padding === "string";
  const isSame = isNamed && choice(name, "padding", padding, ["same", "valid"]) === "same";
  if (isSame && strides.some((step) => step > 1)) {
    throw new RangeError(`${name}: padding "same" needs a stride of 1, but it is ${show(stride)}`);
  }
  const paddings = perDimension(name, "padding", isNamed ? 0 : padding, count, 0);
  const slides = kernel.map((size, i): Slide => {
    const total = isSame ? (size - 1) * dilations[i] : 2 * paddings[i];
    const [before, after] = [Math.floor(total / 2), Math.ceil(total / 2)];
    return { axis: 2 + i, size, stride: strides[i], dilation: dilations[i], before, after };
  });
  return { slides, groups: wholeNumber(name, "groups", groups, 1) };
}

const ones = ({ slides }: Geometry): number[] => slides.map(() => 1);
const axesFrom = (first: number, count: number): number[] => upTo(count).map((i) => first + i);

/** The input's windows on the axes of the product. */
function inputFactor(x: Tensor, { slides, groups }: Geometry): Tensor {
  const [windows, count] = [patches(x, slides), slides.length];
  const grouped = windows.reshape(windows.shape.toSpliced(1, 1, groups, 1, x.shape[1] / groups));
  return grouped.permute([0, 1, 2, ...axesFrom(4, count), 3, ...axesFrom(4 + count, count)]);
}

/** The weight on the axes of the product. */
function weightFactor(weight: Tensor, geometry: Geometry): Tensor {
  const [outputs, ...rest] = weight.shape;
  return weight.reshape([1, geometry.groups, outputs / geometry.groups, ...ones(geometry), ...rest]);
}

/** The result's gradient on the axes of the product. */
function gradientFactor(grad: Tensor, geometry: Geometry): Tensor {
  const [batch, outputs, ...sizes] = grad.shape;
  return grad.reshape([batch, geometry.groups, outputs / geometry.groups, ...sizes, 1, ...ones(geometry)]);
}

function inputGradient(grad: Tensor, weight: Tensor, shape: readonly number[], geometry: Geometry): Tensor {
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
  return unpatched(windows.reshape([shape[0], shape[1], ...grad.shape.slice(2), ...kernel]), slides, shape);
}

function convolve(x: Tensor, weight: Tensor, geometry: Geometry): Tensor {
  const count = geometry.slides.length;
  const forward = (): Tensor => {
    const product = contract(inputFactor(x, geometry), weightFactor(weight, geometry), axesFrom(3 + count, count + 1));
    return product.reshape([x.shape[0], weight.shape[0], ...product.shape.slice(3, 3 + count)]);
  };
  return operation("conv", [x, weight], forward, (g, { inputs: [input, kernel], needs }) => [
    needs[0] ? inputGradient(g, kernel, input.shape, geometry) : undefined,
    needs[1]
      ? contract(gradientFactor(g, geometry), inputFactor(input, geometry), [0, ...axesFrom(3, count)]).reshape(
          kernel.shape,
        )
      : undefined,
  ]);
}

function assertChannels(
  name: string,
  x: Tensor,
  channels: number,
  weight: Tensor,
  groups: number,
  bias?: Tensor,
): void {
  const [outputs, inputs] = weight.shape;
  const filters = `the weight ${show(weight.shape)}${groups > 1 ? ` in ${groups} groups` : ""}`;
  if (channels !== inputs * groups) {
    throw new ShapeError(
      `${name}: ${filters} takes ${inputs * groups} channels, but the input ${show(x.shape)} has ${channels}`,
    );
  }
  if (outputs % groups !== 0)
    throw new ShapeError(`${name}: the ${outputs} outputs of ${filters} do not divide evenly`);
  if (bias && !sameArg(bias.shape, [outputs])) {
    throw new ShapeError(`${name}: ${filters} needs a bias of shape [${outputs}], not ${show(bias.shape)}`);
  }
}

function convolution(
  name: string,
  count: number,
  x: Tensor,
  weight: Tensor,
  bias?: Tensor,
  options?: ConvOptions,
): Tensor {
  const read = readOptions(name, options, CONV_KEYS);
  deviceOf(name, [x, weight]);
  assertSameType(name, x, weight, bias);
  assertKind(name, "the input", x, "numeric");
  const isBatched = x.shape.length - spatialSizes(name, x, count).length === 2;
  const [shape, kernel] = [isBatched ? x.shape : [1, ...x.shape], weight.shape.slice(2)];
  if (kernel.length !== count || kernel.includes(0)) {
    throw new ShapeError(
      `${name}: the weight ${show(weight.shape)} is not [out, in] and then a kernel of ${count} dims`,
    );
  }
  const geometry = geometryOf(name, kernel, read);
  assertChannels(name, x, shape[1], weight, geometry.groups, bias);
  assertWindowsFit(name, shape, geometry.slides);
  const working = workingType(x.dtype);
  return composite(() => {
    const product = convolve(x.to(working).reshape(shape), weight.to(working), geometry);
    const result = bias ? product.add(bias.reshape([...bias.shape, ...ones(geometry)])) : product;
    return (isBatched ? result : result.squeeze(0)).to(x.dtype);
  });
}

/** Slides a weight of shape [out, in / groups, height, width] over images of shape [batch, in, height, width]. */
export function conv2d(x: Tensor, weight: Tensor, options?: ConvOptions): Tensor;
export function conv2d(x: Tensor, weight: Tensor, bias?: Tensor | null, options?: ConvOptions): Tensor;
export function conv2d(x: Tensor, weight: Tensor, bias?: Tensor | ConvOptions | null, options?: ConvOptions): Tensor {
  return convolution("conv2d", 2, x, weight, ...optionalBefore<Tensor, ConvOptions>(bias, options));
}
