// Ops that change the shape of a tensor, or the order of its elements.

import { ShapeError } from "@weft/uop";
import { elementsOf, sameArg } from "@weft/uop/internal";
import { mostOf, sizeFloorDiv, sizeMod, sizeMul, sizeProduct, sizeSub } from "../dim/arithmetic.js";
import { requireShape, requireSizes } from "../dim/conditions.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { TraceError } from "../errors.js";
import { asAlias, primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import {
  assertNoExtra,
  axesOf,
  axisOf,
  type Dims,
  existingAxis,
  listOf,
  optional,
  readOptions,
  shapeArgument,
  shapeOf,
  show,
  sizeArguments,
  sizesOf,
  wholeNumbers,
} from "./arguments.js";
import { broadcast, onAxis, reshaped, upTo, withRank } from "./nodes.js";
import { assertBroadcastsTo } from "./promotion.js";
import { along } from "./regions.js";
import { composite, operation } from "./scope.js";
import { sumTo } from "./sums.js";

function viewAs(name: string, x: Tensor, shape: Sizes): Tensor {
  const forward = (): Tensor => reshaped(x, shape);
  return asAlias(operation(name, [x], forward, (g, { inputs }) => [viewAs(name, g, inputs[0].sizes)]));
}

/** The same elements, row-major, in another shape. One size may be -1, for whatever is left. */
export function reshape(x: Tensor, shape: Sizes): Tensor {
  assertNoExtra("reshape", arguments, 2);
  const count = sizeProduct(sizesOf("reshape", x));
  const given = sizeArguments("reshape", "the shape", shape);
  const refusal = (): Error => new ShapeError(`reshape: ${show(given)} is not one shape for a ${x}`);
  const free = given.indexOf(-1);
  const sizes = free < 0 ? given : given.with(free, 1);
  for (const size of sizes) requireSizes(0, "<=", size, refusal);
  if (free >= 0) {
    const known = sizeProduct(sizes);
    requireSizes(0, "<", known, refusal);
    sizes[free] = sizeFloorDiv(count, known);
  }
  requireSizes(sizeProduct(sizes), "==", count, refusal);
  return viewAs("reshape", x, sizes);
}

/** `x`, which must have the given sizes. One that is dynamic may be the same in value only, and then takes their form. */
export function conformed(x: Tensor, sizes: Sizes, refusal: () => Error): Tensor {
  requireShape(x.sizes, sizes, refusal);
  return sameArg(x.sizes, sizes) ? x : viewAs("reshape", x, sizes);
}

/** Joins the dimensions from `startDim` to `endDim`, which are the first and the last unless given. */
export function flatten(x: Tensor, startDim?: number | null, endDim?: number | null): Tensor {
  assertNoExtra("flatten", arguments, 3);
  const start = axisOf("flatten", x, optional("flatten", startDim) ?? 0);
  const end = axisOf("flatten", x, optional("flatten", endDim) ?? -1);
  if (start > end) throw new ShapeError(`flatten: start dim ${start} is after end dim ${end} of a ${x}`);
  return viewAs("flatten", x, x.sizes.toSpliced(start, end - start + 1, sizeProduct(x.sizes.slice(start, end + 1))));
}

/** Drops the dimensions of size 1: those among `dim`, or all. */
export function squeeze(x: Tensor, dim?: Dims | null): Tensor {
  assertNoExtra("squeeze", arguments, 2);
  const axes = axesOf("squeeze", x, optional("squeeze", dim) ?? upTo(shapeOf("squeeze", x).length));
  for (const axis of axes) {
    if (typeof x.sizes[axis] === "number") continue;
    const message = `squeeze: dim ${axis} of a ${x} is dynamic, and so cannot be dropped; name the dims to squeeze`;
    requireSizes(x.sizes[axis], "!=", 1, () => new TraceError(message));
  }
  const shape = x.sizes.filter((size, axis) => size !== 1 || !axes.includes(axis));
  return viewAs("squeeze", x, shape);
}

/** Inserts a dimension of size 1, which is `dim` of the result. */
export function unsqueeze(x: Tensor, dim: number): Tensor {
  assertNoExtra("unsqueeze", arguments, 2);
  const axis = axisOf("unsqueeze", x, dim, shapeOf("unsqueeze", x).length + 1);
  return viewAs("unsqueeze", x, x.sizes.toSpliced(axis, 0, 1));
}

function reorder(name: string, x: Tensor, order: readonly number[]): Tensor {
  const forward = (): Tensor =>
    sameArg(order, upTo(order.length)) ? x : primitive("PERMUTE", x.dtype, [x], { order });
  const back = order.map((_, axis) => order.indexOf(axis));
  return asAlias(operation(name, [x], forward, (g) => [reorder(name, g, back)]));
}

/** Reorders the dimensions: dimension `i` of the result is dimension `dims[i]` of `x`. */
export function permute(x: Tensor, dims: readonly number[]): Tensor {
  assertNoExtra("permute", arguments, 2);
  if (shapeOf("permute", x).length !== wholeNumbers("permute", "dims", dims).length) {
    throw new ShapeError(`permute: ${show(dims)} does not name each dim of a ${x}`);
  }
  return reorder("permute", x, axesOf("permute", x, dims));
}

/** Swaps two dimensions. */
export function transpose(x: Tensor, dim0: number, dim1: number): Tensor {
  assertNoExtra("transpose", arguments, 3);
  const [a, b] = [axisOf("transpose", x, dim0), axisOf("transpose", x, dim1)];
  const order = x.sizes.map((_, axis) => (axis === a ? b : axis === b ? a : axis));
  return reorder("transpose", x, order);
}

/** Repeats dimensions of size 1, and adds leading ones, without copying. A size of -1 stays as it is. */
export function expand(x: Tensor, shape: Sizes): Tensor {
  const given = sizeArguments("expand", "the shape", shape);
  const extra = given.length - shapeOf("expand", x).length;
  const resolved = given.map((size, axis) => (size === -1 ? (x.sizes[axis - extra] ?? size) : size));
  const sizes = shapeArgument("expand", resolved);
  assertBroadcastsTo("expand", "the input", x, sizes);
  const forward = (): Tensor => broadcast(x, sizes);
  return asAlias(operation("expand", [x], forward, (g, { inputs }) => [sumTo(g, inputs[0].sizes)]));
}

/** Reverses the order along each of `dims`. */
export function flip(x: Tensor, dims: readonly number[]): Tensor {
  assertNoExtra("flip", arguments, 2);
  const axes = axesOf("flip", x, wholeNumbers("flip", "dims", dims)).filter((axis) => mostOf(x.sizes[axis]) > 1);
  const forward = (): Tensor => (axes.length === 0 ? x : primitive("FLIP", x.dtype, [x], { axes }));
  return operation("flip", [x], forward, (g) => [flip(g, axes)]);
}

/** Tiles the tensor `repeats[i]` times along dimension `i`. Extra leading counts add dimensions. */
export function repeat(x: Tensor, repeats: Sizes): Tensor {
  const rank = shapeOf("repeat", x).length;
  const counts = shapeArgument("repeat", repeats);
  if (counts.length < rank) throw new ShapeError(`repeat: ${show(counts)} does not name each dim of a ${x}`);
  const sizes = withRank(x.sizes, counts.length);
  return composite(() =>
    x
      .reshape(sizes.flatMap((size) => [1, size]))
      .expand(sizes.flatMap((size, axis) => [counts[axis], size]))
      .reshape(sizes.map((size, axis) => sizeMul(counts[axis], size))),
  );
}

/** The options of `roll`. */
export interface RollOptions {
  /** A dimension for each shift. Left out, the elements move in row-major order. */
  readonly dims?: Dims;
}

/** Moves the elements along dimensions. Those that pass the end come back at the start. */
export function roll(x: Tensor, shifts: SizeLike | Sizes, options?: RollOptions): Tensor {
  assertNoExtra("roll", arguments, 3);
  const axes = listOf(readOptions("roll", options, ["dims"]).dims ?? []).map((dim) => existingAxis("roll", x, dim));
  const steps = sizeArguments("roll", "shifts", listOf(shifts));
  const shape = sizesOf("roll", x);
  if (steps.length !== (axes.length || 1)) throw new ShapeError(`roll: ${show(shifts)} is not one shift for each dim`);
  // A rolled line is a part of the line written twice.
  function turn(input: Tensor, step: SizeLike, i: number): Tensor {
    const axis = axes[i] ?? 0;
    const size = input.sizes[axis];
    const start = size === 0 ? 0 : sizeMod(sizeSub(0, step), size);
    return along(input.repeat(onAxis(input.sizes, axis, 2, 1)), axis, start, size);
  }
  return composite(() => steps.reduce(turn, axes.length > 0 ? x : x.flatten()).reshape(shape));
}

/** How many elements a tensor has. */
export function numel(x: Tensor): number {
  assertNoExtra("numel", arguments, 1);
  return elementsOf(shapeOf("numel", x));
}
