// Where several neighbouring outputs each fold the same few elements, as in a block of a scan, a workgroup copies all
// that its threads will fold into its memory, and so reads each element once.
import type { Range, UOp } from "@weft/uop";
import { type Axis, axisOf, type Draft, turnsOf } from "../draft.js";
import type { Survey } from "../survey.js";
import { distanceOf, heavyAccesses } from "./coalescing.js";
import { NEIGHBOURS, rangeOf, shareAmongThreads } from "./threads.js";

const isShort = (ranges: readonly Range[]): boolean =>
  ranges.every((range) => axisOf(range).isConstant) && turnsOf(ranges.map(axisOf)) <= NEIGHBOURS;

/** The load of a short fold that is the same all along a short last range of the outputs, if there is one. */
export function sharedLoadOf(survey: Survey, fold: UOp): UOp | undefined {
  const { bound } = fold;
  const { root, folds } = survey;
  const last = root.bound.at(-1);
  if (!last || folds.length > 1 || !fold.dependsOn(last) || !isShort([last]) || !isShort(bound)) return undefined;
  return heavyAccesses(survey).find(
    (access) =>
      !access.dependsOn(last) &&
      bound.every((range) => access.dependsOn(range)) &&
      distanceOf(access, bound[bound.length - 1]) === 1,
  );
}

/** Stages the shared load of a kernel whose outputs are on these `threads`, if it has one and that fits. */
export function stageSharedLoad(survey: Survey, draft: Draft, threads: readonly Axis[]): void {
  const { root, folds, target } = survey;
  const load = folds[0] && sharedLoadOf(survey, folds[0]);
  const memory = load?.src[0];
  if (!load || !memory?.is("BUFFER") || turnsOf(threads) < NEIGHBOURS) return;
  const rows = threads.filter((axis) =>
    rangeOf(
      axis,
      root.bound.filter((range) => load.dependsOn(range)),
    ),
  );
  const terms = folds[0].bound.map(axisOf);
  const loads = survey.nodes.filter(({ op, src }) => op === "LOAD" && src[0] === memory);
  const bytes = turnsOf(rows) * (turnsOf(terms) + 1) * Math.max(4, load.dtype.bits / 8);
  if (rows.length === 0 || loads.length > 1 || bytes > target.maxLocalBytes) return;
  // An odd distance between rows puts each in another bank.
  const padding = [...rows, ...terms].map((axis) => Number(axis === rows.at(-1) && turnsOf(terms) % 2 === 0));
  shareAmongThreads(
    draft,
    draft.stage("terms", [...rows, ...terms], undefined, memory.arg.name, padding),
    turnsOf(threads),
  );
}
