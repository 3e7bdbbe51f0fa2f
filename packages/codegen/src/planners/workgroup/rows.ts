// Plans pointwise work and reductions for a target with workgroups. Each thread has outputs of its own, or a workgroup
// has one row, or a tile of rows: its threads then share the folds, and after them the outputs that follow from those.

import type { Range, UOp } from "@weft/uop";
import { isPlainReducer, reductionsOf } from "@weft/uop/internal";
import { exchangeLength } from "../../expand/threads.js";
import { bodyOf } from "../../kernel.js";
import { type Axis, axisOf, type Draft, tripsOf, turnsOf } from "../draft.js";
import { laneGain, rowRanges } from "../pointwise.js";
import { blockSum, planSerialFold } from "../reduction.js";
import type { Survey } from "../survey.js";
import { APART, densestLast, heavyAccesses, isInVectors, spreadAlong } from "./coalescing.js";
import { sharedLoadOf, stageSharedLoad } from "./shared-loads.js";
import { MANY_THREADS, NEIGHBOURS, shareAmongThreads, sureTurnsOf } from "./threads.js";
import { canTile, planTiledFolds } from "./tiled-folds.js";

// A fold shorter than this leaves most of a workgroup idle.
const LEAST_SHARED_TURNS = 64;
// Fewer terms than this, in all the rows, do not repay a tile's barrier.
const LEAST_TILED_TERMS = 2 ** 12;
const TURNS_FOR_EACH_THREAD = 8;

/** The axes for some ranges, with whole vectors split off the last if that pays. */
function withLanes(survey: Survey, draft: Draft, ranges: readonly Range[]): Axis[] {
  const axes = ranges.map(axisOf);
  const lanes = survey.target.vectors?.lanes ?? 1;
  const last = ranges.at(-1);
  if (!last || axisOf(last).divisor % lanes !== 0 || laneGain(survey, last) <= 0) return axes;
  if (heavyAccesses(survey).some((access) => access.dependsOn(last) && !isInVectors(access, last, lanes))) return axes;
  const [vectors, inVector] = draft.split(axisOf(last), lanes);
  draft.bind(inVector, "lane");
  return axes.with(-1, vectors);
}

const lengthOf = (fold: UOp): number => turnsOf(fold.bound.map(axisOf));

const leastSpread = (accesses: readonly UOp[], ranges: readonly Range[]): number =>
  Math.min(...ranges.map((range) => spreadAlong(accesses, range)));

/** Whether neighbouring threads should take neighbouring terms of a fold, and not neighbouring rows. */
export function liesAlong(survey: Survey, fold: UOp, rows: readonly Range[]): boolean {
  const loads = heavyAccesses(survey).filter((access) => fold.bound.some((range) => access.dependsOn(range)));
  return !sharedLoadOf(survey, fold) && leastSpread(loads, rows) >= Math.min(APART, 2 * leastSpread(loads, fold.bound));
}

/** The bytes of workgroup memory through which one thread passes on its share of a fold. */
function exchangedBytes(fold: UOp<"FOLD">): number {
  const own = reductionsOf(fold.arg.reducers, bodyOf(fold)).filter(({ reducer }) => !isPlainReducer(reducer));
  return own.flatMap(({ combiner }) => combiner.start).reduce((sum, { dtype }) => sum + Math.max(4, dtype.bits / 8), 0);
}

