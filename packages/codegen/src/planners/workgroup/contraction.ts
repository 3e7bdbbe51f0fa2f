// Plans a contraction for a target with workgroups. Each thread has a register tile, and the threads together copy a
// short stretch of both operands into workgroup memory, which all their tiles then read.
import type { Range } from "@weft/uop";
import { isAccess } from "../../access.js";
import { type Axis, axisOf, type Draft, turnsOf } from "../draft.js";
import type { Survey } from "../survey.js";
import { type Contraction, findContraction, type Operand, stepOf } from "../tile.js";
import { APART, distanceOf, isInVectors } from "./coalescing.js";
import {
  MANY_THREADS,
  NEIGHBOURS,
  powerOfTwoWithin,
  rangeOf,
  shareAmongThreads,
  sureTurnsOf,
  type Tiled,
  takeTile,
} from "./threads.js";

// Threads along each side of a workgroup's tile, and the most turns of the fold for each copy.
const SIDE = 16;
const STRETCH = 32;
// With more of its memory than this, few workgroups fit a core.
const MOST_LOCAL_BYTES = 2 ** 14;
// One accumulator may take this many terms before their rounding errors show.
const MAX_TERMS = 8192;

/** With fewer products than this, a contraction takes no longer than its launch, however few threads it has. */
export const LEAST_PRODUCTS = 2 ** 18;

// The rows and columns of a thread's tile, largest first, each with the threads that it must leave.
const REGISTER_TILES = [
  [8, 4, 4 * MANY_THREADS],
  [4, 4, MANY_THREADS],
  [2, 4, MANY_THREADS],
  [1, 4, MANY_THREADS],
  [1, 2, MANY_THREADS],
];

/** How one operand's outputs are dealt out. */
interface Side {
  readonly operand: Operand;
  readonly grid: readonly Axis[];
  readonly threads: readonly Axis[];
  /** What one thread has: some single outputs or vectors, and the lanes of a vector. */
  readonly unrolled: readonly Axis[];
  readonly lanes: readonly Axis[];
}

const turnsOfOwn = ({ own }: Operand): number => turnsOf(own.map(axisOf));
const axesOf = ({ threads, unrolled, lanes }: Side): Axis[] => [...threads, ...unrolled, ...lanes];

/** The kernel's contraction, if its factors make a tile that is worth a workgroup. */
export function findTiledContraction(survey: Survey): Contraction | undefined {
  const contraction = findContraction(survey);
  const [a, b] = contraction?.operands.map(turnsOfOwn) ?? [0, 0];
  return a * b >= NEIGHBOURS ? contraction : undefined;
}

/**
 * Deals out an operand's outputs. A thread's are neighbours if memory has them as vectors. Otherwise they are interleaved
 * with those of the other threads, so that each of its accesses is beside theirs.
 */
function takeSide({ nodes, target }: Survey, draft: Draft, operand: Operand, count: number, each: number): Side {
  const width = target.vectors?.lanes ?? 1;
  const isDense = (range: Range): boolean => stepOf(operand, range) === 1;
  const ranges = operand.own.toSorted((a, b) => Number(isDense(a)) - Number(isDense(b)));
  const last = ranges[ranges.length - 1];
  const areNeighbours =
    each % width === 0 &&
    axisOf(last).divisor % each === 0 &&
    nodes
      .filter((node) => isAccess(node) && node.dependsOn(last))
      .every((access) => distanceOf(access, last) >= APART || isInVectors(access, last, width));

  const takeThreads = (axes: readonly Axis[]): Tiled => takeTile(draft, axes, count);
  const takeOwn = (axes: readonly Axis[]): Tiled => {
    if (each > 1 || axes.length === 0) return takeTile(draft, axes, each);
    // A tile of one is a split too, so that a search can make it longer.
    const [outer, inner] = draft.split(axes[axes.length - 1], 1);
    return { tile: [inner], rest: axes.with(-1, outer) };
  };
  const first = (areNeighbours ? takeOwn : takeThreads)(ranges.map(axisOf));
  const second = (areNeighbours ? takeThreads : takeOwn)(first.rest);
  const [threads, own] = areNeighbours ? [second.tile, first.tile] : [first.tile, second.tile];
  const side = { operand, grid: second.rest, threads };
  const inner = own.at(-1);
  if (!inner || width === 1 || inner.extent % width !== 0) return { ...side, unrolled: own, lanes: [] };
  if (inner.extent === width) return { ...side, unrolled: own.slice(0, -1), lanes: [inner] };
  const [vectors, lanes] = draft.split(inner, width);
  return { ...side, unrolled: own.with(-1, vectors), lanes: [lanes] };
}

/** Takes up to `most` turns from the innermost ranges of a fold, and says whether the last stretch is masked. */
function takeStretch(
  draft: Draft,
  depth: readonly Axis[],
  most: number,
): { outer: Axis[]; stretch: Axis[]; isMasked: boolean } {
  const [outer, stretch]: Axis[][] = [[...depth], []];
  for (let axis = outer.at(-1); axis; axis = outer.at(-1)) {
    const room = Math.floor(most / turnsOf(stretch));
    if (axis.isConstant && axis.extent <= room) {
      stretch.unshift(axis);
      outer.pop();
      continue;
    }
    const factor = powerOfTwoWithin(room);
    if (factor === 1) break;
    const [rest, inner] = draft.split(axis, factor, "mask");
    return { outer: outer.with(-1, rest), stretch: [inner, ...stretch], isMasked: axis.divisor % factor !== 0 };
  }
  return { outer, stretch, isMasked: false };
}

