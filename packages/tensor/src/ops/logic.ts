// Comparisons, logic, and choosing between tensors by a condition.
import { dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import type { Tensor } from "../tensor.js";
import { assertKind, shapeOf } from "./arguments.js";
import { elementwise, type Pointwise } from "./elementwise.js";
import { alu, select } from "./nodes.js";
import { assertBroadcastsTo, elementFor, isScalar, type Operand, resultType } from "./promotion.js";

const compare = (name: string, a: Operand, b: Operand, value: Pointwise["value"]): Tensor =>
  elementwise(name, { value, exact: true }, resultType(name, [a, b]), [a, b]);

/** Whether `a == b`. NaN equals nothing. */
export const eq = (a: Operand, b: Operand): Tensor => compare("eq", a, b, (x, y) => alu("EQ", x, y));

/** Whether `a != b`. */
export const ne = (a: Operand, b: Operand): Tensor => compare("ne", a, b, (x, y) => alu("NE", x, y));

/** Whether `a < b`. */
export const lt = (a: Operand, b: Operand): Tensor => compare("lt", a, b, (x, y) => alu("LT", x, y));

/** Whether `a <= b`. */
export const le = (a: Operand, b: Operand): Tensor => compare("le", a, b, (x, y) => alu("LE", x, y));

/** Whether `a > b`. */
export const gt = (a: Operand, b: Operand): Tensor => compare("gt", a, b, (x, y) => alu("LT", y, x));

/** Whether `a >= b`. */
export const ge = (a: Operand, b: Operand): Tensor => compare("ge", a, b, (x, y) => alu("LE", y, x));

const logical = (name: string, op: "AND" | "OR" | "NOT", operands: readonly Operand[]): Tensor =>
  elementwise(name, { value: (x, ...rest) => alu(op, x, ...rest) }, dtypes.bool, operands);

/** Whether both are nonzero. */
export const logicalAnd = (a: Operand, b: Operand): Tensor => logical("logicalAnd", "AND", [a, b]);

/** Whether either is nonzero. */
export const logicalOr = (a: Operand, b: Operand): Tensor => logical("logicalOr", "OR", [a, b]);

/** Whether the element is zero. */
export const logicalNot = (x: Tensor): Tensor => logical("logicalNot", "NOT", [x]);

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
  assertKind("maskedFill", "the mask", mask, "bool");
  assertBroadcastsTo("maskedFill", "the mask", mask, shapeOf("maskedFill", x));
  return elementwise("maskedFill", selection, x.dtype, [mask, fillValue("maskedFill", x, value), x]);
}
