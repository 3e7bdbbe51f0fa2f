// Comparisons, logic, bits, and choosing between tensors by a condition.
import { ShapeError } from "@weft/uop";
import type { Tensor } from "../tensor.js";
import { assertKind, assertNoExtra, shapeOf } from "./arguments.js";
import { elementwise, type Pointwise } from "./elementwise.js";
import { alu, select } from "./nodes.js";
import { assertBroadcastsTo, elementFor, isScalar, type Operand, resultType } from "./promotion.js";
import type { Table } from "./table.js";

/** As in PyTorch, and not as in `execAlu`, a negative count or one of the width or more shifts every bit out. */
function shift(op: "SHL" | "SHR", x: Tensor, count: Tensor): Tensor {
  const last = x.dtype.bits - 1;
  return where(count.lt(0).logicalOr(count.gt(last)), alu(op, alu(op, x, last), 1), alu(op, x, count));
}

/** The comparisons, the tests of one element, and the logical and bitwise ops. */
// biome-ignore format: an op a line
export function logicTables(): Table[] {
  return [
    { arity: 2, compares: true, exact: true, rows: {
      eq: ["EQ"], ne: ["NE"], lt: ["LT"], le: ["LE"],
      gt: [(a, b) => alu("LT", b, a)],
      ge: [(a, b) => alu("LE", b, a)],
    } },
    { arity: 1, as: "float", rows: {
      isnan: [(x) => x.ne(x)],
      isinf: [(x) => x.abs().eq(Infinity)],
      isfinite: [(x) => x.abs().lt(Infinity)],
    } },
    { arity: 1, as: "bool", rows: { logicalNot: ["NOT"] } },
    { arity: 2, as: "bool", rows: { logicalAnd: ["AND"], logicalOr: ["OR"], logicalXor: ["XOR"] } },
    { arity: 1, takes: "bool or integer", rows: { bitwiseNot: ["NOT"] } },
    { arity: 2, takes: "bool or integer", wraps: true, rows: { bitwiseAnd: ["AND"], bitwiseOr: ["OR"], bitwiseXor: ["XOR"] } },
    { arity: 2, takes: "integer", rows: {
      bitwiseLeftShift: [(x, count) => shift("SHL", x, count)],
      bitwiseRightShift: [(x, count) => shift("SHR", x, count)],
    } },
  ];
}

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
  assertBroadcastsTo("maskedFill", "the mask", mask, shapeOf("maskedFill", x));
  return elementwise("maskedFill", selection, x.dtype, [mask, fillValue("maskedFill", x, value), x]);
}
