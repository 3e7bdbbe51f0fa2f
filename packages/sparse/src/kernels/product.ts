// Compressed rows times a dense matrix. A thread sums a row, but no thread sums a long one alone: the stored values are
// cut into chunks, those that lie wholly in a long row are summed first, side by side, and so are groups of chunks. The
// row then adds its two ragged ends and those sums, which also keeps rounding errors from piling up.
import type { KernelBuffer, KernelBuilder, KernelValue, Tensor } from "@weft/tensor";
import { uncheckedKernel } from "@weft/tensor/extend";
import { upTo } from "../shapes.js";
import { forEachTile, LANES, multiplyAdd, type Tile } from "./tile.js";

type Int = KernelValue<"int32">;
type Ints = KernelBuffer<"int32">;

const CHUNK_BITS = 7;

/** How many stored values make a chunk, and how many chunks a group. */
export const CHUNK: number = 2 ** CHUNK_BITS;

/** The most stored values of a row that one thread sums alone. */
export const SHORT_ROW: number = 2 * CHUNK;

const chunksBelow = (at: Int): Int => at.shr(CHUNK_BITS);
const chunksTouched = (end: Int): Int => chunksBelow(end.sub(1)).add(1);

// Rows that are shorter on average gain less from vectors than a second loop costs them.
const VECTOR_ROW = 24;

/** A function that adds to a tile the products for a range of stored values, of which there are about `usual`. */
function adder(k: KernelBuilder, tile: Tile, usual: number, columns: Ints, values: KernelBuffer, dense: KernelBuffer) {
  const singly = (start: Int, end: Int): void =>
    k.for(start, end, (at) => tile.add(dense, columns.load(at), values.load(at)));
  if (dense.shape[1] !== 1 || usual < VECTOR_ROW) return singly;
  // One column leaves nothing to make vectors of but the stored values, whose sums then do not wait for each other.
  return (start: Int, end: Int): void => {
    const [sums, vectors] = [k.variable(k.constant(0, dense.dtype), { lanes: LANES }), end.sub(start).idiv(LANES)];
    k.for(vectors, (vector) => {
      const at = start.add(vector.mul(LANES));
      const places = k.vector(upTo(LANES).map((lane) => columns.load(at.add(lane))));
      sums.set(multiplyAdd(values.load(at, { lanes: LANES }), dense.load(places), sums));
    });
    tile.addLanes(sums);
    singly(start.add(vectors.mul(LANES)), end);
  };
}

const sumChunks = /* @__PURE__ */ uncheckedKernel({
  name: "sparse_matmul_chunks",
  define(k, inLongRow: Ints, columns: Ints, values: KernelBuffer, dense: KernelBuffer) {
    const out = k.output([inLongRow.length, dense.shape[1]], dense.dtype);
    forEachTile(k, out, values.length, (chunk, tile) => {
      adder(k, tile, CHUNK, columns, values, dense)(chunk.mul(CHUNK), chunk.add(inLongRow.load(chunk)).mul(CHUNK));
    });
    return out;
  },
});

const sumRows = /* @__PURE__ */ uncheckedKernel({
  name: "sparse_matmul",
  define(
    k,
    pointers: Ints,
    columns: Ints,
    values: KernelBuffer,
    dense: KernelBuffer,
    chunks: KernelBuffer,
    groups: KernelBuffer,
    sumsRepeats: boolean,
  ) {
    const out = k.output([pointers.length - 1, dense.shape[1]], dense.dtype);
    const operands = { pointers, indices: columns, values, perRow: out, perColumn: dense };
    const hasLibrary = !sumsRepeats && k.sparseProduct("spmm", operands);
    forEachTile(k, out, values.length, (row, tile) => {
      const addProducts = adder(k, tile, values.length / out.shape[0], columns, values, dense);
      const addSums = (sums: KernelBuffer, from: Int, to: Int): void => k.for(from, to, (at) => tile.add(sums, at));
      const [start, end] = [pointers.load(row), pointers.load(row.add(1))];
      // A library needs no chunks, and sums that this kernel does not read are never computed.
      if (hasLibrary) return addProducts(start, end);
      k.if(
        end.sub(start).le(SHORT_ROW),
        () => addProducts(start, end),
        () => {
          const [first, last] = [chunksTouched(start), chunksBelow(end)];
          const grouped = chunksTouched(first).mul(CHUNK).minimum(last);
          const ungrouped = chunksBelow(last).mul(CHUNK).maximum(grouped);
          addProducts(start, first.mul(CHUNK));
          addProducts(last.mul(CHUNK), end);
          addSums(chunks, first, grouped);
          addSums(chunks, ungrouped, last);
          addSums(groups, chunksBelow(grouped), chunksBelow(ungrouped));
        },
      );
    });
    return out;
  },
});

/** A matrix in compressed rows. */
export interface Rows {
  readonly pointers: Tensor;
  readonly columns: Tensor;
  readonly values: Tensor;
  /** 1 for each chunk that lies wholly in a row of more than `SHORT_ROW` values, and else 0. */
  readonly inLongRow: Tensor;
  /** As its pattern has it. */
  readonly sumsRepeats: boolean;
}

/** The product. */
export function rowsTimesDense({ pointers, columns, values, inLongRow, sumsRepeats }: Rows, dense: Tensor): Tensor {
  const chunks = sumChunks(inLongRow, columns, values, dense);
  const count = Math.floor(inLongRow.numel() / CHUNK);
  const grouped = chunks.narrow(0, 0, count * CHUNK).reshape([count, CHUNK, dense.shape[1]]);
  return sumRows(pointers, columns, values, dense, chunks, grouped.sum(1, { dtype: grouped.dtype }), sumsRepeats);
}
