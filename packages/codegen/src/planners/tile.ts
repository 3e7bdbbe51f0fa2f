// Chooses the register tile of a contraction, by estimating the cycles that each candidate would take.
import { linearForm } from "@weft/symbolic/internal";
import type { Range, UOp } from "@weft/uop";
import { isAlu } from "@weft/uop/internal";
import { isAccess, strideOf } from "../access.js";
import { bodyOf, isSum } from "../kernel.js";
import { isProcessor } from "../processor.js";
import { MOST_TRIMMED } from "../transforms/check.js";
import { type Axis, axisOf, type Draft, mayBeShort, tripsOf, turnsOf } from "./draft.js";
import type { Survey } from "./survey.js";

/** From this stride on, each turn of a loop starts a new cache line. */
export const FAR = 16;

// How much longer a contraction takes, over the sizes that it may meet, for tiling an axis that varies. The rows that
// a tile lacks cost nothing, but the lanes that it lacks cost as much as the others.
const TRIMMED_ROWS = 1.1;
const MASKED_LANES = 1.4;
const FEW_ROWS = 32;
const MOST_VECTORS = 3;
const COLLIDING_STEP = 256;

/** One factor of a contraction. */
export interface Operand {
  readonly value: UOp;
  readonly loads: readonly UOp[];
  /** The instructions that make an element of it from its loads. */
  readonly decoding: number;
  /** The output ranges that it depends on and the other factor does not. */
  readonly own: readonly Range[];
}

/** A sum of products, in which each element of each factor is used for several outputs. */
export interface Contraction {
  readonly fold: UOp<"FOLD">;
  readonly operands: readonly [Operand, Operand];
}

/** The outputs that one pass over the fold computes: `rows` of them by `vectors` vectors. */
export interface Tile {
  /** The factor that is loaded as vectors, along the range `lane`. */
  readonly wide: Operand;
  readonly lane: Range;
  readonly lanes: number;
  readonly vectors: number;
  /** The factor of which one element is spread over a vector for each row. */
  readonly tall: Operand;
  readonly rows: ReadonlyMap<Range, number>;
  readonly cycles: number;
}

const isDecodingStep = ({ op, dtype, src }: UOp): boolean =>
  isAlu(op) && op !== "BITCAST" && dtype.kind !== "index" && src[0].dtype.kind !== "index" && dtype.kind !== "bool";

/** The kernel's contraction, if its only fold is one. */
export function findContraction({ root, folds }: Survey): Contraction | undefined {
  const [fold] = folds;
  if (folds.length !== 1 || !isSum(fold)) return undefined;
  const [term] = bodyOf(fold);
  if (term.op !== "MUL" || !root.bound.every((range) => range.arg.kind === "serial" && fold.dependsOn(range))) {
    return undefined;
  }
  // The outputs of a tile share one pass over the fold, so they must agree on its extents.
  const tileable = root.bound.filter((range) => !fold.bound.some((inner) => inner.dependsOn(range)));
  const [a, b] = term.src.map((value, i) => ({
    value,
    loads: value.toposort().filter(({ op }) => op === "LOAD"),
    decoding: value.toposort().filter(isDecodingStep).length,
    own: tileable.filter((range) => !term.src[1 - i].dependsOn(range)),
  }));
  return a.own.length > 0 && b.own.length > 0 ? { fold, operands: [a, b] } : undefined;
}

/** Whether consecutive turns of a range read consecutive elements, in each of the operand's loads that it moves. */
export const isDenseAlong = ({ loads }: Operand, range: Range): boolean =>
  loads.every(({ src }) => strideOf(src[1], range) === 1 || strideOf(src[1], range) === 0);

/** How far an operand's loads move with each turn of a range. */
export const stepOf = ({ loads }: Operand, range: Range): number =>
  Math.max(0, ...loads.map(({ src }) => Math.min(Math.abs(strideOf(src[1], range)), Number.MAX_SAFE_INTEGER)));

const hasVariableStep = ({ loads }: Operand, range: Range): boolean =>
  loads.some(({ src }) => linearForm(src[1]).terms.some(({ atom }) => atom.op === "MUL" && atom.dependsOn(range)));

/** Whether an operand is one load that depends on all the ranges, so that staging across them copies just it. */
export const canStage = ({ loads }: Operand, ranges: readonly Range[]): boolean =>
  loads.length === 1 && ranges.every((range) => loads[0].dependsOn(range));

/** Splits a tile's rows off the tall operand's ranges. Gives the axes that count tiles, and those within one. */
export function splitRows(draft: Draft, { tall, rows }: Tile): { rowTiles: Axis[]; unrolledRows: Axis[] } {
  const unrolledRows: Axis[] = [];
  const rowTiles = tall.own.flatMap((range) => {
    const height = rows.get(range) ?? 1;
    if (height === 1) return [axisOf(range)];
    const [outer, inner] = draft.split(axisOf(range), height);
    unrolledRows.push(inner);
    return [outer];
  });
  return { rowTiles, unrolledRows };
}

/** What share of an axis one tile of it is. An axis that varies is often short, and then its tiles are seldom full. */
const tilesAlong = (axis: Axis, size: number, waste: number): number =>
  mayBeShort(axis, size) ? waste / size : Math.ceil(axis.extent / size) / axis.extent;

/** A range that a tile may take rows from. */
interface RowSource {
  readonly range: Range;
  readonly axis: Axis;
  /** Rows whose distance varies cannot share one address. */
  readonly needsAddresses: boolean;
  /** Rows that lie apart, on a walk that does too, each take a new cache line at every turn. */
  readonly isApart: boolean;
}

