// Plans a kernel whose folds are not a contraction. The lanes run either along each fold, for rows that are dense in
// memory, or across the outputs, with a fold to each lane.
import type { Range, UOp } from "@weft/uop";
import { bodyOf, substituteRanges } from "../kernel.js";
import { applyTransform } from "../transforms/transform.js";
import { type Axis, axisOf, type Draft, mayBeShort, mostTurnsOf, tripsOf, turnsOf } from "./draft.js";
import { bestLane, planPointwise, rowRanges, vectorsInFlight } from "./pointwise.js";
import { bodySize, combiningSteps, extraSteps, SHORT_BODY, type Survey, surveyOf } from "./survey.js";

// A fold of this many turns, as over a pooling window, becomes straight code.
const MAX_UNROLLED_TURNS = 9;
// Enough vectors in each turn to hide the latency of combining them, if the body is short.
const VECTORS = 4;
// How many accumulators fit in registers, beside what a turn needs.
const ACCUMULATORS = 8;
// What it costs to bring a fold's lanes together, in instructions.
const HORIZONTAL_COST = 12;

/** Keeps any one accumulator of a float sum from taking many more than `limit` terms, whose rounding errors add up. */
export function blockSum(draft: Draft, fold: UOp<"FOLD">, serial: readonly Axis[], limit: number): void {
  const isFloatSum = combiningSteps(fold).some(({ op, dtype }) => op === "ADD" && dtype.kind === "float");
  const isLong = mostTurnsOf(serial) > 2 * limit;
  if (!isFloatSum || !isLong) return;
  const block = Math.max(limit, Math.ceil(Math.sqrt(turnsOf(serial))));
  const position = Math.max(
    0,
    serial.findLastIndex((_, i) => turnsOf(serial.slice(i)) > block),
  );
  const factor = Math.floor(block / turnsOf(serial.slice(position + 1)));
  const axis = serial[position];
  const outer = factor > 1 && factor <= axis.most ? draft.split(axis, factor, "peel")[0] : axis;
  draft.splitReduction([...serial.slice(0, position), outer]);
}

const vectorsFor = (survey: Survey, range: Range, lanes: number): number =>
  bodySize(survey, range) > SHORT_BODY
    ? vectorsInFlight(survey, range)
    : Math.min(VECTORS, Math.floor(axisOf(range).extent / lanes));

/** Plans a fold that one thread does alone, one value at a time. */
export function planSerialFold(survey: Survey, draft: Draft, fold: UOp<"FOLD">): void {
  const axes = fold.bound.map(axisOf);
  const size = Math.max(...fold.bound.map((range) => bodySize(survey, range)));
  if (axes.every(({ isConstant }) => isConstant) && turnsOf(axes) <= MAX_UNROLLED_TURNS && size <= SHORT_BODY) {
    for (const axis of axes) draft.bind(axis, "unrolled");
  } else blockSum(draft, fold, axes, 256);
}

/** Puts a fold's axis in lanes, where any of its tails may turn out to be needed. Gives the axis that counts tiles. */
function alongVariableAxis(draft: Draft, axis: Axis, lanes: number, vectors: number, isCostly: boolean): Axis {
  // One masked vector is quicker than a few scalars only if each takes many steps.
  if (isCostly && axis.divisor % lanes !== 0) return draft.peelIntoLanes(axis, lanes, vectors);
  const [whole, lane] = draft.split(axis, lanes, "peel");
  draft.bind(lane, "lane");
  if (vectors < 2) return whole;
  // With the lanes outermost, the tiles and the vectors that are left over meet before the lanes do, and those only once.
  draft.splitReduction([lane]);
  const [tiles, tile] = draft.split(whole, vectors, "peel");
  draft.bind(tile, "unrolled");
  return tiles;
}

/** Puts the lanes along one of a fold's ranges, so many vectors at a time. */
export function planAlong(survey: Survey, draft: Draft, fold: UOp<"FOLD">, lane: Range, vectors: number): void {
  const lanes = survey.target.vectors?.lanes ?? 1;
  const others = fold.bound.filter((range) => range !== lane).map(axisOf);
  draft.reorder([...others, axisOf(lane)]);
  if (!axisOf(lane).isConstant) {
    const isCostly = bodySize(survey, lane) > SHORT_BODY;
    blockSum(draft, fold, [...others, alongVariableAxis(draft, axisOf(lane), lanes, vectors, isCostly)], 256);
    return;
  }
  const [outer, inner, rest] = draft.split(axisOf(lane), lanes * vectors, "peel");
  draft.vectorize(inner, lanes);
  if (rest && rest.extent >= lanes) draft.bind(draft.split(rest, lanes, "peel")[1], "lane");
  blockSum(draft, fold, [...others, outer], 256);
}

