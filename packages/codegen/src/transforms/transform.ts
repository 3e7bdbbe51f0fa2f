// The five loop transforms, as data. They are the same for every target, and none changes what a kernel computes,
// except for the order in which a fold rounds. Each names ranges, and applies to every copy of their loop.
import type { RangeKind, UOp } from "@weft/uop";
import { bind, reorder, splitReduction } from "./arrange.js";
import { assertApplies } from "./check.js";
import { split } from "./split.js";
import { stage, stageTerm } from "./stage.js";
import { factors, resultsAcross } from "./staged-values.js";

/**
 * What to do with the last tile when the factor does not divide the extent: `mask` its surplus turns, `shift` it
 * inward so that it repeats some turns, `peel` it into a loop of its own, or `trim` it, which makes the inner range's
 * extent depend on the outer range. `shift-or-peel` peels it only if there is no whole tile to shift it into.
 */
export type Tail = "mask" | "shift" | "peel" | "trim" | "shift-or-peel";

/** Splits a range in two, with `factor` turns in the inner one. `splitNames` names the new ranges. */
export interface Split {
  readonly kind: "split";
  readonly range: string;
  readonly factor: number;
  readonly tail: Tail;
}

/** Puts those of the ranges that share a binder into this order, outermost first. */
export interface Reorder {
  readonly kind: "reorder";
  readonly ranges: readonly string[];
}

/** Says how a range's turns are carried out. A short range whose extent varies is unrolled, or in lanes, when it is full. */
export interface Bind {
  readonly kind: "bind";
  readonly range: string;
  readonly to: Exclude<RangeKind, "ordered">;
}

/**
 * Copies what is loaded across all of `ranges` into local memory first, laid out in their order. The copying loop has
 * ranges of its own, which `stagedName` names.
 */
export interface Stage {
  readonly kind: "stage";
  /**
   * What to copy in place of loads: a `factor` of a sum of products, as it is before any widening, or a fold's `result`.
   * Or the `term` of the fold over the first range, which the loop over the second then reads and does not compute again.
   */
  readonly of?: "factor" | "result" | "term";
  /** The one buffer whose loads to copy. */
  readonly from?: string;
  /** For each range, how many elements to leave unused after each of its turns, to keep threads in different banks. */
  readonly padding?: readonly number[];
  readonly name: string;
  readonly ranges: readonly string[];
}

/** Makes a fold two: an outer one over these ranges combines the results of an inner one over the rest. */
export interface SplitReduction {
  readonly kind: "split-reduction";
  readonly ranges: readonly string[];
}

/** A change to how a kernel's loops run. */
export type Transform = Split | Reorder | Bind | Stage | SplitReduction;

/** The kernel after a transform. Throws a `CompileError` that says why if the transform does not apply. */
export function applyTransform(root: UOp, transform: Transform): UOp {
  assertApplies(root, transform);
  switch (transform.kind) {
    case "split":
      return split(root, transform);
    case "reorder":
      return reorder(root, transform);
    case "bind":
      return bind(root, transform);
    case "stage":
      if (transform.of === "term") return stageTerm(root, transform);
      if (transform.of === "result") return stage(root, transform, resultsAcross(root, transform.ranges));
      return stage(root, transform, transform.of && factors);
    case "split-reduction":
      return splitReduction(root, transform);
  }
}
