// Comparisons, logic and bits.
import type { Tensor } from "../tensor.js";
import { alu } from "./nodes.js";
import type { Table } from "./table.js";
import { where } from "./where.js";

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