/** Has the workgroup copy a stretch of an operand, with neighbouring threads reading neighbouring memory. */
function copy(
  draft: Draft,
  name: string,
  side: Side,
  stretch: readonly Axis[],
  { ranges, threads, of }: Copying,
): void {
  const { operand, lanes } = side;
  // Without lanes, the threads of a side are last, so that they read neighbouring banks.
  const own = lanes.length > 0 ? axesOf(side) : [...side.unrolled, ...side.threads];
  const layout = [...stretch, ...own];
  const stepAlong = (axis: Axis): number => {
    const whole = rangeOf(axis, ranges);
    return whole ? stepOf(operand, whole) : 0;
  };
  const order = layout.filter((axis) => !lanes.includes(axis)).sort((a, b) => stepAlong(b) - stepAlong(a));
  // Where neighbours copy along the fold, its turns must start in different banks: an odd number of vectors apart or,
  // for single elements, as far apart as the rows that a subgroup copies at once.
  const unit = lanes.length > 0 ? turnsOf(lanes) : Math.min(4, powerOfTwoWithin(NEIGHBOURS / turnsOf(stretch)));
  const isAlongFold = stretch.includes(order[order.length - 1]);
  const gap = isAlongFold ? (unit + (2 * unit - 1) * turnsOf(own)) % (2 * unit) : 0;
  const padding = layout.map((axis) => (axis === stretch.at(-1) ? gap : 0));

  const copies = draft.stage(name, layout, of, undefined, padding);
  const [shared, inLanes] = [order, lanes].map((axes) => axes.map((axis) => copies[layout.indexOf(axis)]));
  draft.reorder([...shared, ...inLanes]);
  for (const axis of inLanes) draft.bind(axis, "lane");
  shareAmongThreads(draft, shared, threads);
}

/** What the copies of both operands share. */
interface Copying {
  /** The kernel's ranges, of which the axes are parts. */
  readonly ranges: readonly Range[];
  readonly threads: number;
  readonly of: "factor" | undefined;
}

/** The rows and columns of the largest register tile that leaves enough threads. */
function registerTile({ root }: Survey, { fold }: Contraction, tall: Operand, wide: Operand): number[] {
  const outputs = sureTurnsOf(root.bound);
  if (outputs * turnsOf(fold.bound.map(axisOf)) < LEAST_PRODUCTS) return [4, 4];
  const fitting = REGISTER_TILES.find(
    ([rows, columns, least]) =>
      outputs >= least * Math.min(rows, turnsOfOwn(tall)) * Math.min(columns, turnsOfOwn(wide)),
  );
  return fitting ?? [1, 1];
}

/** Plans a contraction. */
export function planWorkgroupContraction(survey: Survey, draft: Draft, contraction: Contraction): void {
  const { root, target } = survey;
  const { fold, operands } = contraction;
  // The columns are the range that comes last in the output, so that neighbouring threads write neighbouring elements.
  const placeOf = ({ own }: Operand): number => root.bound.findLastIndex((range) => own.includes(range));
  const [tall, wide] = operands.toSorted((a, b) => placeOf(a) - placeOf(b));
  const [rows, columns] = registerTile(survey, contraction, tall, wide);
  const count = Math.min(SIDE, Math.floor(Math.sqrt(draft.maxThreads)));
  const across = takeSide(survey, draft, wide, count, columns);
  const down = takeSide(survey, draft, tall, count, rows);
  const batch = root.bound.filter((range) => !wide.own.includes(range) && !tall.own.includes(range)).map(axisOf);
  const grid = [...batch, ...down.grid, ...across.grid].map((axis) => draft.bind(axis, "grid"));
  const threads = [...down.threads, ...across.threads].map((axis) => draft.bind(axis, "thread"));
  const unrolled = [...down.unrolled, ...down.lanes, ...across.unrolled];
  draft.reorder([...grid, ...threads, ...unrolled, ...across.lanes]);

  // What will be packed can be read in any order.
  const fixed = operands.filter(({ loads }) => !survey.packed.includes(loads[0]));
  const nearest = (range: Range): number => Math.min(...fixed.map((each) => stepOf(each, range) || Infinity), 2 ** 31);
  const depth = fold.bound.toSorted((a, b) => nearest(b) - nearest(a)).map(axisOf);
  draft.reorder(depth);
  // Each side may be padded by a vector.
  const elements = turnsOf(axesOf(across)) + turnsOf(axesOf(down)) + 2 * (target.vectors?.lanes ?? 4);
  const room = Math.min(MOST_LOCAL_BYTES, target.maxLocalBytes) / (elements * Math.max(4, wide.value.dtype.bits / 8));
  const { outer, stretch, isMasked } = takeStretch(draft, depth, Math.min(STRETCH, room));

  // Whatever is more than a load is worked out as it is copied, and not by each thread that reads it.
  const isLoad = (operand: Operand): boolean => operand.value.op === "LOAD" && operand.loads.length === 1;
  const isPlain = !isMasked && operands.every(isLoad);
  const ranges = [...root.bound, ...fold.bound];
  const copying: Copying = { ranges, threads: turnsOf(threads), of: isPlain ? undefined : "factor" };
  for (const [name, side] of Object.entries({ panel: across, strip: down })) {
    const { value, own } = side.operand;
    const isWhole = [...own, ...fold.bound].every((range) => value.dependsOn(range));
    if (isWhole && stretch.length > 0 && axesOf(side).length > 0) copy(draft, name, side, stretch, copying);
  }

  for (const axis of unrolled) draft.bind(axis, "unrolled");
  for (const axis of across.lanes) draft.bind(axis, "lane");
  if (turnsOf(depth) > MAX_TERMS && stretch.length > 0) draft.splitReduction(outer);
}
