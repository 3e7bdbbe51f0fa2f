// Convolutions, in any number of dimensions and with any padding.

import { silu } from "@weft/nn/functional";
import { convolve, convolveTransposed } from "@weft/nn/internal";
import { cat, ShapeError, type SizeLike, type Tensor } from "@weft/tensor";
import {
  assertSameType,
  bordered,
  contract,
  patches,
  type Slide,
  show,
  sizeAdd,
  sizeCeilDiv,
  sizeFloorDiv,
  sizeMul,
  sizeSub,
  unpatched,
} from "@weft/tensor/extend";
import { areNumbers } from "../constant.js";
import { packedConvolution } from "../packing/products.js";
import { sourceOf } from "../packing/sources.js";
import type { Call, Table } from "../run/call.js";
import { channelsFirst, channelsLast, elementsOf, filled, greater, isBelow, upTo } from "../shapes.js";
import { countAlong, paddingOf, perAxis, slidesOver, spanOf, statedSlides } from "./slides.js";

/** A vector in the shape that lines it up with the channels of a batch of the given rank. */
export const perChannel = (vector: Tensor, rank: number): Tensor =>
  vector.reshape([vector.numel(), ...Array<number>(Math.max(rank - 2, 0)).fill(1)]);

/** Sums with a bias for each channel, if there is one. */
export const biased = (sums: Tensor, bias: Tensor | undefined): Tensor =>
  bias ? sums.add(perChannel(bias, sums.shape.length)) : sums;

function refuseChannels(x: Tensor, weight: Tensor, groups: number): never {
  throw new ShapeError(
    `the weight ${show(weight.shape)}, in ${groups} groups, does not suit the input ${show(x.shape)}`,
  );
}

const hasFixedPadding = (slide: Slide<SizeLike>): slide is Slide => areNumbers([slide.before, slide.after]);

/** How the node's attributes have a weight slide over a batch. Throws unless the two suit each other. */
export function slidesFor(n: Call, x: Tensor, weight: Tensor): Slide<SizeLike>[] {
  const groups = n.number("group", 1);
  if (x.shape[1] !== weight.shape[1] * groups || weight.shape[0] % groups !== 0) refuseChannels(x, weight, groups);
  return slidesOver(n, x.size(), weight.shape.slice(2));
}

/** A depthwise convolution whose lanes are channels, as are those of the packed convolutions around it. */
function depthwiseConvolution(x: Tensor, weight: Tensor, slides: readonly Slide<SizeLike>[]): Tensor {
  const windows = patches(
    channelsLast(x),
    slides.map((slide) => ({ ...slide, axis: slide.axis - 1 })),
  );
  const rank = x.shape.length;
  const taps = upTo(slides.length).map((i) => rank + i);
  const factor = weight.reshape([...Array<number>(rank - 1).fill(1), weight.shape[0], ...weight.shape.slice(2)]);
  return channelsFirst(contract(windows, factor, taps).reshape(windows.size().slice(0, rank)));
}

/** The convolution that the node's attributes describe, with no bias. */
export function convolution(n: Call, x: Tensor, weight: Tensor, isQuantized: boolean): Tensor {
  assertSameType("convolution", x, weight);
  const groups = n.number("group", 1);
  const slides = slidesFor(n, x, weight);
  if (isQuantized && groups === x.shape[1] && groups === weight.shape[0])
    return depthwiseConvolution(x, weight, slides);
  if (slides.every(hasFixedPadding)) return convolve(x, weight, { slides, groups });
  const padded = bordered(
    x,
    [0, 0, ...slides.map(({ before }) => before)],
    [0, 0, ...slides.map(({ after }) => after)],
  );
  return convolve(padded, weight, { slides: slides.map((slide) => ({ ...slide, before: 0, after: 0 })), groups });
}

/** The operator `Conv`. */
export function conv(n: Call): Tensor {
  const x = n.input(0);
  const weight = n.input(1);
  const sums = packedConvolution(n, x, slidesFor(n, x, weight)) ?? convolution(n, x, weight, !!sourceOf(x));
  return biased(sums, n.optional(2));
}

function convTranspose(n: Call): Tensor {
  const [x, weight, groups, padding] = [n.input(0), n.input(1), n.number("group", 1), paddingOf(n)];
  assertSameType("convolution", x, weight);
  if (x.shape.length !== weight.shape.length || x.shape[1] !== weight.shape[0] || x.shape[1] % groups !== 0)
    refuseChannels(x, weight, groups);
  const kernel = weight.shape.slice(2);
  const [extras, wanted] = [
    perAxis(n, "output_padding", kernel.length, 0),
    n.numbers("output_shape", []).slice(-kernel.length),
  ];
  const shape = [x.size(0), weight.shape[1] * groups];
  const slides = statedSlides(n, kernel).map((slide, i) => {
    const stretched = sizeMul(x.size(slide.axis), slide.stride);
    const whole = sizeAdd(stretched, spanOf(slide) - slide.stride);
    const isStated = padding === "stated" && wanted.length === 0;
    const natural = sizeAdd(whole, extras[i] - (isStated ? slide.before + slide.after : 0));
    const size = wanted[i] ?? (padding === "upper" || padding === "lower" ? stretched : natural);
    const cut = greater(sizeSub(natural, size), 0);
    const before = isStated ? slide.before : padding === "upper" ? sizeFloorDiv(cut, 2) : sizeCeilDiv(cut, 2);
    shape.push(size);
    // A dynamic length cancels in these, unless "output_shape" is given.
    return { ...slide, before: Number(before), after: Number(sizeSub(sizeSub(whole, before), size)) };
  });
  if (shape.slice(2).some((size) => isBelow(size, 1)))
    throw new ShapeError(`the input ${show(x.shape)} would give ${show(shape)}`);
  return biased(convolveTransposed(x, weight, shape, { slides, groups }), n.optional(2));
}

function col2Im(n: Call): Tensor {
  const [x, image, block] = [n.input(0), n.sizes(1), n.values(2)];
  const shape = [x.size(0), x.shape[1] / elementsOf(block), ...image];
  const slides = slidesOver(n, shape, block);
  const counts = slides.map((slide) => countAlong(slide, shape[slide.axis]));
  const within = upTo(block.length).map((i) => 2 + i);
  const windows = x
    .reshape([shape[0], shape[1], ...block, ...counts])
    .permute([0, 1, ...within.map((axis) => axis + block.length), ...within]);
  return unpatched(windows, slides, shape);
}

function causalConvWithState(n: Call): Tensor[] {
  const [x, weight] = [n.input(0), n.input(1)];
  const [[batch, , length], channels, size] = [x.size(), x.shape[1], weight.shape[2]];
  if (weight.shape[0] !== channels || weight.shape[1] !== 1) refuseChannels(x, weight, channels);
  const whole = cat([n.optional(3) ?? filled(n.device, x.dtype, [batch, channels, size - 1], 0), x], { dim: 2 });
  const slides = [{ axis: 2, size, stride: 1, dilation: 1, before: 0, after: 0 }];
  const sums = biased(convolve(whole, weight, { slides, groups: channels }), n.optional(2));
  const isGated = n.choose("activation", "none", { none: false, silu: true, swish: true });
  return [isGated ? silu(sums) : sums, whole.narrow(2, length, size - 1)];
}

/** The convolutions. */
export const convolutionOperators: Table = {
  CausalConvWithState: causalConvWithState,
  Col2Im: col2Im,
  Conv: conv,
  ConvTranspose: convTranspose,
};
