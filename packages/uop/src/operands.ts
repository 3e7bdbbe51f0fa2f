// What the builders ask of their operands' types.
import { type DType, DTypeError, isInteger, vectorOf } from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { isDefinedOn } from "./alu.js";
import type { AluOp } from "./ops.js";

/** Throws unless the operation has a meaning on the type. */
export function assertDefined(op: AluOp, dtype: DType): void {
  if (isDefinedOn(op, dtype)) return;
  const advice = op === "DIV" && isInteger(dtype) ? "; use floorDiv or idiv" : "";
  throw new DTypeError(`${op} is not defined on ${dtype}${advice}`);
}

/** The type of a conversion's result. A vector keeps its lanes, so that one formula serves scalars and vectors. */
export function convertedType(op: "CAST" | "BITCAST", from: DType, given: DType): DType {
  const to = resolveDType(given, op);
  assertDefined("CAST", to);
  const target = vectorOf(to.element, from.lanes);
  if (target === from) return from;
  assertDefined(op, from);
  assertDefined(op, target);
  if (op === "BITCAST" && from.bits !== target.bits) {
    throw new DTypeError(`BITCAST: ${from} and ${target} differ in width`);
  }
  return target;
}

/** The type itself, if a tensor can hold it. */
export function elementType(caller: string, dtype: DType): DType {
  if (dtype.element !== dtype || dtype.kind === "void")
    throw new DTypeError(`${caller}: a tensor cannot hold ${dtype}`);
  return dtype;
}
