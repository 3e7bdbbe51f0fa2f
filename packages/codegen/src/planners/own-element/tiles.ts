// A large contraction on a target with texels. One texel of each output is all that a grid point may write, so a tile
// of several rows takes as many outputs, and a last pass puts them in order and does the epilogue. A tile of four rows
// does 8 products for each fetch, where one row does 3.2.
import type { DType } from "@weft/dtype";
import { linearForm, simplifier } from "@weft/symbolic/internal";
import { fold, load, loop, type Range, range, type Size, store, type UOp } from "@weft/uop";
import { elementsOf, multiplySizes, sizeNode } from "@weft/uop/internal";
import type { Target } from "../../backend.js";
import { extentOf, flatIndex, mapBinders, substituteRanges } from "../../kernel.js";
import { coordinatesOf, countOf, TEXEL, wordsOf } from "../../texels/layout.js";
import { axisOf, turnsOf } from "../draft.js";
import { surveyOf } from "../survey.js";
import { findContraction, type Operand, stepOf } from "../tile.js";

/** The kernels that are to run before the one in hand. */
export interface PassList {
  readonly target: Target;
  /** A new buffer, for one pass to write and later ones to read. */
  temporary(stem: string, dtype: DType, length: Size): UOp;
  add(root: UOp): void;
}

/** The most elements of a temporary: what the smallest texture that WebGL2 promises holds. */
export const MAX_TEMPORARY = 2 ** 24;
const MAX_HEIGHT = 4;
// Below these, the extra passes cost more than the fetches that they save.
const LEAST_DEPTH = 8;
const LEAST_PRODUCTS = 2 ** 18;

const sizeOf = (ranges: readonly Range[]): Size => elementsOf(ranges.map(extentOf));
const positionOf = (ranges: readonly Range[]): UOp => flatIndex(ranges, ranges.map(extentOf));
const inWholeTexels = (size: Size): Size => multiplySizes(countOf(size, TEXEL), TEXEL);
const mostOf = (ranges: readonly Range[]): number => ranges.reduce((count, each) => count * axisOf(each).most, 1);

/** Whether every four turns of both ranges read four whole texels. */
function isInTexels(index: UOp, ranges: readonly Range[]): boolean {
  const isDivided = (node: UOp): boolean => /DIV|MOD/.test(node.op) && ranges.some((each) => node.dependsOn(each));
  const { terms, constant } = linearForm(index);
  const [dense, ...others] = terms.filter(({ factor }) => factor % TEXEL !== 0);
  const isDense = dense?.factor === 1 && ranges.some((each) => each === dense.atom);
  return isDense && others.length === 0 && constant % TEXEL === 0 && !index.toposort().some(isDivided);
}

/** One factor as a matrix for each turn of `batch`. Its rows are its own ranges, and its columns the fold's. */
interface Matrix {
  readonly operand: Operand;
  readonly batch: readonly Range[];
  readonly folded: readonly Range[];
  /** The columns, padded to whole texels. */
  readonly depth: Range;
  readonly isPadded: boolean;
}

/** The factor in terms of `row` and the depth, or nothing if it is too large. One that is not in whole texels is packed. */
function factorOf(matrix: Matrix, row: Range): ((passes: PassList) => UOp) | undefined {
  const { operand, batch, folded, depth, isPadded } = matrix;
  const coordinates = new Map([...coordinatesOf(row, operand.own), ...coordinatesOf(depth, folded)]);
  const value = simplifier()(substituteRanges([operand.value], coordinates)[0]);
  const loads = value.toposort().filter(({ op }) => op === "LOAD");
  if (!isPadded && loads.length === 1 && isInTexels(loads[0].src[1], [row, depth])) return () => value;
  if (mostOf([...batch, row, depth]) > MAX_TEMPORARY) return undefined;
  return (passes) => {
    // The copy runs along its source.
    const isAlongRows = stepOf(operand, operand.own[operand.own.length - 1]) === 1;
    const ranges = [...batch, ...(isAlongRows ? [depth, row] : [row, depth])];
    const packed = passes.temporary("packed", value.dtype, sizeOf(ranges));
    passes.add(loop(ranges, [store(packed, positionOf(ranges), depth.lt(sizeOf(folded)).where(value, 0))]));
    return load(packed, positionOf(ranges));
  };
}

/** Adds the passes that compute a kernel's contraction, if that pays, and gives what is left of the kernel. */
export function inTiles(root: UOp, passes: PassList): UOp {
  const { target } = passes;
  const survey = surveyOf(root, target);
  const contraction = target.texels && findContraction(survey);
  if (!contraction) return root;
  const { operands, fold: whole } = contraction;
  const { dtype } = operands[0].value;
  const height = Math.min(MAX_HEIGHT, target.texels.maxOutputs);
  const last = root.bound[root.bound.length - 1];
  const [tall, wide] = operands[0].own.includes(last) ? operands.toReversed() : operands;
  const [rows, columns, turns] = [tall.own, wide.own, whole.bound].map((ranges) => turnsOf(ranges.map(axisOf)));
  const buffersUsed = survey.nodes.filter(({ op }) => op === "BUFFER").length;
  const pays = Math.min(rows, columns) >= TEXEL && turns >= LEAST_DEPTH;
  if (!pays || turnsOf(root.bound.map(axisOf)) * turns < LEAST_PRODUCTS || wordsOf(dtype) > 1) return root;
  if (buffersUsed + height > target.maxBuffers || whole.bound.some(({ src }) => src[0].ranges.length > 0)) return root;

  const simplify = simplifier();
  const padded = (name: string, ranges: readonly Range[]): Range =>
    range(name, simplify(sizeNode(inWholeTexels(sizeOf(ranges)))));
  const [row, column, depth] = [padded("row", tall.own), padded("column", wide.own), padded("depth", whole.bound)];
  const isPadded = simplify(depth.src[0].sub(sizeOf(whole.bound))).value !== 0;
  const batch = root.bound.filter((each) => !tall.own.includes(each) && !wide.own.includes(each));
  const shared = { batch, folded: whole.bound, depth, isPadded };
  const [left, right] = [factorOf({ ...shared, operand: tall }, row), factorOf({ ...shared, operand: wide }, column)];
  if (!left || !right) return root;

  const product = left(passes).mul(right(passes));
  const tile = range("tile", countOf(sizeOf(tall.own), height));
  const terms = Array.from(
    { length: height },
    (_, i) => substituteRanges([product], new Map([[row.arg.name, tile.mul(height).add(i)]]))[0],
  );
  const ranges = [...batch, tile, column];
  const outputs = terms.map(() => passes.temporary("rows", dtype, sizeOf(ranges)));
  const sums = fold([depth], Array<"sum">(height).fill("sum"), terms);
  const stores = outputs.map((output, i) => store(output, positionOf(ranges), sums[i]));
  passes.add(simplify(loop(ranges, stores)));

  const ownRow = positionOf(tall.own);
  const index = flatIndex([...batch, ownRow.floorDiv(height), positionOf(wide.own)], ranges.map(extentOf));
  const result = outputs
    .map((output) => load(output, index))
    .reduce((earlier, next, i) => ownRow.floorMod(height).lt(i).where(earlier, next));
  return mapBinders(
    root,
    (each) => each === whole.bound[0],
    () => [result],
  );
}