/** Keeps a costly term that the outputs' loop would compute again, as a softmax's exponentials. Gives the kernel then. */
function keepTerm(survey: Survey, draft: Draft, lanes: number): UOp | undefined {
  const { root, target, nodes, folds } = survey;
  for (const fold of folds) {
    const [[own, ...others], [term]] = [fold.bound, bodyOf(fold)];
    const axis = axisOf(own);
    const isAgain = (range: Range): boolean =>
      range.src[0] === own.src[0] && nodes.includes(substituteRanges([term], new Map([[axis.name, range]]))[0]);
    const fits =
      others.length === 0 && axis.extent >= lanes && (axis.most * term.dtype.bits) / 8 <= target.maxLocalBytes;
    const again = fits && bodySize(survey, own) > SHORT_BODY && root.bound.find(isAgain);
    if (!again) continue;
    const [copy] = draft.stage("terms", [axis, axisOf(again)], "term");
    const staged = draft.transforms.reduce(applyTransform, root);
    // The copy is a loop of its own with nothing else to do, so a long row takes twice the usual.
    const vectors = vectorsInFlight(survey, own) * (axis.least >= 128 * lanes ? 2 : 1);
    if (mayBeShort(copy, lanes * vectors)) draft.fitIntoLanes(copy, lanes, vectors);
    else draft.vectorize(draft.split(copy, lanes * vectors)[1], lanes);
    return staged;
  }
  return undefined;
}

/** Plans a kernel with folds. */
export function planReduction(survey: Survey, draft: Draft, isStaged = false): void {
  const { root, target, folds } = survey;
  const lanes = target.vectors?.lanes ?? 1;
  const isFolded = (range: Range): boolean => folds.some((fold) => fold.dependsOn(range));
  const across = bestLane(survey, root.bound.filter(isFolded));

  const after = bestLane(
    survey,
    root.bound.filter((range) => !isFolded(range)),
  );
  const along = folds.map((fold) => {
    // A fold that holds another leaves the lanes to it.
    const holdsAnother = folds.some((inner) => fold.bound.some((range) => inner.dependsOn(range)));
    const { range, gain } = bestLane(survey, holdsAnother ? [] : fold.bound);
    const net = gain - (HORIZONTAL_COST + (lanes - 1) * extraSteps(fold)) * tripsOf(fold);
    return net > 0 ? { range, gain: net } : { range: undefined, gain: 0 };
  });

  const isAcross = !isStaged && across.gain > along.reduce((sum, { gain }) => sum + gain, after.gain);
  const staged = !isStaged && !isAcross && keepTerm(survey, draft, lanes);
  if (staged) {
    planReduction(surveyOf(staged, target), draft, true);
    return;
  }
  // Outputs that are folded side by side each keep their accumulators in registers.
  const mostCopies = Math.max(1, Math.floor(ACCUMULATORS / Math.max(...folds.map((fold) => bodyOf(fold).length))));
  // Long rows that each give one result, as in a matrix times a vector, are folded several at a time.
  const [{ range: first }] = along;
  const isLongRow = first && axisOf(first).extent >= 256 && bodySize(survey, first) <= SHORT_BODY;
  const rows =
    isLongRow && !isAcross && folds.length === 1 && mostCopies >= VECTORS && root.bound.every(isFolded)
      ? rowRanges(survey).findLast((range) => axisOf(range).extent >= 16 && !first.dependsOn(range))
      : undefined;
  folds.forEach((fold, i) => {
    const { range } = along[i];
    if (range && !isAcross) planAlong(survey, draft, fold, range, rows ? 1 : vectorsFor(survey, range, lanes));
    else planSerialFold(survey, draft, fold);
  });
  if (!isAcross || !across.range) {
    planPointwise(survey, draft, after.range, after.range && vectorsFor(survey, after.range, lanes), rows);
    return;
  }

  // Several vectors give a long fold independent accumulators, and make it use whole cache lines.
  const isLong = folds.some(({ bound }) => turnsOf(bound.map(axisOf)) > MAX_UNROLLED_TURNS);
  // A step of a nest runs so often that even a long body is worth repeating.
  const wanted = draft.isNested ? VECTORS : vectorsFor(survey, across.range, lanes);
  const most = isLong ? Math.min(mostCopies, wanted) : 1;
  const needed = Math.ceil(axisOf(across.range).extent / lanes);
  planPointwise(survey, draft, across.range, Math.min(most, Math.ceil(needed / Math.ceil(needed / most))));
}
