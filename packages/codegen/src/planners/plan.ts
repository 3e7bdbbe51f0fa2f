// Picks the planner for a kernel.
import type { UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import type { Transform } from "../transforms/transform.js";
import { planContraction } from "./contraction.js";
import { findDotProduct, planDotProduct } from "./dots.js";
import { Draft } from "./draft.js";
import { planExactDots } from "./exact-dots.js";
import { findFewRows, planFewRows } from "./few-rows.js";
import { inPasses } from "./own-element/passes.js";
import { planOwnElements } from "./own-element/plan.js";
import { inTwoKernels, type Partials } from "./partial.js";
import { bestLane, planPointwise, planStages, vectorsInFlight } from "./pointwise.js";
import { planReduction } from "./reduction.js";
import { surveyOf } from "./survey.js";
import { chooseTile, findContraction } from "./tile.js";
import { inWorkgroupParts } from "./workgroup/parts.js";
import { planForWorkgroups } from "./workgroup/plan.js";

/**
 * The loop transforms that should make a kernel quick on a target: none if it has been planned already. A search passes
 * a `Kind` of draft that overrules some of the decisions.
 */
export function planLoops(root: UOp, target: Target, packed?: readonly UOp[], Kind = Draft): readonly Transform[] {
  if (root.toposort().some((node) => node.is("RANGE") && /grid|lane|unrolled/.test(node.arg.kind))) return [];
  if (target.writes === "own-element") return planOwnElements(root, target);
  if (target.workgroups) return planForWorkgroups(root, target, target.workgroups.maxThreads, packed, Kind);
  const survey = surveyOf(root, target, packed);
  const draft = new Kind(root.bound.every(({ arg }) => arg.kind !== "ordered"));
  planStages(survey, draft);
  const dots = findDotProduct(survey);
  const contraction = findContraction(survey);
  const tile = contraction && chooseTile(survey, contraction);
  const fewRows = tile && findFewRows(survey, contraction, tile);
  if (dots?.blocks) planDotProduct(survey, draft, dots);
  else if (dots) planExactDots(survey, draft, dots);
  else if (fewRows) planFewRows(survey, draft, fewRows);
  else if (contraction && tile) planContraction(survey, draft, contraction, tile);
  else if (survey.folds.length > 0) planReduction(survey, draft);
  else {
    const { range } = bestLane(survey, root.bound);
    planPointwise(survey, draft, range, range && vectorsInFlight(survey, range));
  }
  return draft.transforms;
}

/** The kernel as several, if that pays or if the target cannot have it as one. */
export function splitAcrossKernels(root: UOp, target: Target): Partials | undefined {
  if (target.writes === "own-element") return inPasses(root, target);
  return target.workgroups ? inWorkgroupParts(root, target) : inTwoKernels(root, target);
}
