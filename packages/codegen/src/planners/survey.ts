// What the planners know of a kernel.

import type { Range, UOp } from "@weft/uop";
import { isAlu, reductionsOf, stepsOf } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { bodyOf } from "../kernel.js";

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

/** The arithmetic with which a fold combines its terms. */
export const combiningSteps = (fold: UOp<"FOLD">): UOp[] =>
  reductionsOf(fold.arg.reducers, bodyOf(fold))
    .flatMap(({ combiner }) => stepsOf(combiner))
    .filter(({ op }) => isAlu(op));

/** How many more steps a fold takes to combine its terms than the one each that a sum takes. */
export const extraSteps = (fold: UOp<"FOLD">): number => Math.max(0, combiningSteps(fold).length - bodyOf(fold).length);

/** How many values each turn of a range computes. */
export function bodySize({ nodes, folds }: Survey, range: Range): number {
  const values = nodes.filter((node) => node.dependsOn(range) && node.dtype.kind !== "index").length;
  const inside = folds.filter((fold) => fold.dependsOn(range) || fold.bound.includes(range));
  return inside.reduce((size, fold) => size + extraSteps(fold), values);
}
