// Pools, as reductions over windows.
import { limits } from "@weft/dtype";
import { type SizeLike, type Sizes, type Tensor, where } from "@weft/tensor";
import {
  assertWindowsFit,
  bordered,
  compareSizes,
  gatherAlong,
  patches,
  type Slide,
  sizeAdd,
  sizeMin,
  sizeMul,
  sizeProduct,
  sizeSub,
} from "@weft/tensor/extend";
import type { Call, Table } from "../run/call.js";
import { filled, positions, upTo } from "../shapes.js";
import { countAlong, paddingOf, slidesOver, spanOf, statedSlides } from "./slides.js";

/** The slides, and the same with room at the end for the last window that "ceil_mode" keeps. */
function poolSlides(n: Call, shape: Sizes): [stated: Slide<SizeLike>[], grown: Slide<SizeLike>[]] {
  const stated = slidesOver(n, shape, n.numbers("kernel_shape"));
  const grown = stated.map((slide) => {
    if (!n.flag("ceil_mode") || paddingOf(n) !== "stated") return slide;
    const { before, after, stride } = slide;
    const length = sizeAdd(before, shape[slide.axis]);
    if (typeof length !== "number") {
      // No window starts in the padding after the end, and this much more gives the same count at every length.
      return { ...slide, after: sizeMin(sizeAdd(after, stride - 1), spanOf(slide) - 1) };
    }
    // No window starts in the padding after the end.
    const steps = Math.min(
      Math.ceil((length + Number(after) - spanOf(slide)) / stride),
      Math.ceil(length / stride) - 1,
    );
    return { ...slide, after: Math.max(Math.max(steps, 0) * stride + spanOf(slide) - length, 0) };
  });
  assertWindowsFit("the window", shape, grown);
  return [stated, grown];
}

const withinWindows = (slides: readonly Slide<SizeLike>[]): number[] => slides.map((_, i) => 2 + slides.length + i);
const spatialAxes = (x: Tensor): number[] => upTo(x.shape.length).slice(2);

/** How many elements of each window along a slide's axis lie from `low` up to `high`, if not all of each do. */
function countsWithin(x: Tensor, slide: Slide<SizeLike>, low: SizeLike, high: SizeLike): Tensor | undefined {
  const { axis, size, stride, dilation, before } = slide;
  const windows = countAlong(slide, x.size(axis));
  const end = sizeSub(sizeAdd(sizeMul(sizeSub(windows, 1), stride), spanOf(slide)), before);
  const isPadded = slide.after !== 0 && compareSizes(end, "<=", high) !== true;
  if (!isPadded && sizeAdd(low, before) === 0) return undefined;
  const starts = positions(x.device, x.size().with(axis, windows), axis).mul(stride).sub(before);
  // The number of a window's elements that come before a position.
  const countBefore = (position: SizeLike): Tensor =>
    starts
      .neg()
      .add(position)
      .add(dilation - 1)
      .div(dilation, { roundingMode: "floor" })
      .clamp(0, size);
  return countBefore(high).sub(countBefore(low)).to(x.dtype);
}

/** The mean of each window that the node's attributes describe. */
export function averagePool(n: Call, x: Tensor): Tensor {
  const [stated, slides] = poolSlides(n, x.size());
  const countsPadding = n.flag("count_include_pad");
  let divisor: Tensor | number = 1;
  for (const [i, slide] of slides.entries()) {
    const length = x.size(slide.axis);
    const counts = countsPadding
      ? stated[i] !== slide && countsWithin(x, slide, sizeSub(0, slide.before), sizeAdd(length, stated[i].after))
      : countsWithin(x, slide, 0, length);
    if (counts) divisor = counts.mul(divisor);
    else divisor = typeof divisor === "number" ? divisor * slide.size : divisor.mul(slide.size);
  }
  return patches(x, slides).sum(withinWindows(slides)).div(divisor);
}

/** The mean of each channel. */
export const globalAveragePool = (x: Tensor): Tensor =>
  x.shape.length > 2 ? x.mean(spatialAxes(x), { keepdim: true }) : x;

function maxPool(n: Call): Tensor[] {
  const x = n.input(0);
  const [, slides] = poolSlides(n, x.size());
  const windows = patches(x, slides, x.dtype.kind === "float" ? -Infinity : limits(x.dtype).min);
  const values = windows.amax(withinWindows(slides));
  if (n.outputCount < 2) return [values];
  const order = [0, 1, ...(n.flag("storage_order") ? spatialAxes(x).reverse() : spatialAxes(x))];
  const numbered = positions(n.device, [sizeProduct(x.size())], 0)
    .reshape(order.map((axis) => x.size(axis)))
    .permute(order);
  const rank = x.shape.length;
  const places = patches(numbered, slides, -1).flatten(rank);
  // The padding may tie with the greatest element, but never wins.
  const wins = windows.flatten(rank).eq(values.unsqueeze(rank)).logicalAnd(places.ge(0));
  return [
    values,
    gatherAlong(places, rank, wins.to("int32").argmax(rank, { keepdim: true }))
      .reshape(values.shape)
      .to("int64"),
  ];
}

function maxUnpool(n: Call): Tensor {
  const x = n.input(0);
  const sizes = statedSlides(n, n.numbers("kernel_shape")).map(({ axis, size, stride, before, after }) =>
    sizeAdd(sizeMul(x.size(axis), stride), size - stride - before - after),
  );
  const shape = [...x.size().slice(0, 2), ...sizes];
  const spread = filled(n.device, x.dtype, [sizeProduct(shape)], 0).scatter(0, n.input(1).flatten(), x.flatten());
  const wanted = n.has(2) ? n.sizes(2) : shape;
  return bordered(
    spread.reshape(shape),
    shape.map(() => 0),
    shape.map((size, axis) => sizeSub(wanted[axis], size)),
  );
}

function lpNorm(n: Call, sum: (powers: Tensor) => Tensor): Tensor {
  const p = n.number("p", 2);
  const total = sum(n.input(0).abs().pow(p));
  // The root's slope at 0 is infinite, so a window of zeros is cut off from its gradient.
  return where(total.eq(0), 0, total).pow(1 / p);
}

/** The pools. */
export const poolingOperators: Table = {
  AveragePool: (n) => averagePool(n, n.input(0)),
  GlobalAveragePool: (n) => globalAveragePool(n.input(0)),
  GlobalLpPool: (n) => lpNorm(n, (powers) => powers.sum(spatialAxes(powers), { keepdim: true })),
  GlobalMaxPool(n) {
    const x = n.input(0);
    return x.shape.length > 2 ? x.amax(spatialAxes(x), { keepdim: true }) : x;
  },
  LpPool(n) {
    const [, slides] = poolSlides(n, n.shapeOf(0));
    return lpNorm(n, (powers) => patches(powers, slides).sum(withinWindows(slides)));
  },
  MaxPool: maxPool,
  MaxUnpool: maxUnpool,
};
