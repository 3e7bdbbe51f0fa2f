// Plans a matmul or a convolution around its register tile. Each grid point packs a block of the wide operand that
// fits the cache, and then runs every tile that uses it.
import type { Range } from "@weft/uop";
import { extentBounds } from "../kernel.js";
import { axisOf, type Draft, evenBlock, tripsOf, turnsOf } from "./draft.js";
import { gridPoints, LEAST_POINTS } from "./grid.js";
import { blockSum } from "./reduction.js";
import type { Survey } from "./survey.js";
import { type Contraction, canStage, FAR, isDenseAlong, type Operand, splitRows, stepOf, type Tile } from "./tile.js";

const BLOCK_BYTES = 128 * 1024;
// A copy pays for itself when it is read this often.
const LEAST_REUSE = 4;
// Each grid point packs its block again, which shows in the time if fewer tiles than this read it.
const LEAST_TILES = 16;
// Past the least grid, it aims at this many, and gets up to twice as many.
const AMPLE_TILES = 24;

/** The fold's ranges in the order of the tall operand's memory, but with a long one innermost. */
function depthOrder({ fold }: Contraction, { tall }: Tile): Range[] {
  const order = fold.bound.toSorted((a, b) => stepOf(tall, b) - stepOf(tall, a));
  const longest = Math.max(...order.map((range) => axisOf(range).extent));
  const innermost = order.findLastIndex((range) => axisOf(range).extent >= Math.min(8, longest));
  return [...order.toSpliced(innermost, 1), order[innermost]];
}

/** Plans a contraction. */
export function planContraction(
  { root, target, packed }: Survey,
  draft: Draft,
  contraction: Contraction,
  tile: Tile,
): void {
  const { wide, tall, lane, lanes, vectors, rows } = tile;
  const depthRanges = depthOrder(contraction, tile);
  const depth = depthRanges.map(axisOf);
  const innermost = depthRanges[depthRanges.length - 1];
  draft.reorder(depth);

  const [panels, columns] = draft.splitForLanes(axisOf(lane), vectors * lanes);
  const { rowTiles, unrolledRows } = splitRows(draft, tile);
  const batch = root.bound.filter((range) => range !== lane && !tall.own.includes(range)).map(axisOf);

  // A local is as long as the fold can be, which for a variable size may be far more than is typical.
  const longest = depthRanges.reduce((turns, range) => turns * extentBounds(range).max, 1);
  const bytesFor = (elements: number): number => (longest * elements * wide.value.dtype.bits) / 8;
  const isMasked = axisOf(lane).least < columns.extent;
  // The blocks of a nest are in the cache, however far apart their rows are.
  const isFar = (operand: Operand): boolean => !draft.isNested && stepOf(operand, innermost) >= FAR;
  const gainsFromPacking = isMasked || !isDenseAlong(wide, lane) || (turnsOf(rowTiles) >= LEAST_REUSE && isFar(wide));
  const isPacked = wide.loads.some((each) => packed.includes(each));
  const isDecoded = wide.decoding > 0;
  // A factor is decoded once, in the copy, or else in registers by each tile.
  const gainsFromDecoding = isDecoded && turnsOf(rowTiles) >= LEAST_REUSE;
  const panelRanges = [lane, ...depthRanges];
  const packsWide =
    (gainsFromDecoding || (gainsFromPacking && !isPacked)) &&
    (isDecoded ? panelRanges.every((range) => wide.value.dependsOn(range)) : canStage(wide, panelRanges)) &&
    bytesFor(columns.extent) <= target.maxLocalBytes;

  const panelBytes = (turnsOf(depth) * columns.extent * wide.value.dtype.bits) / 8;
  const fitting = Math.min(BLOCK_BYTES / panelBytes, target.maxLocalBytes / bytesFor(2 * columns.extent));
  const walksFar = isFar(tall) && unrolledRows.length > 0;
  // Narrow blocks fill the grid with no copy repeated, and stay in the first cache. Only a copy that few tiles read
  // takes long enough to want wide ones, whose source lies in long runs.
  const points = gridPoints(contraction.fold);
  const isMostlyCopy = packsWide && turnsOf(rowTiles) < LEAST_TILES;
  const narrowed = (turnsOf(batch) * panels.extent) / (isMostlyCopy ? LEAST_POINTS : points);
  // An operand that is read across its rows wants many panels for each copy, even at the price of packing twice.
  const wanted = Math.max(narrowed, walksFar ? 2 * LEAST_REUSE : isMostlyCopy ? 2 : 1);
  const blockSize = evenBlock(panels.extent, Math.min(fitting, wanted));
  const [blocks, block] =
    blockSize > 1 ? draft.split(panels, blockSize, panels.isConstant ? undefined : "trim") : [panels];
  const inBlock = block ? [block] : [];

  for (const axis of [...batch, blocks]) draft.bind(axis, "grid");
  const across = turnsOf([...batch, blocks]);
  const mostShares = packsWide ? turnsOf(rowTiles) / AMPLE_TILES : Infinity;
  const shares = Math.max(LEAST_POINTS / across, Math.min(points / across, mostShares));
  const { grid, inside } = draft.distribute(rowTiles, shares, packsWide ? LEAST_TILES : 1);
  // Consecutive points share their part of the larger factor, which is then read from memory once.
  const outer = tripsOf(tall.value) > tripsOf(wide.value) ? [...grid, blocks] : [blocks, ...grid];
  draft.reorder([...batch, ...outer, ...inside, ...inBlock, ...unrolledRows, columns]);

  if (packsWide) {
    const copies = draft.stage("panel", [...inBlock, ...depth, columns], isDecoded ? "factor" : undefined);
    const [copiedBlock, copiedDepth] = [copies.slice(0, inBlock.length), copies.slice(inBlock.length, -1)];
    // The copy reads its source in the order in which that lies in memory.
    if (isDenseAlong(wide, lane)) draft.reorder([...copiedDepth, ...copiedBlock]);
    draft.vectorize(copies[copies.length - 1], lanes);
  }
  const tiledRanges = tall.own.filter((range) => (rows.get(range) ?? 1) > 1);
  if (walksFar && blockSize >= LEAST_REUSE && canStage(tall, [...tiledRanges, ...depthRanges])) {
    for (const copy of draft.stage("strip", [...depth, ...unrolledRows]).slice(depth.length)) {
      draft.bind(copy, copy.extent === lanes && unrolledRows.length === 1 ? "lane" : "unrolled");
    }
  }
  for (const axis of unrolledRows) draft.bind(axis, "unrolled");
  draft.vectorize(columns, lanes);
  blockSum(draft, contraction.fold, depth, 4096);
}
