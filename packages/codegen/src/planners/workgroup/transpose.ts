// Plans pointwise work that reads along one range and writes along another. A workgroup copies a tile into its memory in
// the order in which that lies, and reads it back in the order of the output.
import type { Range, UOp } from "@weft/uop";
import { axisOf, type Draft, tripsOf, turnsOf } from "../draft.js";
import type { Survey } from "../survey.js";
import { distanceOf, heavyAccesses } from "./coalescing.js";
import { NEIGHBOURS, powerOfTwoWithin, shareAmongThreads, takeTile } from "./threads.js";

const TILE = NEIGHBOURS * NEIGHBOURS;
// With fewer elements than these, a kernel or a tile does not repay a barrier.
const LEAST_ELEMENTS = 2 ** 12;
const LEAST_TILE = 64;

const nameOf = ({ src: [memory] }: UOp): string | undefined => (memory.is("BUFFER") ? memory.arg.name : undefined);

/** Plans a kernel if it has a large transposed load, and says whether it did. */
export function planTranspose(survey: Survey, draft: Draft): boolean {
  const { root, nodes, folds, target } = survey;
  const written = root.bound.at(-1);
  if (!written || folds.length > 0 || root.bound.some(({ arg }) => arg.kind !== "serial")) return false;
  const far = heavyAccesses(survey).filter(
    (access) => access.op === "LOAD" && tripsOf(access) >= LEAST_ELEMENTS && distanceOf(access, written) > 2,
  );
  const isRead = (range: Range): boolean => far.some((load) => distanceOf(load, range) === 1);
  const read = root.bound.findLast(isRead);
  if (!read) return false;

  const sources = new Set(far.flatMap((load) => (distanceOf(load, read) === 1 && nameOf(load)) || []));
  const staged = nodes.filter((node) => node.op === "LOAD" && sources.has(nameOf(node) ?? ""));
  const bytes = staged.reduce((sum, { dtype }) => sum + Math.max(4, dtype.bits / 8), 0);
  // The padding takes at most half as much again.
  const room = Math.min(TILE, powerOfTwoWithin(target.maxLocalBytes / bytes / 1.5));
  const [along, across] = [axisOf(read), axisOf(written)];
  if (sources.size === 0 || Math.min(room, turnsOf([along, across])) < LEAST_TILE) return false;

  const side = Math.max(powerOfTwoWithin(Math.sqrt(room)), powerOfTwoWithin(room / along.extent));
  const columns = takeTile(draft, [across], side);
  const rows = takeTile(draft, [along], Math.floor(room / turnsOf(columns.tile)));
  const batch = root.bound.filter((range) => range !== read && range !== written).map(axisOf);
  const grid = [...batch, ...rows.rest, ...columns.rest].map((axis) => draft.bind(axis, "grid"));
  draft.reorder([...grid, ...rows.tile, ...columns.tile]);
  // An odd distance between columns puts each in another bank.
  const padding = [1 - (turnsOf(rows.tile) % 2), 0];
  for (const [i, from] of [...sources].entries()) {
    const copies = draft.stage(`tile${i}`, [...columns.tile, ...rows.tile], undefined, from, padding);
    shareAmongThreads(draft, copies, draft.maxThreads);
  }
  shareAmongThreads(draft, [...rows.tile, ...columns.tile], draft.maxThreads);
  return true;
}
