// Convolution, as a contraction of the input's windows with the weight. The axes of the product are batch, group,
// output channel, the output's positions, input channel and the kernel's positions.
import { addSizes } from "../sizes.js";
import { broadcast, reduced } from "../tensors.js";
import type { UOp } from "../uop.js";
import type { Definition } from "./definition.js";
import type { Slide } from "./kinds.js";

/** The input with zeros around it, or with its ends cut off where a padding is negative. */
export function bordered(x: UOp, slides: readonly Slide[]): UOp {
  const widths = (end: "before" | "after", sign: number): number[] =>
    [0, 0, ...slides.map((slide) => sign * slide[end])].map((width) => Math.max(width, 0));
  const before = widths("before", 1);
  const after = widths("after", 1);
  const isPadded = [...before, ...after].some((width) => width > 0);
  const padded = isPadded ? x.pad(before, after) : x;
  if (slides.every((slide) => slide.before >= 0 && slide.after >= 0)) return padded;
  const margins = [0, 0, ...slides.map((slide) => slide.before + slide.after)];
  const shape = x.shape.map((size, axis) => addSizes(size, margins[axis]));
  return padded.shrink(widths("before", -1), shape);
}

/** Convolution in any number of dimensions. */
export const convolution: Definition<"convolution"> = {
  operands: [2, 2],
  body([x, weight], { slides, groups }) {
    const [batch] = x.shape;
    const [outputs, inputs, ...kernel] = weight.shape;
    const perGroup = typeof outputs === "number" ? outputs / groups : groups === 1 ? outputs : outputs.floorDiv(groups);
    const axesFrom = (first: number): number[] => slides.map((_, i) => first + i);
    const windows = bordered(x, slides).window(
      slides.map(({ size, stride, dilation }, i) => ({ axis: 2 + i, size, stride, dilation })),
    );
    const grouped = windows.reshape([batch, groups, 1, inputs, ...windows.shape.slice(2)]);
    const order = [0, 1, 2, ...axesFrom(4), 3, ...axesFrom(4 + slides.length)];
    const left = grouped.permute(order);
    const right = weight.reshape([1, groups, perGroup, ...slides.map(() => 1), inputs, ...kernel]);
    const shape = left.shape.with(2, perGroup);
    const summed = [3 + slides.length, ...axesFrom(4 + slides.length)];
    const sums = reduced("sum", broadcast(left, shape).mul(broadcast(right, shape)), summed);
    return sums.reshape([batch, outputs, ...windows.shape.slice(2, 2 + slides.length)]);
  },
};
