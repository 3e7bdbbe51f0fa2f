// What the verifier's checks are written with.
import type { DType } from "@weft/dtype";
import { VerifyError } from "../errors.js";
import type { UOp } from "../uop.js";

/** Throws unless the condition holds. A fault that takes work to word is passed as a function. */
export function need(node: UOp, condition: boolean, fault: string | (() => string)): asserts condition {
  if (!condition) throw new VerifyError(node, typeof fault === "string" ? fault : fault());
}

/** Checks how many sources a node has. */
export function needSources(node: UOp, least: number, most = least): void {
  const { length } = node.src;
  const wanted = least === most ? least : most === Infinity ? `at least ${least}` : `${least} or ${most}`;
  need(node, length >= least && length <= most, () => `takes ${wanted} sources, but has ${length}`);
}

/** Checks the type of the node or of one of its sources, which `role` names. */
export function needType(node: UOp, role: string, { dtype }: UOp, wanted: DType): void {
  need(node, dtype === wanted, () => `${role} must be ${wanted}, but is ${dtype}`);
}

/** Whether the type is that of one number. */
export const isScalarType = (dtype: DType): boolean => dtype.element === dtype && dtype.kind !== "void";
