// Building blocks that this package's own ops call with arguments that they trust. Here they check them first.

import { DTypeError, dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { sameArg } from "@weft/uop/internal";
import { sizeAdd } from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import {
  assertKind,
  assertSameType,
  axesOf,
  type DTypeLike,
  dtypeArgument,
  existingAxis,
  show,
  sizeArgument,
  sizeArguments,
  sizesOf,
} from "../ops/arguments.js";
import { type Pointwise, elementwise as trustingElementwise } from "../ops/elementwise.js";
import { checkedIndices as trustingCheckedIndices, gatherAlong as trustingGatherAlong } from "../ops/indexing.js";
import { contract as trustingContract } from "../ops/linalg.js";
import { conformed } from "../ops/movement.js";
import { assertBroadcastsTo, broadcastShape, isScalar, type Operand, type ScalarLike } from "../ops/promotion.js";
import { bordered as trustingBordered } from "../ops/regions.js";
import { composite } from "../ops/scope.js";
import { threefry as trustingThreefry, type Words } from "../ops/threefry.js";
import { deviceOf } from "../primitive.js";
import type { Tensor } from "../tensor.js";

/**
 * Applies a pointwise op to operands that broadcast together, after casting them to `dtype`. It computes 16-bit floats
 * in float32, and sums each gradient back to its operand's shape.
 */
export function elementwise(name: string, rule: Pointwise, dtype: DTypeLike, operands: readonly Operand[]): Tensor {
  if (typeof rule?.value !== "function")
    throw new TypeError(`${name}: expected a rule with a value function, but got ${show(rule)}`);
  const result = trustingElementwise(name, rule, dtypeArgument(name, dtype), operands);
  const shape = broadcastShape(
    name,
    operands.map((operand) => (isScalar(operand) ? [] : operand.sizes)),
  );
  if (sameArg(result.sizes, shape)) return result;
  throw new ShapeError(`${name}: the value must have the operands' shape ${show(shape)}, but is a ${result}`);
}

/**
 * The indices as int32. If one is outside 0 to `size - 1`, reading anything computed from them rejects with the
 * message and that index. Where `counted` is given, only the indices for which it is true are checked.
 */
export function checkedIndices(index: Tensor, size: SizeLike, message: string, counted?: Tensor): Tensor {
  const name = "checkedIndices";
  assertKind(name, "the index", index, "integer");
  if (counted) assertBroadcastsTo(name, "counted", counted, index.sizes);
  return trustingCheckedIndices(index, sizeArgument(name, "the size", size, 0), message, counted);
}

/** Picks along `dim` by int32 indices whose other sizes are those of `x`. Unlike `gather`, it gives 0 out of range. */
export function gatherAlong(x: Tensor, dim: number, index: Tensor): Tensor {
  const name = "gatherAlong";
  deviceOf(name, [x, index]);
  const axis = existingAxis(name, x, dim);
  if (index.dtype !== dtypes.int32) throw new DTypeError(`${name}: the index must be int32, but is a ${index}`);
  const refusal = (): Error =>
    new ShapeError(`${name}: the index ${show(index.shape)} may differ from ${show(x.shape)} only in dim ${axis}`);
  const sizes = x.sizes.with(axis, index.sizes[axis] ?? 0);
  return composite(() => trustingGatherAlong(x, axis, conformed(index, sizes, refusal)));
}

/**
 * Multiplies two tensors of one rank and dtype that broadcast together, and sums over `dims`, which keep size 1. It is
 * planned as a matrix product is, and so are its derivatives.
 */
export function contract(a: Tensor, b: Tensor, dims: readonly number[]): Tensor {
  const name = "contract";
  assertKind(name, "the input", a, "numeric");
  assertSameType(name, a, b);
  if (a.shape.length !== b.shape.length) throw new ShapeError(`${name}: a ${a} and a ${b} differ in rank`);
  return trustingContract(a, b, axesOf(name, a, dims));
}

/** `x` with a border of `fill`. `before` and `after` have a width for each axis, and a negative one cuts instead. */
export function bordered(x: Tensor, before: Sizes, after: Sizes, fill: ScalarLike = 0): Tensor {
  const name = "bordered";
  const shape = sizesOf(name, x);
  const first = sizeArguments(name, "before", before);
  const last = sizeArguments(name, "after", after);
  const refusal = (): Error =>
    new ShapeError(`${name}: the widths ${show(before)} and ${show(after)} do not suit a ${x}`);
  if (first.length !== shape.length || last.length !== shape.length) throw refusal();
  for (const [axis, size] of shape.entries())
    requireSizes(0, "<=", sizeAdd(size, sizeAdd(first[axis], last[axis])), refusal);
  return trustingBordered(x, first, last, fill);
}

/**
 * The two random words of Threefry-2x32 for a counter under a key. All are uint32 tensors, of one shape or of no
 * dimensions. Every device gives the same bits.
 */
export function threefry(key: Words, counter: Words): Words {
  const words = [...key, ...counter];
  deviceOf("threefry", words);
  const odd = words.find(({ dtype }) => dtype !== dtypes.uint32);
  if (odd) throw new DTypeError(`threefry: each word must be uint32, but one is a ${odd}`);
  const shapes = words.map(({ sizes }) => sizes).filter((shape) => shape.length > 0);
  if (words.length !== 4 || shapes.some((shape) => !sameArg(shape, shapes[0]))) {
    throw new ShapeError(`threefry: expected two pairs of one shape, but got ${words.join(", ")}`);
  }
  return trustingThreefry(key, counter);
}
