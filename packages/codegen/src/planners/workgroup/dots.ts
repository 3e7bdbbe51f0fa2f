// Plans a product by packed integers for a target with workgroups. With few outputs, several threads share the blocks of
// each. With many, each thread has a vector of outputs for several rows, and decodes its words once.
import { type DotProduct, MOST_UNROLLED_WORDS } from "../dots.js";
import { axisOf, type Draft, turnsOf } from "../draft.js";
import type { Survey } from "../survey.js";
import { MANY_THREADS, powerOfTwoWithin, shareAmongThreads } from "./threads.js";
import { canTile, planTiledFolds } from "./tiled-folds.js";

const THREADS = 64;
const MOST_ROWS = 4;

/** Plans a product by packed integers. */
export function planWorkgroupDotProduct(survey: Survey, draft: Draft, product: DotProduct): void {
  const { root, target } = survey;
  const { words, blocks, lane, rows } = product;
  const inner = words.bound.map(axisOf);
  if (turnsOf(inner) <= MOST_UNROLLED_WORDS) for (const axis of inner) draft.bind(axis, "unrolled");

  const others = root.bound.filter((range) => range !== lane && !rows.includes(range));
  const outputs = turnsOf(root.bound.map(axisOf));
  const width = target.vectors?.lanes ?? 1;
  const tiled = blocks && { folds: [blocks], rows: [...rows, ...others, lane], isAlong: false };
  if (tiled && outputs < width * MANY_THREADS && canTile(survey, draft.maxThreads, tiled)) {
    planTiledFolds(survey, draft, tiled);
    return;
  }
  const lanes = outputs < width * MANY_THREADS ? 1 : width;
  const [panels, columns] = draft.split(axisOf(lane), lanes);
  const down = rows.map(axisOf);
  const last = down.pop();
  const height = Math.min(MOST_ROWS, powerOfTwoWithin(outputs / lanes / MANY_THREADS));
  const [rowTiles, unrolledRows] = last ? draft.split(last, Math.min(height, last.most)) : [];
  const count = Math.min(THREADS, draft.maxThreads);
  const { threads, rest } = shareAmongThreads(draft, [...others.map(axisOf), panels], count);
  const grid = [...down, ...(rowTiles ? [rowTiles] : []), ...rest].map((axis) => draft.bind(axis, "grid"));
  draft.reorder([...grid, ...threads, ...(unrolledRows ? [draft.bind(unrolledRows, "unrolled")] : []), columns]);
  draft.vectorize(columns, lanes);
}
