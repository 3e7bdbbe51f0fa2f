// Checks of the operations that a workgroup's threads do together.
import { type DType, dtypes, pointerTo } from "@weft/dtype";
import type { ArgOf, Op } from "../ops.js";
import type { UOp } from "../uop.js";
import { isScalarType, need, needSources, needType } from "./check.js";

/** Whether the operation belongs to workgroups alone. */
export const isWorkgroupOp = (op: Op): boolean =>
  ["ID", "ATOMIC", "SHUFFLE", "SUBGROUP_REDUCE", "WORKGROUP_REDUCE"].includes(op);

/** Whether an atomic operation is defined on a type. */
export const isAtomicOn = (op: ArgOf<"ATOMIC">, dtype: DType): boolean =>
  dtype === dtypes.float32
    ? ["add", "exchange", "load"].includes(op)
    : dtype === dtypes.int32 || dtype === dtypes.uint32;

/** Checks an ID, an atomic operation, a shuffle, or a reduction over threads. */
export function verifyWorkgroupOp(node: UOp): void {
  const { op, arg, dtype, src } = node.cases;
  need(node, isScalarType(dtype) && node.shape.length === 0, () => `it must be one scalar, but is ${dtype}`);
  if (op === "ID") {
    needSources(node, 0);
    needType(node, "the result", node, dtypes.int32);
  } else if (op === "ATOMIC") {
    needSources(node, arg === "load" ? 2 : arg === "compare-exchange" ? 4 : 3);
    need(node, isAtomicOn(arg, dtype), () => `its ${arg} is not defined on ${dtype}`);
    needType(node, "the buffer", src[0], pointerTo(dtype));
    for (const operand of src.slice(2)) needType(node, "each operand", operand, dtype);
  } else {
    needSources(node, op === "SHUFFLE" ? 2 : 1);
    needType(node, "the value", src[0], dtype);
    if (op === "SHUFFLE") needType(node, "the lane", src[1], dtypes.int32);
  }
}
