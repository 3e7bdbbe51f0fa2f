// Comparisons, logic and bits.
import type { Tensor } from "../tensor.js";
import { binary, type Promotion, unary } from "./define.js";
import { alu } from "./nodes.js";
import { where } from "./where.js";

const COMPARISON: Promotion = { compares: true, exact: true };
const AS_FLOAT: Promotion = { as: "float" };
const AS_BOOL: Promotion = { as: "bool" };
const BITS: Promotion = { takes: "bool or integer" };
const WRAPPING_BITS: Promotion = { takes: "bool or integer", wraps: true };
const INTEGERS: Promotion = { takes: "integer" };

/** As in PyTorch, and not as in `execAlu`, a negative count or one of the width or more shifts every bit out. */
function shift(op: "SHL" | "SHR", x: Tensor, count: Tensor): Tensor {
  const last = x.dtype.bits - 1;
  return where(count.lt(0).logicalOr(count.gt(last)), alu(op, alu(op, x, last), 1), alu(op, x, count));
}

/** Whether `a == b`. NaN equals nothing. */
export const eq = binary("eq", COMPARISON, "EQ");

/** Whether `a != b`. */
export const ne = binary("ne", COMPARISON, "NE");

/** Whether `a < b`. */
export const lt = binary("lt", COMPARISON, "LT");

/** Whether `a <= b`. */
export const le = binary("le", COMPARISON, "LE");

/** Whether `a > b`. */
export const gt = binary("gt", COMPARISON, (a, b) => alu("LT", b, a));

/** Whether `a >= b`. */
export const ge = binary("ge", COMPARISON, (a, b) => alu("LE", b, a));

/** Whether the element is NaN. */
export const isnan = unary("isnan", AS_FLOAT, (x) => x.ne(x));

/** Whether the element is an infinity. */
export const isinf = unary("isinf", AS_FLOAT, (x) => x.abs().eq(Infinity));

/** Whether the element is neither NaN nor an infinity. */
export const isfinite = unary("isfinite", AS_FLOAT, (x) => x.abs().lt(Infinity));

/** Whether the element is zero. */
export const logicalNot = unary("logicalNot", AS_BOOL, "NOT");

/** Whether both are nonzero. */
export const logicalAnd = binary("logicalAnd", AS_BOOL, "AND");

/** Whether either is nonzero. */
export const logicalOr = binary("logicalOr", AS_BOOL, "OR");

/** Whether just one is nonzero. */
export const logicalXor = binary("logicalXor", AS_BOOL, "XOR");

/** An integer or a bool with every bit flipped. */
export const bitwiseNot = unary("bitwiseNot", BITS, "NOT");

/** The bits that both integers or bools have. */
export const bitwiseAnd = binary("bitwiseAnd", WRAPPING_BITS, "AND");

/** The bits that either integer or bool has. */
export const bitwiseOr = binary("bitwiseOr", WRAPPING_BITS, "OR");

/** The bits that just one integer or bool has. */
export const bitwiseXor = binary("bitwiseXor", WRAPPING_BITS, "XOR");

/** `a << b`. A count that is negative, or the width or more, gives 0. */
export const bitwiseLeftShift = binary("bitwiseLeftShift", INTEGERS, (x, count) => shift("SHL", x, count));

/** `a >> b`, which keeps the sign. A count that is negative, or the width or more, shifts every bit out. */
export const bitwiseRightShift = binary("bitwiseRightShift", INTEGERS, (x, count) => shift("SHR", x, count));
