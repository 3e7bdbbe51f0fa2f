// Nodes of the tensor graph, for the forward half of an op. Nothing here checks its arguments or records a gradient,
// and a step with nothing to do gives back the tensor that it was given.

import type { Device } from "@weft/codegen";
import { type DType, dtypes, isInteger, limits, type Scalar } from "@weft/dtype";
import type { AluOp, Combiner, Reducer } from "@weft/uop";
import { isComparison, sameArg } from "@weft/uop/internal";
import { heldBy } from "../cell.js";
import { Dim, type SizeLike, type Sizes } from "../dim/dim.js";
import { graphShape } from "../dim/shape.js";
import { constant, iota, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { holds, type ScalarLike } from "./promotion.js";

const lift = (operand: Tensor | Scalar | Dim, { device, dtype }: Tensor): Tensor =>
  typeof operand === "object" && !(operand instanceof Dim) ? operand : constant(device, dtype, operand);

/** Arithmetic on tensors of one dtype, and of one shape or no dimensions. A number takes the dtype of `first`. */
export function alu(op: AluOp, first: Tensor, ...rest: readonly (Tensor | Scalar | Dim)[]): Tensor {
  const sources = [first, ...rest.map((operand) => lift(operand, first))];
  return primitive(op, isComparison(op) ? dtypes.bool : first.dtype, sources);
}

/** `then` where the condition holds, and else `otherwise`. */
export const select = (condition: Tensor, then: Tensor, otherwise: Tensor | Scalar): Tensor =>
  primitive("WHERE", then.dtype, [condition, then, lift(otherwise, then)]);

/** A constant of no dimensions, with a tensor's dtype and device. */
export const scalarLike = (x: Tensor, value: Scalar | Dim): Tensor => lift(value, x);

/** The least and the greatest value that an element of an integer or bool tensor can have, for all that the host knows. */
export function boundsOf(x: Tensor): readonly [number, number] {
  const value = heldBy(x, "boundsOf");
  if (value.isLazy("CONST")) return [Number(value.origin.arg), Number(value.origin.arg)];
  const { min, max } = limits(x.dtype);
  return value.extremes ?? [Number(min), Number(max)];
}

/** Notes bounds on the elements of a new tensor, so that indexing by it or summing it may need no check. */
export function noteBounds(x: Tensor, bounds: readonly [number, number]): Tensor {
  if (isInteger(x.dtype)) heldBy(x, "noteBounds").extremes = bounds;
  return x;
}

/** The elements in another dtype. */
export function cast(x: Tensor, dtype: DType): Tensor {
  if (x.dtype === dtype) return x;
  const result = primitive("CAST", dtype, [x]);
  if (x.dtype.kind === "float" || !isInteger(dtype)) return result;
  const bounds = boundsOf(x);
  return bounds.every((bound) => holds(dtype, bound)) ? noteBounds(result, bounds) : result;
}

/** The elements in another shape. */
export const reshaped = (x: Tensor, shape: Sizes): Tensor =>
  sameArg(x.sizes, shape) ? x : primitive("RESHAPE", x.dtype, [x], { shape: graphShape(shape) });

/** The shape with leading sizes of 1, up to a rank. */
export const withRank = (shape: Sizes, rank: number): SizeLike[] => [
  ...Array<number>(rank - shape.length).fill(1),
  ...shape,
];

/** The elements repeated to a shape that they broadcast to. */
export function broadcast(x: Tensor, shape: Sizes): Tensor {
  if (sameArg(x.sizes, shape)) return x;
  // A dynamic size may equal its counterpart in value and not in form, so it takes that form first.
  const extra = shape.length - x.sizes.length;
  const own = shape.map((size, axis) => (axis < extra || x.sizes[axis - extra] === 1 ? 1 : size));
  const aligned = reshaped(x, own);
  return sameArg(own, shape) ? aligned : primitive("EXPAND", x.dtype, [aligned], { shape: graphShape(shape) });
}

/** One value in a whole shape, which takes no memory. */
export const filled = (device: Device, dtype: DType, shape: Sizes, value: ScalarLike): Tensor =>
  broadcast(constant(device, dtype, value), shape);

/** Zeros with the shape, dtype and device of a tensor. */
export const zerosOf = (x: Tensor): Tensor => filled(x.device, x.dtype, x.sizes, 0);

/** The axes reduced to size 1. argmax and argmin need at least one axis. */
export function reduced(reducer: Reducer, x: Tensor, axes: readonly number[]): Tensor {
  const isPosition = reducer === "argmax" || reducer === "argmin";
  const needed = axes.filter((axis) => isPosition || x.sizes[axis] !== 1).sort((a, b) => a - b);
  if (needed.length === 0) return x;
  return primitive("REDUCE", isPosition ? dtypes.int32 : x.dtype, [x], { reducer, axes: needed });
}

/** A size for each axis of a shape: `value` for the given one, and `others` for the rest. */
export const onAxis = (shape: Sizes, axis: number, value: SizeLike, others = 0): SizeLike[] =>
  shape.map((_, other) => (other === axis ? value : others));

/** One result of folding some axes to size 1 with a combiner, which takes a term for each of its accumulators. */
export function combined(
  combiner: Combiner,
  terms: readonly Tensor[],
  axes: readonly number[],
  result: number,
): Tensor {
  const arg = { combiner, axes: axes.toSorted((a, b) => a - b), result };
  return primitive("COMBINE", combiner.start[result].dtype, terms, arg);
}

/** The int32 positions along one axis of a shape, with size 1 on every other axis. */
export const positions = (device: Device, shape: Sizes, axis: number): Tensor =>
  reshaped(iota(device, dtypes.int32, shape[axis]), onAxis(shape, axis, shape[axis], 1));

/** 0, 1, 2 and so on, up to but without `count`. */
export const upTo = (count: number): number[] => Array.from({ length: count }, (_, i) => i);
