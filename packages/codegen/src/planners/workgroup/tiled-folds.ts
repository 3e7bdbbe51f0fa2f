// Plans folds for a workgroup that has a tile of several rows, with several threads for each. Every thread leaves its
// share of a fold in workgroup memory, and the threads that write a row's outputs combine its shares.
import type { Range, UOp } from "@weft/uop";
import { bodyOf } from "../../kernel.js";
import { axisOf, type Draft, turnsOf } from "../draft.js";
import { blockSum } from "../reduction.js";
import type { Survey } from "../survey.js";
import { APART, densestLast, heavyAccesses } from "./coalescing.js";
import {
  MANY_THREADS,
  NEIGHBOURS,
  powerOfTwoWithin,
  shareAmongThreads,
  sureTurnsOf,
  type Tiled,
  takeTile,
} from "./threads.js";

/** Folds whose threads are to lie in a tile. */
export interface TiledFolds {
  readonly folds: readonly UOp<"FOLD">[];
  /** The outputs that each have their own folds, densest last. */
  readonly rows: readonly Range[];
  /** Whether neighbouring threads share a row. If not, they have neighbouring rows. */
  readonly isAlong: boolean;
}

/** Whether a range can be part of a tile: a stage cannot copy one that decides how long another is. */
const isFree = ({ folds }: Survey, range: Range): boolean =>
  folds.every(({ bound }) => bound.every((other) => other === range || !other.dependsOn(range)));

/** Whether the folds' shares can pass through workgroup memory. */
export function canTile(survey: Survey, threads: number, { folds, rows }: TiledFolds): boolean {
  const terms = folds.flatMap(bodyOf);
  // The padding takes at most as much again.
  const bytes = terms.reduce((sum, { dtype }) => sum + 2 * threads * Math.max(4, dtype.bits / 8), 0);
  const last = rows.at(-1);
  const fits = bytes <= survey.target.maxLocalBytes && threads >= 2 * NEIGHBOURS;
  return (
    fits && !!last && isFree(survey, last) && folds.every(({ bound }) => bound.every((range) => isFree(survey, range)))
  );
}

/** Splits a fold into an outer one over at most `count` shares, and an inner one over the rest. */
function inShares(survey: Survey, draft: Draft, fold: UOp<"FOLD">, count: number): Tiled {
  const axes = densestLast(heavyAccesses(survey), fold.bound).map(axisOf);
  draft.reorder(axes);
  // Even a share of one term is a fold, so that it has a result to stage.
  const isShort = axes.every(({ isConstant }) => isConstant) && turnsOf(axes) <= count;
  const [once, first] = isShort ? draft.split(axes[0], axes[0].extent) : [];
  const shares = once && first ? { tile: axes.with(0, first), rest: [once] } : takeTile(draft, axes, count);
  draft.splitReduction(shares.tile);
  return shares;
}

/** Plans the folds and the loops over the outputs. */
export function planTiledFolds(survey: Survey, draft: Draft, { folds, rows, isAlong }: TiledFolds): void {
  const longest = Math.max(...folds.map(({ bound }) => turnsOf(bound.map(axisOf))));
  // Where rows are few, tiles are as narrow as a transaction, so that each row has more threads.
  const filling = powerOfTwoWithin((sureTurnsOf(rows) * draft.maxThreads) / MANY_THREADS);
  const width = Math.max(APART, Math.min(NEIGHBOURS, filling));
  const height = isAlong ? Math.floor(draft.maxThreads / Math.min(longest, NEIGHBOURS)) : width;
  const free = rows.filter((range) => isFree(survey, range));
  const { tile, rest } = takeTile(draft, free.map(axisOf), height);
  const count = Math.min(Math.floor(draft.maxThreads / turnsOf(tile)), isAlong ? NEIGHBOURS : Infinity);

  for (const [i, fold] of folds.entries()) {
    const shares = inShares(survey, draft, fold, count);
    const order = isAlong ? [...tile, ...shares.tile] : [...shares.tile, ...tile];
    // An odd distance between rows puts each in another bank.
    const padding = order.map((axis) => Number(isAlong && axis === tile.at(-1) && turnsOf(shares.tile) % 2 === 0));
    for (const copy of draft.stage(`shares${i}`, order, "result", undefined, padding)) draft.bind(copy, "thread");
    blockSum(draft, fold, shares.rest, 256);
  }
  const fixed = rows.filter((range) => !free.includes(range)).map(axisOf);
  const grid = [...fixed, ...rest].map((axis) => draft.bind(axis, "grid"));
  const within = survey.root.bound.filter((range) => !rows.includes(range)).map(axisOf);
  const outputs = shareAmongThreads(draft, within, count);
  for (const axis of tile) draft.bind(axis, "thread");
  const threads = isAlong ? [...tile, ...outputs.threads] : [...outputs.threads, ...tile];
  draft.reorder([...grid, ...outputs.rest, ...threads]);
}
