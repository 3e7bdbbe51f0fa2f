// Pools, as reductions over windows.
import { limits } from "@weft/dtype";
import { type Tensor, tensor, where } from "@weft/tensor";
import { assertWindowsFit, bordered, gatherAlong, patches, type Slide } from "@weft/tensor/extend";
import type { Call, Table } from "../run/call.js";
import { elementsOf, filled, positions, upTo } from "../shapes.js";
import { countAlong, paddingOf, slidesOver, spanOf, statedSlides } from "./slides.js";

/** The slides, and the same with room at the end for the last window that "ceil_mode" keeps. */
function poolSlides(n: Call, shape: readonly number[]): [stated: Slide[], grown: Slide[]] {
  const stated = slidesOver(n, shape, n.numbers("kernel_shape"));
  const grown = stated.map((slide) => {
    if (!n.flag("ceil_mode") || paddingOf(n) !== "stated") return slide;
    const { before, after, stride } = slide;
    const length = before + shape[slide.axis];
    // No window starts in the padding after the end.
    const steps = Math.min(Math.ceil((length + after - spanOf(slide)) / stride), Math.ceil(length / stride) - 1);
    return { ...slide, after: Math.max(Math.max(steps, 0) * stride + spanOf(slide) - length, 0) };
  });
  assertWindowsFit("the window", shape, grown);
  return [stated, grown];
}

const withinWindows = (slides: readonly Slide[]): number[] => slides.map((_, i) => 2 + slides.length + i);
const spatialAxes = (x: Tensor): number[] => upTo(x.shape.length).slice(2);

/** The mean of each window that the node's attributes describe. */
export function averagePool(n: Call, x: Tensor): Tensor {
  const [stated, slides] = poolSlides(n, x.shape);
  const countsPadding = n.flag("count_include_pad");
  let divisor: Tensor | number = 1;
  for (const [i, slide] of slides.entries()) {
    const { axis, size, stride, dilation, before } = slide;
    const [low, high] = countsPadding ? [-before, x.shape[axis] + stated[i].after] : [0, x.shape[axis]];
    const counts = upTo(countAlong(slide, x.shape[axis])).map((window) => {
      const places = upTo(size).map((k) => window * stride + k * dilation - before);
      return places.filter((place) => place >= low && place < high).length;
    });
    const shape = x.shape.map((_, other) => (other === axis ? counts.length : 1));
    if (counts.some((count) => count !== size))
      divisor = tensor(counts, { shape, dtype: x.dtype, device: x.device }).mul(divisor);
    else divisor = typeof divisor === "number" ? divisor * size : divisor.mul(size);
  }
  return patches(x, slides).sum(withinWindows(slides)).div(divisor);
}

/** The mean of each channel. */
export const globalAveragePool = (x: Tensor): Tensor =>
  x.shape.length > 2 ? x.mean(spatialAxes(x), { keepdim: true }) : x;

function maxPool(n: Call): Tensor[] {
  const x = n.input(0);
  const [, slides] = poolSlides(n, x.shape);
  const windows = patches(x, slides, x.dtype.kind === "float" ? -Infinity : limits(x.dtype).min);
  const values = windows.amax(withinWindows(slides));
  if (n.outputCount < 2) return [values];
  const order = [0, 1, ...(n.flag("storage_order") ? spatialAxes(x).reverse() : spatialAxes(x))];
  const numbered = positions(n.device, [x.numel()], 0)
    .reshape(order.map((axis) => x.shape[axis]))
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
  const sizes = statedSlides(n, n.numbers("kernel_shape")).map(
    ({ axis, size, stride, before, after }) => (x.shape[axis] - 1) * stride + size - before - after,
  );
  const shape = [...x.shape.slice(0, 2), ...sizes];
  const spread = filled(n.device, x.dtype, [elementsOf(shape)], 0).scatter(0, n.input(1).flatten(), x.flatten());
  const wanted = n.has(2) ? n.values(2) : shape;
  return bordered(
    spread.reshape(shape),
    shape.map(() => 0),
    shape.map((size, axis) => wanted[axis] - size),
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
    const [, slides] = poolSlides(n, n.peek(0).shape);
    return lpNorm(n, (powers) => patches(powers, slides).sum(withinWindows(slides)));
  },
  MaxPool: maxPool,
  MaxUnpool: maxUnpool,
};
