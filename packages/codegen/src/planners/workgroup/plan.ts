import type { UOp } from "@weft/uop";
import type { Target } from "../../backend.js";
import type { Transform } from "../../transforms/transform.js";
import { findDotProduct } from "../dots.js";
import type { Draft } from "../draft.js";
import { surveyOf } from "../survey.js";
import { chooseTile, findContraction } from "../tile.js";
import { planWorkgroupContraction } from "./contraction.js";
import { planWorkgroupDotProduct } from "./dots.js";
import { planMatrixContraction } from "./matrices.js";
import { planWorkgroupRows } from "./rows.js";

// Larger workgroups leave each thread too few registers, and a processor too few workgroups.
const MAX_THREADS = 256;

/** The loop transforms that should make a kernel quick on a target with workgroups. */
export function planForWorkgroups(
  root: UOp,
  target: Target,
  maxThreads: number,
  Kind: typeof Draft,
): readonly Transform[] {
  const survey = surveyOf(root, target);
  // Where threads are many, a masked tail idles a few of them, and a shifted one would cost every access its alignment.
  const draft = new Kind(false, Math.min(maxThreads, MAX_THREADS));
  const dots = findDotProduct(survey);
  if (dots) {
    planWorkgroupDotProduct(survey, draft, dots);
    return draft.transforms;
  }
  const contraction = findContraction(survey);
  if (contraction && planMatrixContraction(survey, draft, contraction)) return draft.transforms;
  const tile = contraction && chooseTile(survey, contraction);
  if (contraction && tile) planWorkgroupContraction(survey, draft, contraction, tile);
  else planWorkgroupRows(survey, draft);
  return draft.transforms;
}
