// Plans a product by packed integers that is one long integer sum, as an exact matrix product or convolution is. Each
// grid point decodes a block of the weight's panels that fits the cache, and then runs its rows of activations past them.
import type { Range } from "@weft/uop";
import { bodyOf } from "../kernel.js";
import type { DotProduct } from "./dots.js";
import { type Axis, axisOf, type Draft, evenBlock, turnsOf } from "./draft.js";
import { gridPoints } from "./grid.js";
import type { Survey } from "./survey.js";

const BLOCK_BYTES = 32 * 1024;
// A decoded panel pays for itself when this many tiles read it, and no longer shows in the time from the second number on.
const LEAST_REUSE = 3;
const AMPLE_REUSE = 64;

/** The heights of a register tile along each range of rows that waste least. It has at most `most` rows in all. */
function heightsFor(rows: readonly Axis[], most: number): number[] {
  const cost = (heights: readonly number[]): number => {
    const tiles = rows.reduce(
      (all, { extent, isConstant }, i) => all * (isConstant ? Math.ceil(extent / heights[i]) : extent / heights[i]),
      1,
    );
    // A tile loads the weight once, which costs about half as much as a row.
    return tiles * (heights.reduce((a, b) => a * b, 1) + 0.5);
  };
  let best = rows.map(() => 1);
  for (const [position, axis] of [...rows.entries()].reverse()) {
    for (let height = 2; height <= Math.min(most, axis.extent); height++) {
      const alone = rows.map((_, i) => (i === position ? height : 1));
      const above = rows[position - 1];
      const isSquare = axis.isConstant && above?.isConstant && 2 * height <= most;
      for (const heights of isSquare ? [alone, alone.with(position - 1, 2)] : [alone]) {
        if (cost(heights) < cost(best)) best = heights;
      }
    }
  }
  return best;
}

/** Plans an exact product by packed integers on a processor. */
export function planExactDots({ root, target }: Survey, draft: Draft, { words, weight, lane, rows }: DotProduct): void {
  const { lanes = 1, registers = 14 } = target.vectors ?? {};
  const vectors = Math.min(2, Math.floor(axisOf(lane).least / lanes));
  const [parts, columns] = draft.splitForLanes(axisOf(lane), vectors * lanes);
  const heights = heightsFor(rows.map(axisOf), registers >= 32 ? 8 : 4);
  const unrolledRows: Axis[] = [];
  const rowTiles = rows.map(axisOf).map((axis, i) => {
    if (heights[i] === 1) return axis;
    const [tiles, tile] = draft.split(axis, heights[i]);
    unrolledRows.push(tile);
    return tiles;
  });

  const activation = bodyOf(words)[0].src[1];
  const others = root.bound.filter((range) => range !== lane && !rows.includes(range));
  const isPanel = (range: Range): boolean => !activation.dependsOn(range) && axisOf(range).isConstant;
  const panels = others.findLast(isPanel);
  const batch = [...others.filter((range) => range !== panels).map(axisOf), parts];
  const depth = words.bound.map(axisOf);
  const panelBytes = 4 * turnsOf(depth) * columns.extent;
  const isStaged =
    weight.op !== "LOAD" &&
    turnsOf(rowTiles) >= LEAST_REUSE &&
    panelBytes <= target.maxLocalBytes &&
    words.bound.every((range) => weight.dependsOn(range));

  const points = gridPoints(words);
  // Rows can fill the grid only if there are enough of them for each copy of the weight.
  const rowPoints = Math.max(1, turnsOf(rowTiles) / AMPLE_REUSE);
  const wide = panels && axisOf(panels);
  const most = wide
    ? Math.min(
        BLOCK_BYTES / panelBytes,
        target.maxLocalBytes / panelBytes,
        (wide.extent * turnsOf(batch) * rowPoints) / points,
      )
    : 1;
  const blockSize = wide ? evenBlock(wide.extent, most) : 1;
  const [blocks, block] = wide && blockSize > 1 ? draft.split(wide, blockSize) : [wide];
  const inBlock = block ? [block] : [];
  const across = [...batch, ...(blocks ? [blocks] : [])].map((axis) => draft.bind(axis, "grid"));
  const { grid, inside } = draft.distribute(rowTiles, points / turnsOf(across), isStaged ? AMPLE_REUSE : 1);
  draft.reorder([...across, ...grid, ...inside, ...inBlock, ...unrolledRows, columns]);

  // Engines spill a tile's registers if an iteration has several words. So only a copy, or a tile of one row, unrolls the
  // fields that it decodes from one word.
  const last = depth[depth.length - 1];
  const longest = depth.reduce((a, b) => (b.extent >= a.extent ? b : a));
  const order = [...depth.filter((axis) => axis !== longest), longest];
  const hasFields = last.extent === 2;
  if (isStaged) {
    draft.reorder(order);
    const copies = draft.stage("panel", [...inBlock, ...order, columns], "factor");
    if (hasFields) draft.bind(copies[inBlock.length + order.indexOf(last)], "unrolled");
    draft.vectorize(copies[copies.length - 1], lanes);
  } else if (hasFields) draft.bind(last, "unrolled");
  for (const axis of unrolledRows) draft.bind(axis, "unrolled");
  draft.vectorize(columns, lanes);
}
