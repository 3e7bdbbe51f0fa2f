// The convolutions, and the checks on their arguments.
import { ShapeError, type Sizes, type Tensor } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  assertSameType,
  assertWindowsFit,
  choice,
  composite,
  deviceOf,
  optionalBefore,
  readOptions,
  requireSizes,
  type Slide,
  show,
  sizeAdd,
  sizeMul,
  sizeSub,
  wholeNumber,
  workingType,
} from "@weft/tensor/extend";
import { sameShape } from "../shapes.js";
import { convolve, convolveTransposed, type Geometry } from "./convolve.js";
import { perDimension, type Spatial, spanOf, spatialSizes } from "./windows.js";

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

/** The options of a transposed convolution. They are those of the convolution whose shapes it undoes. */
export interface ConvTransposeOptions extends Omit<ConvOptions, "padding"> {
  /** What is cut from both ends of the result. */
  readonly padding?: Spatial;
  /** What is added to the end of the result. It is less than the stride or the dilation. */
  readonly outputPadding?: Spatial;
}

/** The keys of `ConvTransposeOptions`. */
export const CONV_TRANSPOSE_KEYS = ["stride", "padding", "outputPadding", "dilation", "groups"] as const;

/** The geometry of the convolution whose adjoint is the transposed one. Throws, naming the op, at a bad option. */
export function transposedGeometryOf(name: string, kernel: readonly number[], options: ConvTransposeOptions): Geometry {
  const { padding = 0, outputPadding = 0 } = options;
  const extras = perDimension(name, "outputPadding", outputPadding, kernel.length, 0);
  const { slides, groups } = geometryOf(name, kernel, {
    ...options,
    padding: perDimension(name, "padding", padding, kernel.length, 0),
  });
  if (slides.some(({ stride, dilation }, i) => extras[i] >= Math.max(stride, dilation))) {
    throw new RangeError(
      `${name}: outputPadding must be below the stride or the dilation, but is ${show(outputPadding)}`,
    );
  }
  return { slides: slides.map((slide, i) => ({ ...slide, after: slide.after - extras[i] })), groups };
}

/** The shape of the input as a batch, and the kernel's sizes. Throws unless the tensors are of one kind and rank. */
function shapesOf(name: string, count: number, x: Tensor, weight: Tensor, bias?: Tensor): [Sizes, number[]] {
  deviceOf(name, [x, weight]);
  assertSameType(name, x, weight, bias);
  assertKind(name, "the input", x, "numeric");
  const isBatched = x.shape.length - spatialSizes(name, x, count).length === 2;
  const kernel = weight.shape.slice(2);
  if (kernel.length === count && !kernel.includes(0)) return [isBatched ? x.size() : [1, ...x.size()], kernel];
  throw new ShapeError(
    `${name}: the weight ${show(weight.shape)} is not two channel dims and then a kernel of ${count} dims`,
  );
}

interface Channels {
  readonly groups: number;
  readonly inputs: number;
  readonly outputs: number;
}

function assertChannels(name: string, x: Tensor, weight: Tensor, bias: Tensor | undefined, wanted: Channels): void {
  const { groups, inputs, outputs } = wanted;
  const channels = x.shape.at(1 - weight.shape.length);
  const filters = `the weight ${show(weight.shape)}${groups > 1 ? ` in ${groups} groups` : ""}`;
  if (channels !== inputs) {
    throw new ShapeError(
      `${name}: ${filters} takes ${inputs} channels, but the input ${show(x.shape)} has ${channels}`,
    );
  }
  if (weight.shape[0] % groups !== 0)
    throw new ShapeError(`${name}: the first size of ${filters} does not divide evenly`);
  if (bias && !sameShape(bias.shape, [outputs])) {
    throw new ShapeError(`${name}: ${filters} needs a bias of shape [${outputs}], not ${show(bias.shape)}`);
  }
}

/** Takes the product of a batch and the weight in their working dtype, and adds the bias. */
function biased(
  x: Tensor,
  weight: Tensor,
  bias: Tensor | undefined,
  product: (batch: Tensor, weight: Tensor) => Tensor,
): Tensor {
  const [working, isBatched] = [workingType(x.dtype), x.shape.length === weight.shape.length];
  return composite(() => {
    const sums = product((isBatched ? x : x.unsqueeze(0)).to(working), weight.to(working));
    const result = bias ? sums.add(bias.reshape([...bias.shape, ...weight.shape.slice(2).fill(1)])) : sums;
    return (isBatched ? result : result.squeeze(0)).to(x.dtype);
  });
}

function convolution(count: number, x: Tensor, weight: Tensor, bias?: Tensor, options?: ConvOptions): Tensor {
  const name = `conv${count}d`;
  const read = readOptions(name, options, CONV_KEYS);
  const [shape, kernel] = shapesOf(name, count, x, weight, bias);
  const geometry = geometryOf(name, kernel, read);
  const { groups, slides } = geometry;
  assertChannels(name, x, weight, bias, { groups, inputs: weight.shape[1] * groups, outputs: weight.shape[0] });
  assertWindowsFit(name, shape, slides);
  return biased(x, weight, bias, (batch, filters) => convolve(batch, filters, geometry));
}

