// Plans pointwise work and reductions for a target with workgroups. Either each thread has outputs of its own, or a
// workgroup has one row: its threads share the row's folds, and then the outputs that follow from them.

import type { Range, UOp } from "@weft/uop";
import { isPlainReducer, reductionsOf } from "@weft/uop/internal";
import { isAccess, strideOf } from "../../access.js";
import { exchangeLength } from "../../expand/threads.js";
import { bodyOf } from "../../kernel.js";
import { type Axis, axisOf, type Draft, tripsOf, turnsOf } from "../draft.js";
import { laneGain, rowRanges } from "../pointwise.js";
import { blockSum, planSerialFold } from "../reduction.js";
import type { Survey } from "../survey.js";
import { shareAmongThreads } from "./threads.js";

// A fold shorter than this leaves most of a workgroup idle.
const LEAST_SHARED_TURNS = 64;
// With this many rows, a thread for each keeps a large GPU busy.
const MANY_ROWS = 2 ** 13;
const TURNS_FOR_EACH_THREAD = 8;
const LEAST_THREADS = 32;

/** The axes for some ranges, with whole vectors split off the last if that pays. */
function withLanes(survey: Survey, draft: Draft, ranges: readonly Range[]): Axis[] {
  const axes = ranges.map(axisOf);
  const lanes = survey.target.vectors?.lanes ?? 1;
  const last = axes.at(-1);
  if (!last || last.divisor % lanes !== 0 || laneGain(survey, ranges[axes.length - 1]) <= 0) return axes;
  const [vectors, inVector] = draft.split(last, lanes);
  draft.bind(inVector, "lane");
  return axes.with(-1, vectors);
}

const isDenseIn = ({ nodes }: Survey, range: Range): boolean =>
  nodes.some((node) => isAccess(node) && strideOf(node.src[1], range) === 1);

const lengthOf = (fold: UOp): number => turnsOf(fold.bound.map(axisOf));

/** The bytes of workgroup memory through which one thread passes on its share of a fold. */
function exchangedBytes(fold: UOp<"FOLD">): number {
  const own = reductionsOf(fold.arg.reducers, bodyOf(fold)).filter(({ reducer }) => !isPlainReducer(reducer));
  return own.flatMap(({ combiner }) => combiner.start).reduce((sum, { dtype }) => sum + Math.max(4, dtype.bits / 8), 0);
}

function shareFold(survey: Survey, draft: Draft, fold: UOp<"FOLD">, count: number): void {
  // Neighbouring threads take neighbouring elements.
  const ranges = fold.bound.toSorted((a, b) => Number(isDenseIn(survey, a)) - Number(isDenseIn(survey, b)));
  draft.reorder(ranges.map(axisOf));
  const { threads, rest } = shareAmongThreads(draft, withLanes(survey, draft, ranges), count);
  draft.splitReduction(threads);
  blockSum(draft, fold, rest, 256);
}

/** Plans a kernel that has no contraction. */
export function planWorkgroupRows(survey: Survey, draft: Draft): void {
  const { root, folds } = survey;
  const rows = rowRanges(survey);
  const isWorthSharing = (fold: UOp): boolean =>
    lengthOf(fold) >= LEAST_SHARED_TURNS &&
    fold.ranges.every((range) => rows.includes(range)) &&
    (tripsOf(fold) < MANY_ROWS || fold.bound.some((range) => isDenseIn(survey, range)));
  const shared = folds.filter(isWorthSharing);
  for (const fold of folds) if (!shared.includes(fold)) planSerialFold(survey, draft, fold);

  if (shared.length === 0) {
    const { rest } = shareAmongThreads(draft, withLanes(survey, draft, rows), draft.maxThreads);
    for (const axis of rest) draft.bind(axis, "grid");
    return;
  }
  const wanted = 2 ** Math.ceil(Math.log2(Math.max(...shared.map(lengthOf)) / TURNS_FOR_EACH_THREAD));
  let count = Math.min(draft.maxThreads, Math.max(LEAST_THREADS, wanted));
  const bytes = shared.reduce((sum, fold) => sum + exchangedBytes(fold), 0);
  // The other half of the workgroup's memory is for the plain reductions.
  while (count > 1 && 2 * bytes * exchangeLength(count) > survey.target.maxLocalBytes) count = Math.floor(count / 2);
  for (const fold of shared) shareFold(survey, draft, fold, count);
  for (const range of rows) draft.bind(axisOf(range), "grid");
  const within = root.bound.filter((range) => !rows.includes(range));
  shareAmongThreads(draft, withLanes(survey, draft, within), count);
}
