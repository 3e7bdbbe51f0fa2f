// Sums with no arguments to check: the one under every reduction, and the one that undoes a broadcast in a gradient.

import { sameArg } from "@weft/uop/internal";
import type { Sizes } from "../dim/dim.js";
import type { Tensor } from "../tensor.js";
import { reduced, withRank } from "./nodes.js";
import { operation } from "./scope.js";

/** Sums over the axes, which keep size 1. Like every fold, it accumulates 16-bit floats in float32. */
export function sumOver(x: Tensor, axes: readonly number[]): Tensor {
  const forward = (): Tensor => reduced("sum", x, axes);
  return operation("sum", [x], forward, (g, { inputs }) => [g.expand(inputs[0].sizes)]);
}

/** Sums a gradient back to the shape that was broadcast to its own. */
export function sumTo(grad: Tensor, shape: Sizes): Tensor {
  if (sameArg(grad.sizes, shape)) return grad;
  const axes = withRank(shape, grad.shape.length).flatMap((size, axis) => (size === 1 ? [axis] : []));
  return sumOver(grad, axes).reshape(shape);
}
