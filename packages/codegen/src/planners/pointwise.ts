// Plans the loops over a kernel's outputs: one axis in lanes, the outer ones on the grid. It is the whole plan for a
// kernel with no fold, and the outside of one with folds.

import type { Range, UOp } from "@weft/uop";
import { isAccess, strideOf } from "../access.js";
import { hasVectorForm, isWideningLoad } from "../expand/spread.js";
import { bodyOf } from "../kernel.js";
import { splitNames } from "../transforms/split.js";
import { type Axis, axisOf, type Draft, mayBeShort, tripsOf, turnsOf } from "./draft.js";
import { bodySize, extraSteps, SHORT_BODY, type Survey } from "./survey.js";

const GRID_POINTS = 256;
// In instructions: enough that finding a grid point's coordinates costs little beside it.
const LEAST_WORK = 1024;
const CACHE_LINE = 16;
// In turns: from here on a kernel's speed matters more than its size.
const LARGE = 2 ** 16;
// Each row that is read at once is one more stream for the processor to fetch ahead.
const ROWS = 4;
// In each turn of a loop that only copies.
const COPY_VECTORS = 4;
// The side of the blocks of a large transpose: long runs of memory on both sides, on few enough pages.
const BLOCK = 128;
// Fewer squares than this do not repay compiling one.
const LEAST_SQUARES = 1024;

/** How many vectors a turn should take of a long chain of arithmetic, so that its steps need not wait for each other. */
export function vectorsInFlight(survey: Survey, range: Range): number {
  const size = bodySize(survey, range);
  // Where the last tile shifts, finding each tile's start is much of a short body.
  if (size <= SHORT_BODY && mayBeShort(axisOf(range), CACHE_LINE)) return 2;
  const isWorthCompiling = survey.nodes.some((node) => tripsOf(node) >= LARGE) && axisOf(range).extent >= 64;
  return size > SHORT_BODY && isWorthCompiling ? Math.max(1, Math.min(3, Math.floor(96 / size))) : 1;
}

/** About how many instructions putting a range in lanes saves, which may be negative. */
export function laneGain({ nodes, folds, target: { vectors } }: Survey, range: Range): number {
  const { extent } = axisOf(range);
  if (!vectors || range.arg.kind !== "serial" || extent < vectors.lanes) return 0;
  // Each lane would need a stage of its own.
  if (nodes.some((node) => node.op === "STAGE" && node.dependsOn(range))) return 0;
  const share = Math.ceil(extent / vectors.lanes) / extent;
  let gain = 0;
  for (const node of nodes) {
    if (!node.dependsOn(range) || node.dtype.kind === "index") continue;
    if (isAccess(node)) {
      const stride = Math.abs(strideOf(node.src[1], range));
      const isWidened = node.op === "LOAD" && node.src.length === 2 && vectors.widens?.includes(node.dtype);
      const isDense =
        strideOf(node.src[1], range) === 1 && (isWidened || vectors.dtypes.includes(node.src[0].dtype.element));
      // Of the two sides of a transpose it is better to gather the loads than to scatter the stores.
      const apart = node.op === "STORE" ? -1.25 : -1;
      gain += tripsOf(node) * (isDense ? 2 - 2 * share : stride < CACHE_LINE ? -0.25 : apart);
    } else if (hasVectorForm(vectors, node) || isWideningLoad(vectors, node) || node.op === "RESULT")
      gain += tripsOf(node) * (1 - share);
  }
  for (const fold of folds) {
    const isInLanes = fold.dependsOn(range) || fold.bound.includes(range);
    if (!isInLanes || !bodyOf(fold).every(({ dtype }) => vectors.dtypes.includes(dtype))) continue;
    gain += tripsOf(fold) * turnsOf(fold.bound.map(axisOf)) * extraSteps(fold) * (1 - share);
  }
  return gain;
}

/** The range that gains most from lanes, if any does. */
export function bestLane(survey: Survey, ranges: readonly Range[]): { range?: Range; gain: number } {
  const gains = ranges.map((range) => ({ range, gain: laneGain(survey, range) }));
  return gains.reduce((best: { range?: Range; gain: number }, next) => (next.gain > best.gain ? next : best), {
    gain: 0,
  });
}

/** An access that takes long strides along the lanes, as in a transpose, and a range along which it is dense. */
function crossingOf({ nodes }: Survey, ranges: readonly Range[], lane: Range): [UOp, Range] | undefined {
  const far = nodes.filter((node) => isAccess(node) && Math.abs(strideOf(node.src[1], lane)) >= CACHE_LINE);
  const isLong = (range: Range): boolean => axisOf(range).extent >= CACHE_LINE;
  for (const range of isLong(lane) ? ranges.filter(isLong) : []) {
    const access = far.find(({ src }) => strideOf(src[1], range) === 1);
    if (access) return [access, range];
  }
  return undefined;
}

/** Whether a transpose should go a square of vectors at a time, which `transposeInRegisters` then turns. */
function suitsSquares(survey: Survey, far: UOp, lane: Range, crossing: Range): boolean {
  const lanes = survey.target.vectors?.lanes ?? 1;
  const isLong = [lane, crossing].every((range) => axisOf(range).least >= CACHE_LINE);
  const isPlainLoad = far.op === "LOAD" && far.src.length === 2;
  return isLong && isPlainLoad && tripsOf(far) >= LEAST_SQUARES * lanes ** 2 && bodySize(survey, lane) <= SHORT_BODY;
}

