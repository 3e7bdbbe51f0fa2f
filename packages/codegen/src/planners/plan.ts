// Picks the planner for a kernel.
import type { UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import type { Transform } from "../transforms/transform.js";
import { planContraction } from "./contraction.js";
import { axisOf, Draft } from "./draft.js";
import { bestLane, planPointwise, type Survey } from "./pointwise.js";
import { blockSum, planReduction } from "./reduction.js";
import { chooseTile, findContraction } from "./tile.js";
import { planWorkgroupContraction } from "./workgroup/contraction.js";
import { planWorkgroupRows } from "./workgroup/rows.js";

// Larger workgroups leave each thread too few registers, and a processor too few workgroups.
const MAX_THREADS = 256;

/** What the planners need to know of a kernel. */
export function surveyOf(root: UOp, target: Target): Survey {
  const nodes = root.toposort();
  return { root, target, nodes, folds: nodes.filter((node) => node.is("FOLD")) };
}

/** The loop transforms that should make a kernel quick on a target. */
export function planLoops(root: UOp, target: Target): readonly Transform[] {
  const survey = surveyOf(root, target);
  const { workgroups } = target;
  // Where threads are many, a masked tail idles a few of them, and a shifted one would cost every access its alignment.
  const mayRepeat = !workgroups && root.bound.every(({ arg }) => arg.kind !== "ordered");
  const draft = new Draft(mayRepeat, Math.min(workgroups?.maxThreads ?? 1, MAX_THREADS));
  if (target.writes === "own-element") {
    for (const range of root.bound) draft.bind(axisOf(range), "grid");
    for (const fold of survey.folds) blockSum(draft, fold, fold.bound.map(axisOf), 256);
    return draft.transforms;
  }
  const contraction = findContraction(survey);
  const tile = contraction && chooseTile(survey, contraction);
  if (contraction && tile) (workgroups ? planWorkgroupContraction : planContraction)(survey, draft, contraction, tile);
  else if (workgroups) planWorkgroupRows(survey, draft);
  else if (survey.folds.length > 0) planReduction(survey, draft);
  else planPointwise(survey, draft, bestLane(survey, root.bound).range);
  return draft.transforms;
}
