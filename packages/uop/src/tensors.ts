// Constructors for the nodes of a tensor graph. One with nothing to do gives back the node that it was given.
import { dtypes } from "@weft/dtype";
import type { Reducer, Shape } from "./ops.js";
import { sameArg } from "./structure.js";
import { UOp } from "./uop.js";

/** The elements in another shape. */
export const reshaped = (x: UOp, shape: Shape): UOp =>
  sameArg(x.shape, shape) ? x : UOp.of("RESHAPE", x.dtype, [x], { shape });

/** The elements repeated to a shape that they broadcast to. */
export function broadcast(x: UOp, shape: Shape): UOp {
  const aligned = reshaped(x, [...shape.slice(x.shape.length).map(() => 1), ...x.shape]);
  return sameArg(aligned.shape, shape) ? aligned : UOp.of("EXPAND", x.dtype, [aligned], { shape });
}

/** The axes reduced to size 1. */
export function reduced(reducer: Reducer, x: UOp, axes: readonly number[]): UOp {
  const isPosition = reducer === "argmax" || reducer === "argmin";
  const needed = axes.filter((axis) => isPosition || x.shape[axis] !== 1).sort((a, b) => a - b);
  if (needed.length === 0 && !isPosition) return x;
  return UOp.of("REDUCE", isPosition ? dtypes.int32 : x.dtype, [x], { reducer, axes: needed });
}

/** The last two axes exchanged. */
export function transposed(x: UOp): UOp {
  const axes = [...x.shape.keys()];
  return UOp.of("PERMUTE", x.dtype, [x], { order: [...axes.slice(0, -2), ...axes.slice(-2).reverse()] });
}

/** The product of two batches of matrices. The batches have one shape. */
export function matrixProduct(a: UOp, b: UOp): UOp {
  const result = [...a.shape.slice(0, -1), ...b.shape.slice(-1)];
  const shape = [...result, ...a.shape.slice(-1)];
  const left = broadcast(reshaped(a, shape.with(-2, 1)), shape);
  const right = broadcast(reshaped(transposed(b), shape.with(-3, 1)), shape);
  return reshaped(reduced("sum", left.mul(right), [result.length]), result);
}
