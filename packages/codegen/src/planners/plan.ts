// Picks the planner for a kernel.
import type { UOp } from "@weft/uop";
import type { Target } from "../backend.js";
import type { Transform } from "../transforms/transform.js";
import { planContraction } from "./contraction.js";
import { Draft } from "./draft.js";
import { bestLane, planPointwise, type Survey } from "./pointwise.js";
import { planReduction } from "./reduction.js";
import { chooseTile, findContraction } from "./tile.js";

/** What the planners need to know of a kernel. */
export function surveyOf(root: UOp, target: Target): Survey {
  const nodes = root.toposort();
  return { root, target, nodes, folds: nodes.filter((node) => node.is("FOLD")) };
}

/** The loop transforms that should make a kernel quick on a target. */
export function planLoops(root: UOp, target: Target): readonly Transform[] {
  const forGpu = target.lowering?.plan(root, target);
  if (forGpu) return forGpu;
  const survey = surveyOf(root, target);
  const draft = new Draft(root.bound.every(({ arg }) => arg.kind !== "ordered"));
  const contraction = findContraction(survey);
  const tile = contraction && chooseTile(survey, contraction);
  if (contraction && tile) planContraction(survey, draft, contraction, tile);
  else if (survey.folds.length > 0) planReduction(survey, draft);
  else planPointwise(survey, draft, bestLane(survey, root.bound).range);
  return draft.transforms;
}
