// Choosing between tensors by a condition.
import { ShapeError } from "@weft/uop";
import type { Tensor } from "../tensor.js";
import { assertKind, assertNoExtra, shapeOf, sizesOf } from "./arguments.js";
import { elementwise, type Pointwise } from "./elementwise.js";
import { select } from "./nodes.js";
import { assertBroadcastsTo, elementFor, isScalar, type Operand, resultType } from "./promotion.js";

const selection: Pointwise = {
  value: (condition, then, otherwise) => select(condition, then, otherwise),
  partials: [undefined, (g, [condition]) => where(condition, g, 0), (g, [condition]) => where(condition, 0, g)],
  exact: true,
  conditional: true,
};

/**
 * `then` where the condition holds, and else `otherwise`. Both are computed, and the one not chosen gets a gradient
 * of 0; so, as in PyTorch, `where(x.gt(0), x.sqrt(), 0)` has a gradient of NaN below 0.
 */
export function where(condition: Tensor, then: Operand, otherwise: Operand): Tensor {
  assertNoExtra("where", arguments, 3);
  assertKind("where", "the condition", condition, "bool");
  return elementwise("where", selection, resultType("where", [then, otherwise]), [condition, then, otherwise]);
}

/** The value, which must be a scalar that fits the dtype of `x`, or a tensor of no dimensions. */
export function fillValue(name: string, x: Tensor, value: Operand): Operand {
  if (isScalar(value)) return elementFor(name, x.dtype, value);
  if (shapeOf(name, value).length === 0) return value;
  throw new ShapeError(`${name}: the value must be a scalar or have no dimensions, but is a ${value}`);
}

/** `x` with `value` wherever the mask, which broadcasts to it, is true. */
export function maskedFill(x: Tensor, mask: Tensor, value: Operand): Tensor {
  assertNoExtra("maskedFill", arguments, 3);
  assertKind("maskedFill", "the mask", mask, "bool");
  assertBroadcastsTo("maskedFill", "the mask", mask, sizesOf("maskedFill", x));
  return elementwise("maskedFill", selection, x.dtype, [mask, fillValue("maskedFill", x, value), x]);
}
