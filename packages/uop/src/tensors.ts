import type { Reducer, Shape } from "./ops.js";
import type { UOp } from "./uop.js";

/** The elements repeated to a shape that they broadcast to. */
export function broadcast(x: UOp, shape: Shape): UOp {
  return x.reshape([...shape.slice(x.shape.length).map(() => 1), ...x.shape]).expand(shape);
}

/** The axes reduced to size 1. */
export function reduced(reducer: Reducer, x: UOp, axes: readonly number[]): UOp {
  const isPosition = reducer === "argmax" || reducer === "argmin";
  const needed = axes.filter((axis) => isPosition || x.shape[axis] !== 1).sort((a, b) => a - b);
  if (needed.length === 0 && !isPosition) return x;
  return x.reduce(reducer, needed);
}

/** The last two axes exchanged. */
export function transposed(x: UOp): UOp {
  const axes = [...x.shape.keys()];
  return x.permute([...axes.slice(0, -2), ...axes.slice(-2).reverse()]);
}

/** The product of two batches of matrices. The batches have one shape. */
export function matrixProduct(a: UOp, b: UOp): UOp {
  const result = [...a.shape.slice(0, -1), ...b.shape.slice(-1)];
  const shape = [...result, ...a.shape.slice(-1)];
  const left = broadcast(a.reshape(shape.with(-2, 1)), shape);
  const right = broadcast(transposed(b).reshape(shape.with(-3, 1)), shape);
  return reduced("sum", left.mul(right), [result.length]).reshape(result);
}
