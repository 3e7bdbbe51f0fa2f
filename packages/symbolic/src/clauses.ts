import type { UOp } from "@weft/uop";
import { postorder } from "@weft/uop/internal";

/** The conditions that a condition joins with AND, or with OR, from left to right. */
export const clausesOf = (condition: UOp, op: "AND" | "OR"): UOp[] =>
  postorder([condition], (node) => (node.op === op ? node.src : [])).filter((node) => node.op !== op);