/** Some rows for a tile: `size` of them from one range, for each of the rows `within`. */
interface Rows extends Pick<RowSource, "range" | "needsAddresses" | "isApart"> {
  readonly size: number;
  readonly within: Rows | undefined;
  readonly height: number;
  /** How many tiles there are for each output. */
  readonly share: number;
}

function rowsOf(source: RowSource, size: number, within?: Rows): Rows {
  return {
    range: source.range,
    size,
    within,
    height: (within?.height ?? 1) * size,
    share: (within?.share ?? 1) * tilesAlong(source.axis, size, TRIMMED_ROWS),
    needsAddresses: (size > 1 && source.needsAddresses) || within?.needsAddresses === true,
    isApart: (size > 1 && source.isApart) || within?.isApart === true,
  };
}

const sizesOf = ({ range, size, within }: Rows): Map<Range, number> =>
  (within ? sizesOf(within) : new Map()).set(range, size);

/** The ways to take at most `most` rows of a factor: part of one range, or all of a short one and part of another. */
function rowChoices(tall: Operand, fold: UOp, most: number): Rows[] {
  const walksFar = fold.bound.every((range) => axisOf(range).extent < 8 || stepOf(tall, range) >= FAR);
  const sources = tall.own.map((range) => ({
    range,
    axis: axisOf(range),
    needsAddresses: hasVariableStep(tall, range),
    isApart: walksFar && stepOf(tall, range) >= FAR,
  }));
  const partsOf = (source: RowSource, within?: Rows): Rows[] => {
    const { extent, isConstant } = source.axis;
    const length = Math.min(Math.floor(most / (within?.height ?? 1)), extent, isConstant ? extent : MOST_TRIMMED);
    return Array.from({ length }, (_, i) => rowsOf(source, i + 1, within));
  };
  return sources.flatMap((source) => [
    ...partsOf(source),
    ...sources.flatMap((whole) =>
      whole !== source && whole.axis.isConstant ? partsOf(source, rowsOf(whole, whole.axis.extent)) : [],
    ),
  ]);
}

/** The cycles of one turn of a tile's loop, which is bound by its instructions, or else by the latency of an addition. */
function cyclesOfTurn({ height, needsAddresses, isApart }: Rows, vectors: number, tall: Operand): number {
  const addresses = needsAddresses ? height : 0;
  const instructions = 2 * vectors * height + vectors + height * (1 + tall.decoding) + addresses + 4;
  return Math.max(4, (instructions + (isApart ? 2 * height : 0)) / 5);
}

/** The cycles lost by reading a factor a few rows at a time, down a fold whose steps all fall into a few sets of the cache. */
function missingCycles(tall: Operand, { bound }: UOp): number {
  const collides = bound.every((range) => stepOf(tall, range) > 0 && stepOf(tall, range) % COLLIDING_STEP === 0);
  return collides ? 2 * tripsOf(tall.value) : 0;
}

/** The tile that should be quickest, or nothing if no output range is as long as a vector. */
export function chooseTile({ root, target, nodes, packed }: Survey, { fold, operands }: Contraction): Tile | undefined {
  const { vectors: unit } = target;
  const lanes = unit?.dtypes.includes(bodyOf(fold)[0].dtype) ? unit.lanes : 1;
  const depth = turnsOf(fold.bound.map(axisOf));
  const outputs = turnsOf(root.bound.map(axisOf));
  const registers = unit?.registers ?? 14;
  const epilogue = nodes.filter((node) => isAccess(node) && !fold.bound.some((range) => node.dependsOn(range)));
  // Each accumulator and each loaded operand takes a register.
  const mostRows = (vectors: number): number => Math.floor((registers - vectors) / (vectors + 1));

  let best: Tile | undefined;
  for (const [wide, tall] of [operands, operands.toReversed()]) {
    const choices = rowChoices(tall, fold, mostRows(1));
    // A copy costs the same however few rows there turn out to be, so it is weighed as if they were few.
    const shrinkage = tall.own.map(axisOf).reduce((ratio, { extent, least, isConstant }) => {
      return isConstant ? ratio : ratio * Math.max(1, extent / Math.max(least, FEW_ROWS));
    }, 1);
    const missing = isProcessor(target) && !packed.includes(tall.loads[0]) ? missingCycles(tall, fold) : 0;
    for (const lane of wide.own) {
      const copying = tripsOf(wide.value) * (isDenseAlong(wide, lane) ? 0.5 : 1.5);
      const packing = packed.includes(wide.loads[0]) ? 0 : copying * shrinkage;
      const finishing = epilogue.reduce(
        (sum, { src }) => sum + (Math.abs(strideOf(src[1], lane)) <= 1 ? 1.5 : 2 * lanes),
        0,
      );
      for (let vectors = 1; vectors <= MOST_VECTORS && vectors * lanes <= axisOf(lane).extent; vectors++) {
        const columns = tilesAlong(axisOf(lane), vectors * lanes, MASKED_LANES);
        const most = mostRows(vectors);
        const fitting = choices.filter(({ height }) => height <= most);
        const estimates = fitting.map((rows) => {
          const tile = depth * cyclesOfTurn(rows, vectors, tall) + vectors * rows.height * finishing + 10;
          return outputs * rows.share * columns * tile + packing + missing;
        });
        const quickest = estimates.reduce((found, cycles, i) => (cycles < estimates[found] ? i : found), 0);
        const cycles = estimates[quickest];
        if (fitting.length > 0 && (!best || cycles < best.cycles)) {
          best = { wide, lane, lanes, vectors, tall, rows: sizesOf(fitting[quickest]), cycles };
        }
      }
    }
  }
  return best;
}
