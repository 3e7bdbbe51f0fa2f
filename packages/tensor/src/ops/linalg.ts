// Products of matrices, and their triangles and diagonals.

import { ShapeError } from "@weft/uop";
import { mostOf, sizeAdd, sizeMax, sizeMin, sizeMul, sizeSub } from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import type { SizeLike } from "../dim/dim.js";
import { asAlias } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import {
  assertKind,
  assertNoExtra,
  assertSameType,
  axesOf,
  optional,
  readOptions,
  shapeOf,
  show,
  sizeArgument,
  sizesOf,
  wholeNumber,
} from "./arguments.js";
import { alu, broadcast, onAxis, positions, reduced, upTo, withRank } from "./nodes.js";
import { broadcastShape } from "./promotion.js";
import { computedIn } from "./reduce.js";
import { along, padded } from "./regions.js";
import { composite, operation } from "./scope.js";

/**
 * Multiplies two tensors of one rank and dtype that broadcast together, and sums over the axes, which keep size 1.
 * This is the one form that the scheduler takes for a contraction, and its derivatives have that form again.
 */
export function contract(a: Tensor, b: Tensor, axes: readonly number[]): Tensor {
  const shape = broadcastShape("contract", [a.sizes, b.sizes]);
  const forward = (): Tensor => reduced("sum", alu("MUL", broadcast(a, shape), broadcast(b, shape)), axes);
  return operation("contract", [a, b], forward, (g, { inputs, needs }) =>
    inputs.map((input, i) => {
      if (!needs[i]) return undefined;
      const repeated = upTo(shape.length).filter((axis) => input.sizes[axis] === 1 && shape[axis] !== 1);
      return contract(g, inputs[1 - i], repeated).expand(input.sizes);
    }),
  );
}

/** The matrix product. A vector is a row on the left and a column on the right; leading dimensions broadcast. */
export function matmul(a: Tensor, b: Tensor): Tensor {
  assertNoExtra("matmul", arguments, 2);
  for (const x of [a, b]) assertKind("matmul", "the input", x, "numeric");
  assertSameType("matmul", a, b);
  const refusal = (): string => `matmul: cannot multiply ${show(a.sizes)} by ${show(b.sizes)}`;
  if (a.shape.length === 0 || b.shape.length === 0) throw new ShapeError(`${refusal()}: each needs a dim; use mul()`);
  const [rows, columns] = [a.sizes.slice(-2, -1), b.shape.length > 1 ? b.sizes.slice(-1) : []];
  const [inner, other] = [a.sizes[a.shape.length - 1], b.sizes[b.shape.length - 1 - columns.length]];
  requireSizes(inner, "==", other, () => new ShapeError(`${refusal()}: the inner sizes ${inner} and ${other} differ`));
  const [leftBatch, rightBatch] = [a.sizes.slice(0, -2), b.sizes.slice(0, -2)];
  const batch = broadcastShape(refusal(), [leftBatch, rightBatch]);
  return computedIn(a.dtype, a, (input) => {
    // The axes of the product are batch, rows, columns and inner.
    const left = input.reshape([...withRank(leftBatch, batch.length), ...rows, ...columns.map(() => 1), inner]);
    const turned = b.to(input.dtype).transpose(-1, -1 - columns.length);
    const right = turned.reshape([...withRank(rightBatch, batch.length), ...rows.map(() => 1), ...columns, inner]);
    return contract(left, right, [left.shape.length - 1]).reshape([...batch, ...rows, ...columns]);
  });
}

/** The matrix of the products of two vectors' elements. */
export function outer(a: Tensor, b: Tensor): Tensor {
  assertNoExtra("outer", arguments, 2);
  const odd = [a, b].find((x) => shapeOf("outer", x).length !== 1);
  if (odd) throw new ShapeError(`outer: the input must be a vector, but is a ${odd}`);
  return composite(() => a.unsqueeze(1).mul(b));
}

/** The options of `diagonal`. */
export interface DiagonalOptions {
  /** Which diagonal: the main one is 0, and those above it are positive. */
  readonly offset?: number;
  /** The dimensions of the rows and of the columns: 0 and 1 unless given. */
  readonly dim1?: number;
  readonly dim2?: number;
}

/** A diagonal of two dimensions, which takes their place as the last. */
export function diagonal(x: Tensor, options?: DiagonalOptions): Tensor {
  assertNoExtra("diagonal", arguments, 2);
  const { offset = 0, dim1 = 0, dim2 = 1 } = readOptions("diagonal", options, ["offset", "dim1", "dim2"]);
  const axes = axesOf("diagonal", x, [dim1, dim2]);
  const [row, column] = [Math.max(-wholeNumber("diagonal", "offset", offset), 0), Math.max(offset, 0)];
  const columns = x.sizes[axes[1]];
  const length = sizeMax(sizeMin(sizeSub(x.sizes[axes[0]], row), sizeSub(columns, column)), 0);
  const start = sizeAdd(sizeMul(row, columns), column);
  const rest = upTo(x.shape.length).filter((axis) => !axes.includes(axis));
  // In a flattened matrix, the next element of a diagonal is one more than a row further on.
  const step = sizeAdd(columns, 1);
  const span = sizeMul(length, step);
  function forward(): Tensor {
    const flat = x.permute([...rest, ...axes]).flatten(-2);
    if (typeof step === "number") return flat.slice(...rest.map(() => null), [start, sizeAdd(start, span), step]);
    // A slice has no dynamic step, but rows of that length begin with the same elements.
    const last = rest.length;
    const longer = padded(flat, onAxis(flat.sizes, last, 0), onAxis(flat.sizes, last, step));
    const rows = along(longer, last, sizeMin(start, flat.sizes[last]), span);
    return rows.reshape([...flat.sizes.slice(0, last), length, step]).select(-1, 0);
  }
  return asAlias(composite(forward));
}

function triangle(name: "tril" | "triu", x: Tensor, diagonal: SizeLike | null | undefined): Tensor {
  const matrix = sizesOf(name, x).slice(-2);
  if (matrix.length < 2) throw new ShapeError(`${name}: the input needs at least 2 dims, but is a ${x}`);
  const given = sizeArgument(name, "the diagonal", optional(name, diagonal) ?? 0);
  // Every diagonal past a corner cuts alike, and a far one would not fit int32.
  const limit = sizeMin(sizeMax(given, -mostOf(matrix[0])), mostOf(matrix[1]));
  return composite(() => {
    const offset = positions(x.device, matrix, 1).sub(positions(x.device, matrix, 0));
    return x.maskedFill(name === "tril" ? offset.gt(limit) : offset.lt(limit), 0);
  });
}

/** Zeroes what is above a diagonal of the last two dimensions. The main one is 0, and those above it are positive. */
export function tril(x: Tensor, diagonal?: SizeLike | null): Tensor {
  assertNoExtra("tril", arguments, 2);
  return triangle("tril", x, diagonal);
}

/** Zeroes what is below a diagonal of the last two dimensions. The main one is 0, and those above it are positive. */
export function triu(x: Tensor, diagonal?: SizeLike | null): Tensor {
  assertNoExtra("triu", arguments, 2);
  return triangle("triu", x, diagonal);
}
