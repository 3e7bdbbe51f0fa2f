// Plans a product by packed integers for a target with workgroups. With few outputs, a workgroup has one vector of them
// and its threads share the sum. With many, each thread has a vector for several rows, and decodes its words once.
import { type DotProduct, MOST_UNROLLED_WORDS } from "../dots.js";
import { axisOf, type Draft, turnsOf } from "../draft.js";
import type { Survey } from "../survey.js";
import { shareAmongThreads } from "./threads.js";

// With this many vectors of outputs, a thread for each keeps a large GPU busy.
const MANY_VECTORS = 2 ** 13;
const THREADS = 64;
const ROWS = 4;

/** Plans a product by packed integers. */
export function planWorkgroupDotProduct({ root, target }: Survey, draft: Draft, product: DotProduct): void {
  const { words, blocks, lane, rows } = product;
  const lanes = target.vectors?.lanes ?? 1;
  const count = Math.min(THREADS, draft.maxThreads);
  const [panels, columns] = draft.split(axisOf(lane), lanes);
  const across = [...root.bound.filter((range) => range !== lane && !rows.includes(range)).map(axisOf), panels];
  const down = rows.map(axisOf);
  const inner = words.bound.map(axisOf);
  if (turnsOf(inner) <= MOST_UNROLLED_WORDS) for (const axis of inner) draft.bind(axis, "unrolled");

  const shared = blocks?.bound.map(axisOf) ?? (turnsOf(inner) >= 2 * THREADS ? inner : undefined);
  if (shared && turnsOf([...down, ...across]) < MANY_VECTORS) {
    draft.splitReduction(shareAmongThreads(draft, shared, count).threads);
    for (const axis of [...down, ...across]) draft.bind(axis, "grid");
    draft.reorder([...down, ...across, columns]);
  } else {
    const last = down.pop();
    const [rowTiles, unrolledRows] = last ? draft.split(last, Math.min(ROWS, last.most)) : [];
    const { threads, rest } = shareAmongThreads(draft, across, count);
    const grid = [...down, ...(rowTiles ? [rowTiles] : []), ...rest].map((axis) => draft.bind(axis, "grid"));
    draft.reorder([...grid, ...threads, ...(unrolledRows ? [draft.bind(unrolledRows, "unrolled")] : []), columns]);
  }
  draft.vectorize(columns, lanes);
}
