// Plans a product by a weight of packed integers: a sum of integer dot products, usually inside a float sum over blocks.
// The lanes are rows of the weight. With few rows of activations each word is decoded in registers, and with many a
// panel of the weight is decoded once, into local memory.
import type { Range, UOp } from "@weft/uop";
import { isDot } from "@weft/uop/internal";
import { strideOf } from "../access.js";
import { bodyOf, isSum } from "../kernel.js";
import { type Axis, axisOf, type Draft, turnsOf } from "./draft.js";
import { gridPoints } from "./grid.js";
import type { Survey } from "./survey.js";

/** A kernel that is one product by packed integers. */
export interface DotProduct {
  /** The integer fold, and the float one around it. */
  readonly words: UOp<"FOLD">;
  readonly blocks: UOp<"FOLD"> | undefined;
  /** The weight's words, as they go into the dot product. */
  readonly weight: UOp;
  /** The output range along which the weight is dense. */
  readonly lane: Range;
  /** The output ranges on which the weight does not depend. */
  readonly rows: readonly Range[];
}

/** The kernel's product by packed integers, if that is all that it folds. */
export function findDotProduct({ root, folds, target }: Survey): DotProduct | undefined {
  const [words, blocks] = folds;
  const isNested = !blocks || blocks.bound.some((range) => words.dependsOn(range));
  if (!words || folds.length > 2 || !isNested || !folds.every(isSum) || !isDot(bodyOf(words)[0].op)) return undefined;
  const depth = folds.flatMap(({ bound }) => bound);
  const isPlain = (range: Range): boolean => range.arg.kind === "serial" && words.dependsOn(range);
  if (!root.bound.every(isPlain) || !depth.every((range) => axisOf(range).isConstant)) return undefined;
  const [weight, activation] = bodyOf(words)[0].src;
  const loads = weight.toposort().filter(({ op }) => op === "LOAD");
  const lane = root.bound.findLast(
    (range) =>
      !activation.dependsOn(range) &&
      axisOf(range).least >= (target.vectors?.lanes ?? 1) &&
      loads.every(({ src }) => strideOf(src[1], range) === 1),
  );
  return lane && { words, blocks, weight, lane, rows: root.bound.filter((range) => !weight.dependsOn(range)) };
}

/** The longest integer fold that becomes straight code. */
export const MOST_UNROLLED_WORDS = 16;
// With fewer registers than this the target is Wasm, whose engines move all loads to the top of straight code and then
// spill them. So there an iteration takes only a few words.
const ENOUGH_REGISTERS = 16;
const FEW_WORDS = 4;
const MOST_ROWS = 8;
// A decoded panel pays for itself when this many tiles read it.
const LEAST_REUSE = 3;

/** The rows and vectors of the register tile. Each pair takes an accumulator, and each vector a register too. */
function tileFor(rows: Axis | undefined, most: number, registers: number): { height: number; vectors: number } {
  if (!rows) return { height: 1, vectors: Math.min(most, registers < ENOUGH_REGISTERS ? 2 : 4) };
  const vectors = Math.min(most, registers >= 32 ? 4 : 2);
  const tallest = Math.min(MOST_ROWS, Math.floor((registers >= 32 ? 16 : 8) / vectors));
  return { height: Math.ceil(rows.extent / Math.ceil(rows.extent / tallest)), vectors };
}

/** Plans a product by packed integers on a processor. */
export function planDotProduct({ root, target }: Survey, draft: Draft, product: DotProduct): void {
  const { words, blocks, weight, lane, rows } = product;
  const { lanes = 1, registers = 14 } = target.vectors ?? {};
  const tall = rows.map(axisOf).toSorted((a, b) => a.extent - b.extent);
  const longest = tall.pop();
  const { height, vectors } = tileFor(longest, Math.floor(axisOf(lane).least / lanes), registers);
  const [panels, columns] = draft.splitForLanes(axisOf(lane), vectors * lanes);
  const [rowTiles, unrolledRows] = longest ? draft.split(longest, height) : [];
  const passes = rowTiles ? [...tall, rowTiles] : [];

  const others = root.bound.filter((range) => range !== lane && !rows.includes(range)).map(axisOf);
  // A term is a dot product of words, and so worth several of a float contraction's.
  const { grid, inside } = draft.distribute([...others, panels], 2 * gridPoints(words), 1);
  draft.reorder([...grid, ...inside, ...passes, ...(unrolledRows ? [unrolledRows] : []), columns]);

  const inner = words.bound.map(axisOf);
  const unroll = (axes: readonly Axis[]): void => {
    if (turnsOf(axes) <= MOST_UNROLLED_WORDS) for (const axis of axes) draft.bind(axis, "unrolled");
  };
  const depth = [...(blocks?.bound ?? []), ...words.bound];
  const fits = 4 * turnsOf(depth.map(axisOf)) * columns.extent <= target.maxLocalBytes;
  const canStage = fits && depth.every((range) => weight.dependsOn(range));
  if (canStage && turnsOf(passes) >= LEAST_REUSE) {
    const copies = draft.stage("panel", [...depth.map(axisOf), columns], "factor");
    unroll(copies.slice(-1 - inner.length, -1));
    draft.vectorize(copies[copies.length - 1], lanes);
  } else if (turnsOf(inner) > (registers < ENOUGH_REGISTERS ? FEW_WORDS : MOST_UNROLLED_WORDS)) {
    const last = inner[inner.length - 1];
    unroll([last.extent > FEW_WORDS ? draft.split(last, FEW_WORDS, "peel")[1] : last]);
  } else unroll(inner);
  if (unrolledRows) draft.bind(unrolledRows, "unrolled");
  draft.vectorize(columns, lanes);
}
