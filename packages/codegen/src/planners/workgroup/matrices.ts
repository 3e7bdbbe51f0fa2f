// Plans a contraction on subgroup matrices. The workgroup copies a stretch of both factors into its memory, in their own
// narrow type; its subgroups multiply them into a tile of sums, which the threads then share for the epilogue.
import type { Range } from "@weft/uop";
import { matrixConfiguration } from "../../collectives/statements.js";
import { narrowed } from "../../transforms/staged-values.js";
import { type Axis, axisOf, type Draft } from "../draft.js";
import type { Survey } from "../survey.js";
import { type Contraction, isDenseAlong, type Operand, stepOf } from "../tile.js";
import { shareAmongThreads } from "./threads.js";

// The longest sides that a tile may have, best first; turns of the fold for each copy; and subgroups that share a tile.
const SIDES = [64, 32, 16];
const STRETCH = 32;
const SUBGROUPS = 4;
// What subgroups need to number themselves, after a device has rounded it up.
const SPARE_BYTES = 16;

const longest = (ranges: readonly Range[]): Range =>
  ranges.reduce((best, range) => (axisOf(range).extent >= axisOf(best).extent ? range : best));

/** A power of two from `least` to `most` that is no longer than it takes to cover a range. */
const sideFor = (range: Range, least: number, most: number): number =>
  Math.max(least, Math.min(most, 2 ** Math.ceil(Math.log2(axisOf(range).extent))));

/** Plans a contraction if the target has matrices that fit it, and says whether it did. */
export function planMatrixContraction(
  { root, target }: Survey,
  draft: Draft,
  { fold, operands }: Contraction,
): boolean {
  // The columns are the range that comes last in the output, so that neighbouring threads write neighbouring elements.
  const [tall, wide] = operands.toSorted(
    (a, b) => root.bound.indexOf(longest(a.own)) - root.bound.indexOf(longest(b.own)),
  );
  const [input, other] = operands.map(({ value }) => narrowed(value).dtype);
  const result = tall.value.dtype;
  const unit = input === other ? matrixConfiguration(target, input, result) : undefined;
  const ranges = [tall.own, wide.own, fold.bound].map(longest);
  const [row, column, depth] = ranges;
  if (!unit || !operands.every(({ value }) => value.dependsOn(depth))) return false;
  const least = [unit.rows, unit.columns, unit.depth];
  if (ranges.some((range, i) => axisOf(range).extent < least[i] || Math.log2(least[i]) % 1 !== 0)) return false;

  const sides = SIDES.map((side) =>
    ranges.map((range, i) => sideFor(range, least[i], range === depth ? STRETCH : side)),
  ).find(([m, n, k]) => ((m + n) * k * input.bits + m * n * result.bits) / 8 + SPARE_BYTES <= target.maxLocalBytes);
  if (!sides) return false;
  const lanes = target.workgroups?.subgroups?.maxSize ?? 1;
  const outputs = sides[0] * sides[1];
  const subgroups = Math.min(SUBGROUPS, outputs / (unit.rows * unit.columns));
  const threads = 2 ** Math.floor(Math.log2(Math.min(subgroups * lanes, outputs, draft.maxThreads)));
  if (threads < lanes) return false;

  const [[rowTiles, rows], [columnTiles, columns], [, stretch]] = ranges.map((range, i) =>
    draft.split(axisOf(range), sides[i], "mask"),
  );
  const batch = root.bound.filter((range) => range !== row && range !== column).map(axisOf);
  const grid = [...batch, rowTiles, columnTiles].map((axis) => draft.bind(axis, "grid"));
  draft.reorder([...grid, rows, columns]);

  function copy(name: string, operand: Operand, range: Range, axis: Axis): void {
    // Neighbouring threads read neighbouring memory, and write it too.
    const isAlongDepth = stepOf(operand, depth) < stepOf(operand, range);
    const order = draft.stage(name, isAlongDepth ? [axis, stretch] : [stretch, axis], "factor");
    const width = target.vectors?.lanes ?? 1;
    if (width > 1 && order[1].extent % width === 0 && isDenseAlong(operand, isAlongDepth ? depth : range)) {
      const [vectors, inVector] = draft.split(order[1], width);
      draft.bind(inVector, "lane");
      order[1] = vectors;
    }
    shareAmongThreads(draft, order, threads);
  }
  copy("strip", tall, row, rows);
  copy("panel", wide, column, columns);
  for (const axis of [...draft.stage("sums", [rows, columns], "result"), stretch]) draft.bind(axis, "matrix");
  shareAmongThreads(draft, [rows, columns], threads);
  return true;
}