function transposed(count: number, x: Tensor, weight: Tensor, bias?: Tensor, options?: ConvTransposeOptions): Tensor {
  const name = `convTranspose${count}d`;
  const read = readOptions(name, options, CONV_TRANSPOSE_KEYS);
  const [shape, kernel] = shapesOf(name, count, x, weight, bias);
  const geometry = transposedGeometryOf(name, kernel, read);
  const { groups, slides } = geometry;
  const outputs = weight.shape[1] * groups;
  assertChannels(name, x, weight, bias, { groups, inputs: weight.shape[0], outputs });
  const sizes = slides.map((slide) =>
    sizeAdd(sizeMul(sizeSub(shape[slide.axis], 1), slide.stride), spanOf(slide) - slide.before - slide.after),
  );
  const refusal = (): Error =>
    new ShapeError(`${name}: the input ${show(x.shape)} would give the sizes ${show(sizes)}, and neither may be empty`);
  for (const size of [...sizes, ...shape.slice(2)]) requireSizes(0, "<", size, refusal);
  return biased(x, weight, bias, (batch, filters) =>
    convolveTransposed(batch, filters, [shape[0], outputs, ...sizes], geometry),
  );
}

/** Slides a weight of shape [out, in / groups, length] over signals of shape [batch, in, ...]. */
export function conv1d(x: Tensor, weight: Tensor, options?: ConvOptions): Tensor;
export function conv1d(x: Tensor, weight: Tensor, bias?: Tensor | null, options?: ConvOptions): Tensor;
export function conv1d(x: Tensor, weight: Tensor, bias?: Tensor | ConvOptions | null, options?: ConvOptions): Tensor {
  assertNoExtra("conv1d", arguments, 4);
  return convolution(1, x, weight, ...optionalBefore<Tensor, ConvOptions>(bias, options));
}

/** Slides a weight of shape [out, in / groups, height, width] over images of shape [batch, in, ...]. */
export function conv2d(x: Tensor, weight: Tensor, options?: ConvOptions): Tensor;
export function conv2d(x: Tensor, weight: Tensor, bias?: Tensor | null, options?: ConvOptions): Tensor;
export function conv2d(x: Tensor, weight: Tensor, bias?: Tensor | ConvOptions | null, options?: ConvOptions): Tensor {
  assertNoExtra("conv2d", arguments, 4);
  return convolution(2, x, weight, ...optionalBefore<Tensor, ConvOptions>(bias, options));
}

/** Slides a weight of shape [out, in / groups, depth, height, width] over volumes of shape [batch, in, ...]. */
export function conv3d(x: Tensor, weight: Tensor, options?: ConvOptions): Tensor;
export function conv3d(x: Tensor, weight: Tensor, bias?: Tensor | null, options?: ConvOptions): Tensor;
export function conv3d(x: Tensor, weight: Tensor, bias?: Tensor | ConvOptions | null, options?: ConvOptions): Tensor {
  assertNoExtra("conv3d", arguments, 4);
  return convolution(3, x, weight, ...optionalBefore<Tensor, ConvOptions>(bias, options));
}

/** The adjoint of `conv1d`, which enlarges signals. The weight is [in, out / groups, length]. */
export function convTranspose1d(x: Tensor, weight: Tensor, options?: ConvTransposeOptions): Tensor;
export function convTranspose1d(
  x: Tensor,
  weight: Tensor,
  bias?: Tensor | null,
  options?: ConvTransposeOptions,
): Tensor;
export function convTranspose1d(
  x: Tensor,
  weight: Tensor,
  bias?: Tensor | ConvTransposeOptions | null,
  options?: ConvTransposeOptions,
): Tensor {
  assertNoExtra("convTranspose1d", arguments, 4);
  return transposed(1, x, weight, ...optionalBefore<Tensor, ConvTransposeOptions>(bias, options));
}

/** The adjoint of `conv2d`, which enlarges images. The weight is [in, out / groups, height, width]. */
export function convTranspose2d(x: Tensor, weight: Tensor, options?: ConvTransposeOptions): Tensor;
export function convTranspose2d(
  x: Tensor,
  weight: Tensor,
  bias?: Tensor | null,
  options?: ConvTransposeOptions,
): Tensor;
export function convTranspose2d(
  x: Tensor,
  weight: Tensor,
  bias?: Tensor | ConvTransposeOptions | null,
  options?: ConvTransposeOptions,
): Tensor {
  assertNoExtra("convTranspose2d", arguments, 4);
  return transposed(2, x, weight, ...optionalBefore<Tensor, ConvTransposeOptions>(bias, options));
}

/** The adjoint of `conv3d`, which enlarges volumes. The weight is [in, out / groups, depth, height, width]. */
export function convTranspose3d(x: Tensor, weight: Tensor, options?: ConvTransposeOptions): Tensor;
export function convTranspose3d(
  x: Tensor,
  weight: Tensor,
  bias?: Tensor | null,
  options?: ConvTransposeOptions,
): Tensor;
export function convTranspose3d(
  x: Tensor,
  weight: Tensor,
  bias?: Tensor | ConvTransposeOptions | null,
  options?: ConvTransposeOptions,
): Tensor {
  assertNoExtra("convTranspose3d", arguments, 4);
  return transposed(3, x, weight, ...optionalBefore<Tensor, ConvTransposeOptions>(bias, options));
}
