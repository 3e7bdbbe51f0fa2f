// How the threads of a product share the columns of its result: each sums a few vectors of one row in registers.
import type { KernelBuffer, KernelBuilder, KernelValue, KernelVariable } from "@weft/tensor";
import { upTo } from "../shapes.js";

type Int = KernelValue<"int32">;

/** The width of the vectors that the products use. */
export const LANES = 4;
// On a CPU. A GPU's threads take one vector each, so that neighbours read neighbouring memory.
const MOST_VECTORS = 8;

/** `a * b + c`, for integers too. */
export const multiplyAdd = (a: KernelValue, b: KernelValue, c: KernelValue): KernelValue =>
  c.dtype.kind === "float" ? a.mulAdd(b, c) : a.mul(b).add(c);

/** The sum of a vector's lanes. */
export const sumOfLanes = (vector: KernelValue): KernelValue =>
  upTo(vector.lanes)
    .map((lane) => vector.at(lane))
    .reduce((a, b) => a.add(b));

/** Running sums of some columns of dense rows. */
export interface Tile {
  /** Adds a row of a matrix that is as wide as the result, times the factor if there is one. */
  add(matrix: KernelBuffer, row: Int, factor?: KernelValue): void;
  /** Adds the lanes of a vector, to a result of one column. */
  addLanes(terms: KernelValue): void;
}

/** One vector of a tile. One that would pass the end of the row is shifted inward, so only its store needs a mask. */
interface Strip {
  readonly column: Int;
  readonly mask: KernelValue<"bool"> | undefined;
  readonly total: KernelVariable;
}

/** Launches `body` for each tile of a matrix, and stores what it summed. `terms` is about how many rows are added in all. */
export function forEachTile(
  k: KernelBuilder,
  out: KernelBuffer,
  terms: number,
  body: (row: Int, tile: Tile) => void,
): void {
  const [height, width] = out.shape;
  const lanes = Math.max(1, Math.min(width, LANES));
  const vectors = Math.max(1, Math.ceil(width / lanes));
  const pieces = Math.ceil(vectors / (k.target.workgroups ? 1 : MOST_VECTORS));
  const span = Math.ceil(vectors / pieces) * lanes;

  function stripAt(first: Int, offset: number): Strip {
    const [start, total] = [first.add(offset), k.variable(k.constant(0, out.dtype), { lanes })];
    if ((pieces - 1) * span + offset + lanes <= width) return { column: start, mask: undefined, total };
    const column = start.minimum(width - lanes);
    return { column, mask: column.add(k.vector(upTo(lanes), "int32")).ge(start), total };
  }

  function run(index: Int): void {
    const row = pieces > 1 ? index.idiv(pieces) : index;
    const first = pieces > 1 ? index.sub(row.mul(pieces)).mul(span) : k.constant(0, "int32");
    const strips = upTo(span / lanes).map((vector) => stripAt(first, vector * lanes));
    body(row, {
      add(matrix, from, factor) {
        for (const { column, total } of strips) {
          const term = matrix.load([from, column], { lanes });
          total.set(factor ? multiplyAdd(factor, term, total) : total.add(term));
        }
      },
      addLanes: (terms) => strips[0].total.set(strips[0].total.add(sumOfLanes(terms))),
    });
    for (const { column, mask, total } of strips) out.store([row, column], total, { mask });
  }

  k.parallel(height * pieces, run, { work: (terms + height) * (6 + 2 * vectors) });
}
