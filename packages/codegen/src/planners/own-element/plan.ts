// Plans a kernel in which each grid point writes only its own element. The outputs are the grid, so all that is left
// to choose is how the folds run.
import type { Range, UOp } from "@weft/uop";
import { strideOf } from "../../access.js";
import type { Target } from "../../backend.js";
import { TEXEL } from "../../texels/layout.js";
import type { Transform } from "../../transforms/transform.js";
import { axisOf, Draft, tripsOf, turnsOf } from "../draft.js";
import { blockSum, planSerialFold } from "../reduction.js";
import type { Survey } from "../survey.js";
import { surveyOf } from "../survey.js";

// A longer body is bound by its arithmetic, and each copy of it would only add to the time to compile.
const MAX_UNROLLED_NODES = 48;
// In turns of a whole launch. Less takes no time, however it runs.
const LEAST_UNROLLED_WORK = 2 ** 11;

/** A short-bodied range of a fold along which some load is dense, so that its turns can share texels. */
function denseRange({ nodes }: Survey, fold: UOp<"FOLD">): Range | undefined {
  return fold.bound.findLast((range) => {
    const body = nodes.filter((node) => node.dependsOn(range));
    if (body.some(({ op }) => op === "FOLD" || op === "LOOP")) return false;
    if (body.some((node) => node.op === "RANGE" && node !== range)) return false;
    const isShort = body.filter(({ dtype }) => dtype.kind !== "index").length <= MAX_UNROLLED_NODES;
    return isShort && body.some(({ op, src }) => op === "LOAD" && Math.abs(strideOf(src[1], range)) === 1);
  });
}

function planFold(survey: Survey, draft: Draft, fold: UOp<"FOLD">): void {
  const axes = fold.bound.map(axisOf);
  if (tripsOf(fold) * turnsOf(axes) < LEAST_UNROLLED_WORK) {
    blockSum(draft, fold, axes, 256);
    return;
  }
  const dense = survey.target.texels && denseRange(survey, fold);
  if (!dense || fold.bound.some((range) => fold.bound.some((other) => range.src[0].dependsOn(other)))) {
    planSerialFold(survey, draft, fold);
    return;
  }
  const axis = axisOf(dense);
  const serial = fold.bound.filter((range) => range !== dense).map(axisOf);
  draft.reorder([...serial, axis]);
  if (axis.isConstant && axis.extent < 2 * TEXEL) draft.bind(axis, "unrolled");
  else {
    const [outer, inner] = draft.split(axis, TEXEL, "peel");
    draft.bind(inner, "unrolled");
    serial.push(outer);
  }
  blockSum(draft, fold, serial, 256);
}

/** The loop transforms for a target that writes only its own element. */
export function planOwnElements(root: UOp, target: Target): readonly Transform[] {
  const survey = surveyOf(root, target);
  const draft = new Draft(false);
  for (const range of root.bound) draft.bind(axisOf(range), "grid");
  for (const fold of survey.folds) planFold(survey, draft, fold);
  return draft.transforms;
}
