// What the planners know of a kernel.
import type { Range, UOp } from "@weft/uop";
import type { Target } from "../backend.js";

/** A kernel, taken apart for a target. */
export interface Survey {
  readonly root: UOp;
  readonly target: Target;
  readonly nodes: readonly UOp[];
  readonly folds: readonly UOp<"FOLD">[];
  /** The loads whose elements will be packed beforehand, and so cost nothing to read in any order. */
  readonly packed: readonly UOp[];
}

/** The survey of a kernel. */
export function surveyOf(root: UOp, target: Target, packed: readonly UOp[] = []): Survey {
  const nodes = root.toposort();
  return { root, target, nodes, folds: nodes.filter((node) => node.is("FOLD")), packed };
}

/** The most values of a loop's body that is cheap to repeat. */
export const SHORT_BODY = 16;

/** How many values each turn of a range computes. */
export const bodySize = ({ nodes }: Survey, range: Range): number =>
  nodes.filter((node) => node.dependsOn(range) && node.dtype.kind !== "index").length;