/** The output ranges that can be shared out. Each share would repeat a fold or a stage that does not depend on one. */
export function rowRanges({ root, nodes }: Survey): Range[] {
  const outermost = nodes
    .filter(({ op }) => op === "FOLD" || op === "STAGE")
    .filter(({ ranges }) => ranges.every((range) => root.bound.includes(range)));
  return root.bound.filter((range) => range.arg.kind === "serial" && outermost.every((each) => each.dependsOn(range)));
}

/** Puts in lanes the loops of a stage that the kernel came with, such as one that pads a plane. */
export function planStages({ nodes, target }: Survey, draft: Draft): void {
  const lanes = target.vectors?.lanes ?? 1;
  for (const { bound } of nodes.flatMap((node) => (node.op === "STAGE" ? node.src : []))) {
    const last = bound.at(-1);
    if (!last || axisOf(last).most < lanes) continue;
    const axis = axisOf(last);
    // As many vectors as leave the least overlap in the last tile.
    const needed = Math.ceil(axis.extent / lanes);
    const most = Math.min(COPY_VECTORS, Math.floor(axis.extent / lanes));
    const vectors = Math.ceil(needed / Math.ceil(needed / most));
    if (mayBeShort(axis, vectors * lanes)) draft.fitIntoLanes(axis, lanes, Math.min(2, vectors));
    else draft.vectorize(draft.split(axis, vectors * lanes)[1], lanes);
  }
}

/** Plans the outermost loop, with `vectors` vectors of the range `lane` in each turn, or else several turns of `rows`. */
export function planPointwise(survey: Survey, draft: Draft, lane: Range | undefined, vectors = 1, rows?: Range): void {
  const { root, target, nodes, folds } = survey;
  const lanes = target.vectors?.lanes ?? 1;
  let shared = rowRanges(survey);
  const isShared = (range: Range): boolean => shared.includes(range);
  const [far, crossing] = (lane && folds.length === 0 && crossingOf(survey, shared, lane)) || [];
  const inSquares = lane && crossing && far && suitsSquares(survey, far, lane, crossing);
  const work = nodes.reduce((sum, node) => sum + tripsOf(node), 0) / (lane ? lanes : 1);

  const outer = new Map(root.bound.map((range) => [range, axisOf(range)]));
  const tile: Axis[] = [];
  const blockOf = (range: Range): number => {
    const { least } = axisOf(range);
    // A block is whole vectors, and no longer than its axis.
    const blocks = Math.max(least % lanes === 0 ? 1 : 2, Math.ceil(least / BLOCK));
    return inSquares ? lanes * Math.ceil(least / blocks / lanes) : CACHE_LINE;
  };
  const across = crossing ?? rows;
  if (across) {
    const [rest, inner] = draft.split(axisOf(across), rows ? ROWS : blockOf(across));
    outer.set(across, rest);
    tile.push(rows ? draft.bind(inner, "unrolled") : inner);
  }
  const width = lane && crossing ? blockOf(lane) : lanes * vectors;
  // The part of an axis that may be shorter than a tile which one grid point has. It is peeled once it is in its place.
  let run: Axis | undefined;
  if (lane && mayBeShort(axisOf(lane), width)) {
    run = axisOf(lane);
    if (isShared(lane)) {
      const tiles = crossing ? 1 : Math.ceil((LEAST_WORK * turnsOf(shared.map(axisOf))) / work / width);
      const [runs, inner] = draft.split(run, tiles * width, "trim");
      outer.set(lane, runs);
      run = inner;
    }
    if (crossing) tile.push(run);
  } else if (lane) {
    // A row that may be shorter than a vector is best peeled, if other rows can fill the grid in its place.
    const isPeeled = axisOf(lane).least < width && lane === root.bound.at(-1) && (!isShared(lane) || shared.length > 1);
    const [rest, inner] = isPeeled
      ? draft.split(axisOf(lane), width, "peel")
      : draft.splitForLanes(axisOf(lane), width);
    if (isPeeled) shared = shared.filter((range) => range !== lane);
    outer.set(lane, rest);
    // A few short axes inside the lanes are unrolled, which keeps their memory together.
    const after = root.bound.slice(root.bound.indexOf(lane) + 1);
    const isShort =
      after.every((range) => isShared(range) && axisOf(range).isConstant) && turnsOf(after.map(axisOf)) <= 4;
    for (const range of isShort ? after : []) {
      tile.push(draft.bind(axisOf(range), "unrolled"));
      outer.delete(range);
    }
    if (inSquares) {
      const [strips, side] = draft.split(tile[0], lanes);
      const [squares, vector] = draft.split(inner, lanes);
      tile.splice(0, 1, strips, squares, draft.bind(side, "unrolled"));
      tile.push(draft.bind(vector, "lane"));
    } else tile.push(...draft.vectorize(inner, lanes));
  }

  const candidates = shared.flatMap((range) => outer.get(range) ?? []);
  const { grid, inside } = draft.distribute(candidates, GRID_POINTS, (LEAST_WORK * turnsOf(candidates)) / work);
  const placed = [...outer].flatMap(([range, axis]) => {
    if (!isShared(range)) return [axis];
    const own = inside.filter(({ name }) => name === axis.name || name === splitNames(axis.name)[1]);
    return range === lane && run && !crossing ? [...own, run] : own;
  });
  draft.reorder([...grid, ...placed, ...tile]);
  if (run) draft.fitIntoLanes(run, lanes, width / lanes);
}