function planThreadForEach(survey: Survey, draft: Draft, rows: readonly Range[]): void {
  const { root, folds, target } = survey;
  const all = root.bound.filter(({ arg }) => arg.kind === "serial");
  const heavy = heavyAccesses(survey);
  // Short folds are repeated for each output, if that lets neighbouring threads write neighbouring elements.
  const repeats =
    folds.every((fold) => lengthOf(fold) < LEAST_SHARED_TURNS) && leastSpread(heavy, all) < leastSpread(heavy, rows);
  const own = repeats ? all : rows;
  const keepsOrder = folds.every((fold) => sharedLoadOf(survey, fold));
  const ranges = keepsOrder ? own : densestLast(heavy, own);
  draft.reorder(ranges.map(axisOf));
  const count = sureTurnsOf(ranges);
  const needsAll =
    heavy.some((access) => tripsOf(access) >= MANY_THREADS) && count < MANY_THREADS * (target.vectors?.lanes ?? 1);
  const axes = needsAll ? ranges.map(axisOf) : withLanes(survey, draft, ranges);
  const { threads, rest } = shareAmongThreads(draft, axes, draft.maxThreads);
  for (const axis of rest) draft.bind(axis, "grid");
  stageSharedLoad(survey, draft, threads);
}

function planWorkgroupForEach(survey: Survey, draft: Draft, rows: readonly Range[], folds: Survey["folds"]): void {
  const { root, target } = survey;
  const longest = Math.max(...folds.map(lengthOf));
  // A thread takes fewer terms than usual if that gives the kernel many threads.
  const needed = MANY_THREADS / sureTurnsOf(rows);
  const filling = needed <= longest ? needed : 1;
  const wanted = 2 ** Math.ceil(Math.log2(Math.max(NEIGHBOURS, filling, longest / TURNS_FOR_EACH_THREAD)));
  let count = Math.min(draft.maxThreads, wanted);
  const bytes = folds.reduce((sum, fold) => sum + exchangedBytes(fold), 0);
  // The other half of the workgroup's memory is for the plain reductions.
  while (count > 1 && 2 * bytes * exchangeLength(count) > target.maxLocalBytes) count = Math.floor(count / 2);

  const axesOf = (ranges: readonly Range[]): Axis[] => {
    const leavesIdle = turnsOf(ranges.map(axisOf)) < filling * (target.vectors?.lanes ?? 1);
    return leavesIdle ? ranges.map(axisOf) : withLanes(survey, draft, ranges);
  };
  for (const fold of folds) {
    const ranges = densestLast(heavyAccesses(survey), fold.bound);
    draft.reorder(ranges.map(axisOf));
    const { threads, rest } = shareAmongThreads(draft, axesOf(ranges), count);
    draft.splitReduction(threads);
    blockSum(draft, fold, rest, 256);
  }
  for (const range of rows) draft.bind(axisOf(range), "grid");
  shareAmongThreads(draft, axesOf(root.bound.filter((range) => !rows.includes(range))), count);
}

/** Plans a kernel that has no contraction. */
export function planWorkgroupRows(survey: Survey, draft: Draft): void {
  const rows = rowRanges(survey);
  const isWorthSharing = (fold: UOp): boolean =>
    fold.ranges.every((range) => rows.includes(range)) &&
    !sharedLoadOf(survey, fold) &&
    (liesAlong(survey, fold, rows) ||
      (sureTurnsOf(fold.ranges) < MANY_THREADS && lengthOf(fold) >= TURNS_FOR_EACH_THREAD));
  const candidates = survey.folds.filter(isWorthSharing);
  const long = candidates.filter((fold) => lengthOf(fold) >= LEAST_SHARED_TURNS);

  const [longest] = candidates.toSorted((a, b) => lengthOf(b) - lengthOf(a));
  const isAlong = !!longest && liesAlong(survey, longest, rows);
  const tiled = { folds: candidates, rows: densestLast(heavyAccesses(survey), rows), isAlong };
  const isLarge = !!longest && tripsOf(longest) * lengthOf(longest) >= LEAST_TILED_TERMS;
  const isTiled = isLarge && !(isAlong && long.length > 0) && canTile(survey, draft.maxThreads, tiled);

  const shared = isTiled ? candidates : long;
  for (const fold of survey.folds) if (!shared.includes(fold)) planSerialFold(survey, draft, fold);
  if (isTiled) planTiledFolds(survey, draft, tiled);
  else if (shared.length > 0) planWorkgroupForEach(survey, draft, rows, shared);
  else planThreadForEach(survey, draft, rows);
}
