import type { UOp } from "@weft/uop";
import type { Target } from "../../backend.js";
import type { Transform } from "../../transforms/transform.js";
import { findDotProduct } from "../dots.js";
import type { Draft } from "../draft.js";
import { surveyOf } from "../survey.js";
import { findContraction } from "../tile.js";
import { findTiledContraction, planWorkgroupContraction } from "./contraction.js";
import { planWorkgroupDotProduct } from "./dots.js";
import { planMatrixContraction } from "./matrices.js";
import { planWorkgroupRows } from "./rows.js";
import { MAX_THREADS } from "./threads.js";
import { planTranspose } from "./transpose.js";

/** The loop transforms that should make a kernel quick on a target with workgroups. */
export function planForWorkgroups(
  root: UOp,
  target: Target,
  maxThreads: number,
  packed: readonly UOp[] | undefined,
  Kind: typeof Draft,
): readonly Transform[] {
  const survey = surveyOf(root, target, packed);
  // Where threads are many, a masked tail idles a few of them, and a shifted one would cost every access its alignment.
  const draft = new Kind(false, Math.min(maxThreads, MAX_THREADS));
  const dots = findDotProduct(survey);
  if (dots) {
    planWorkgroupDotProduct(survey, draft, dots);
    return draft.transforms;
  }
  const contraction = findContraction(survey);
  if (contraction && planMatrixContraction(survey, draft, contraction)) return draft.transforms;
  const tiled = findTiledContraction(survey);
  if (tiled) planWorkgroupContraction(survey, draft, tiled);
  else if (!planTranspose(survey, draft)) planWorkgroupRows(survey, draft);
  return draft.transforms;
}
