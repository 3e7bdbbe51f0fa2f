// Plans a contraction for a target with workgroups. Each thread has a register tile, and the threads together copy a
// short stretch of both operands into workgroup memory, which all their tiles then read.
import type { Range } from "@weft/uop";
import { type Axis, axisOf, type Draft, turnsOf } from "../draft.js";
import type { Survey } from "../survey.js";
import { type Contraction, canStage, isDenseAlong, type Operand, splitRows, stepOf, type Tile } from "../tile.js";
import { shareAmongThreads } from "./threads.js";

// Threads along each side of a workgroup's tile, and turns of the fold for each copy.
const SIDE = 16;
const STRETCH = 16;
// One accumulator may take this many terms before their rounding errors show.
const MAX_TERMS = 8192;

/** Takes up to `most` turns from the innermost ranges of a fold. What a split leaves over is a loop of its own. */
function takeStretch(draft: Draft, depth: readonly Axis[], most: number): { outer: Axis[]; stretch: Axis[] } {
  const [outer, stretch]: Axis[][] = [[...depth], []];
  for (let axis = outer.at(-1); axis; axis = outer.at(-1)) {
    const room = Math.floor(most / turnsOf(stretch));
    if (axis.isConstant && axis.extent <= room) {
      stretch.unshift(axis);
      outer.pop();
      continue;
    }
    if (room > 1) {
      const [rest, inner] = draft.split(axis, room, "peel");
      outer[outer.length - 1] = rest;
      stretch.unshift(inner);
    }
    break;
  }
  return { outer, stretch };
}

/** Plans a contraction. */
export function planWorkgroupContraction(survey: Survey, draft: Draft, contraction: Contraction, tile: Tile): void {
  const { root, target } = survey;
  const { wide, tall, lane, lanes } = tile;
  const side = Math.min(SIDE, Math.floor(Math.sqrt(draft.maxThreads)));
  const [panels, columns] = draft.split(axisOf(lane), lanes);
  const { rowTiles, unrolledRows } = splitRows(draft, tile);
  const across = shareAmongThreads(draft, [...wide.own.filter((range) => range !== lane).map(axisOf), panels], side);
  const down = shareAmongThreads(draft, rowTiles, side);
  const batch = root.bound.filter((range) => !wide.own.includes(range) && !tall.own.includes(range)).map(axisOf);
  const grid = [...batch, ...down.rest, ...across.rest].map((axis) => draft.bind(axis, "grid"));
  draft.reorder([...grid, ...down.threads, ...across.threads, ...unrolledRows, columns]);
  const threads = turnsOf([...down.threads, ...across.threads]);

  const wideAxes = [...across.threads, columns];
  const tallAxes = [...down.threads, ...unrolledRows];
  const bytesPerTurn = ((turnsOf(wideAxes) + turnsOf(tallAxes)) * Math.max(32, wide.value.dtype.bits)) / 8;
  const depthRanges = contraction.fold.bound.toSorted((a, b) => stepOf(tall, b) - stepOf(tall, a));
  const innermost: Range = depthRanges[depthRanges.length - 1];
  const depth = depthRanges.map(axisOf);
  draft.reorder(depth);
  const { outer, stretch } = takeStretch(draft, depth, Math.min(STRETCH, target.maxLocalBytes / bytesPerTurn));

  function copy(name: string, operand: Operand, axes: readonly Axis[]): void {
    if (stretch.length === 0 || axes.length === 0 || !canStage(operand, [...operand.own, ...depthRanges])) return;
    const copies = draft.stage(name, [...stretch, ...axes]);
    // Neighbouring threads read neighbouring memory.
    const isDenseInDepth = isDenseAlong(operand, innermost);
    const order = isDenseInDepth ? [...copies.slice(stretch.length), ...copies.slice(0, stretch.length)] : copies;
    draft.reorder(order);
    const last = order[order.length - 1];
    if (lanes > 1 && last.extent % lanes === 0 && (isDenseInDepth || (operand === wide && isDenseAlong(wide, lane)))) {
      const [vectors, inVector] = draft.split(last, lanes);
      draft.bind(inVector, "lane");
      order[order.length - 1] = vectors;
    }
    shareAmongThreads(draft, order, threads);
  }
  copy("panel", wide, wideAxes);
  copy("strip", tall, tallAxes);

  for (const axis of unrolledRows) draft.bind(axis, "unrolled");
  draft.vectorize(columns, lanes);
  if (turnsOf(depth) > MAX_TERMS && stretch.length > 0) draft.splitReduction(outer);
}
