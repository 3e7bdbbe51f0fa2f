import type { Range } from "@weft/uop";
import { type Axis, axisOf, type Draft, turnsOf } from "../draft.js";

/** So many threads keep a large GPU busy. A kernel that has the work gives up vectors and register tiles to have them. */
export const MANY_THREADS = 2 ** 13;

/** Larger workgroups leave each thread too few registers, and a processor too few workgroups. */
export const MAX_THREADS = 256;

/** The threads of a subgroup on most GPUs, whose accesses to neighbouring memory are served together. */
export const NEIGHBOURS = 32;

/** The greatest power of two that is at most `limit`, or else 1. */
export const powerOfTwoWithin = (limit: number): number => 2 ** Math.floor(Math.log2(Math.max(1, limit)));

/** How many turns of some ranges can be counted on for threads. Of one that varies, that is fewer than are usual. */
export const sureTurnsOf = (ranges: readonly Range[]): number =>
  ranges.map(axisOf).reduce((turns, { extent, least }) => turns * (8 * least >= extent ? least : extent / 2), 1);

/** The one of some ranges that an axis is, or has been split from. */
export const rangeOf = ({ name }: Axis, ranges: readonly Range[]): Range | undefined =>
  ranges.find(({ arg }) => name.startsWith(arg.name) && /^[io]*$/.test(name.slice(arg.name.length)));

/** Some axes, as those within a tile and those that count tiles. */
export interface Tiled {
  readonly tile: Axis[];
  readonly rest: Axis[];
}

/** Takes a tile of at most `count` turns from the trailing axes, and gives its axes and the rest. */
export function takeTile(draft: Draft, axes: readonly Axis[], count: number): Tiled {
  const [tile, rest]: Axis[][] = [[], [...axes]];
  for (let axis = rest.at(-1); axis; axis = rest.at(-1)) {
    const room = Math.floor(count / turnsOf(tile));
    if (axis.isConstant && axis.extent <= room) {
      tile.unshift(axis);
      rest.pop();
      continue;
    }
    if (room > 1) {
      const [outer, inner] = draft.split(axis, axis.isConstant ? tileLength(axis.extent, room) : room, "mask");
      rest[rest.length - 1] = outer;
      tile.unshift(inner);
    }
    break;
  }
  return { tile, rest };
}

// So many elements of 32 bits fill a transaction.
const ALIGNED = 8;

/** The length that makes as few tiles as there must be, which start on a transaction, and then masks as little as can be. */
function tileLength(extent: number, most: number): number {
  const even = Math.ceil(extent / Math.ceil(extent / most));
  return extent % ALIGNED === 0 ? Math.min(most, Math.ceil(even / ALIGNED) * ALIGNED) : even;
}

/** Binds the trailing axes to at most `count` threads, and gives those axes and the rest. */
export function shareAmongThreads(
  draft: Draft,
  axes: readonly Axis[],
  count: number,
): { threads: Axis[]; rest: Axis[] } {
  const { tile, rest } = takeTile(draft, axes, count);
  return { threads: tile.map((axis) => draft.bind(axis, "thread")), rest };
}
