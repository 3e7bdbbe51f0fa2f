// Plans a contraction of a few rows with many, where both factors are dense along the fold, as for one token's queries
// and a cache of keys. A register tile would first transpose the many, and so few rows cannot repay that. Here the lanes
// run along the fold, and the few rows share each load.
import type { Range } from "@weft/uop";
import { axisOf, type Draft, turnsOf } from "./draft.js";
import { gridPoints } from "./grid.js";
import { planAlong } from "./reduction.js";
import type { Survey } from "./survey.js";
import { type Contraction, isDenseAlong, type Operand, type Tile } from "./tile.js";

const MOST_ROWS = 8;
// The fewest products in an iteration, which repay its counting.
const LEAST_PRODUCTS = 4;

/** A contraction that is quicker with its lanes along the fold. */
export interface FewRows {
  readonly contraction: Contraction;
  readonly few: Operand;
  readonly depth: Range;
}

/** The way to plan a contraction along its fold, if that should take fewer cycles than its best tile. */
export function findFewRows({ root }: Survey, contraction: Contraction, { lanes, cycles }: Tile): FewRows | undefined {
  const { fold, operands } = contraction;
  const isFew = ({ own }: Operand): boolean =>
    own.every((range) => axisOf(range).isConstant) && turnsOf(own.map(axisOf)) <= MOST_ROWS;
  const few = operands.find(isFew);
  const depth = fold.bound.find((range) => operands.every((operand) => isDenseAlong(operand, range)));
  if (!few || !depth || lanes === 1 || operands.some(({ decoding }) => decoding > 0)) return undefined;
  if (!fold.bound.every((range) => axisOf(range).isConstant) || axisOf(depth).extent % lanes !== 0) return undefined;
  // Each output takes a cycle for each vector, and then two for each lane that it brings together.
  const own = turnsOf(root.bound.map(axisOf)) * (turnsOf(fold.bound.map(axisOf)) / lanes + 2 * lanes);
  return own < cycles ? { contraction, few, depth } : undefined;
}

/** Plans a contraction along its fold. */
export function planFewRows(survey: Survey, draft: Draft, { contraction, few, depth }: FewRows): void {
  const rows = few.own.map(axisOf);
  const others = survey.root.bound.filter((range) => !few.own.includes(range)).map(axisOf);
  const { grid, inside } = draft.distribute(others, gridPoints(contraction.fold), 1);
  draft.reorder([...grid, ...inside, ...rows]);
  for (const axis of rows) draft.bind(axis, "unrolled");
  const whole = axisOf(depth).extent / (survey.target.vectors?.lanes ?? 1);
  planAlong(survey, draft, contraction.fold, depth, Math.min(whole, Math.ceil(LEAST_PRODUCTS / turnsOf(rows))));
}
