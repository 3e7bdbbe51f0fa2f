// The ways to make a sparse matrix.
import { IndexError, ShapeError, type Tensor } from "@weft/tensor";
import { assertKind, assertNoExtra, choice, deviceOf, readOptions, show } from "@weft/tensor/extend";
import { assertRank, assertShape, blockArgument, sizeArgument } from "./arguments.js";
import { checkedCoordinates, checkedPointers } from "./checks.js";
import { inBlocks, nonzeros } from "./compact.js";
import { toCompressed, toCoo } from "./convert.js";
import { type Size, type SparseFormat, STORED, stored } from "./layout.js";
import { SparseMatrix, waiting } from "./matrix.js";
import { assertFours, fitted, pruned } from "./semi-structured.js";

/** Checks what all formats ask of their arguments, and gives the shape. */
function readShape(name: string, indices: readonly Tensor[], values: Tensor, rank: number, given: unknown): Size {
  deviceOf(name, [values, ...indices]);
  for (const tensor of indices) assertKind(name, "each index tensor", tensor, "integer");
  assertRank(name, "values", values, rank);
  const shape = sizeArgument(name, "the shape", given);
  if (values.numel() === 0 || !shape.includes(0)) return shape;
  throw new IndexError(`${name}: the value at position 0 has no place in the shape ${show(shape)}`);
}

/** A function that gives the checked coordinates of the values on an axis of some size. */
function coordinates(name: string, label: string, given: Tensor, values: Tensor, size: number): () => Tensor {
  assertShape(name, label, given, values.shape.slice(0, 1), "to match the values");
  return () => checkedCoordinates(given, size, (position) => `${name}: ${label}[${position}]`);
}

function compressed(
  name: "csr" | "csc" | "bsr",
  pointers: Tensor,
  indices: Tensor,
  values: Tensor,
  given: readonly number[],
): SparseMatrix {
  const shape = readShape(name, [pointers, indices], values, name === "bsr" ? 3 : 1, given);
  const block = name === "bsr" ? blockArgument(name, values.shape.slice(1), shape) : [1, 1];
  const grid = shape.map((size, axis) => size / block[axis]);
  const [lines, across] = name === "csc" ? grid.toReversed() : grid;
  const [pointersLabel, indicesLabel] = STORED[name];
  const line = { csr: "row", csc: "column", bsr: "row of blocks" }[name];
  assertShape(name, pointersLabel, pointers, [lines + 1], `one for each ${line} and one more`);
  const checks = [
    () => checkedPointers(pointers, values.shape[0], `${name}: ${pointersLabel}`),
    coordinates(name, indicesLabel, indices, values, across),
  ];
  return new SparseMatrix(stored(name, shape, checks, values));
}

/** Compressed sparse rows. Row `i` has the columns and values from `rowPointers[i]` up to `rowPointers[i + 1]`. */
export function csr(rowPointers: Tensor, columns: Tensor, values: Tensor, shape: readonly number[]): SparseMatrix {
  assertNoExtra("csr", arguments, 4);
  return compressed("csr", rowPointers, columns, values, shape);
}

/** Compressed sparse columns. Column `j` has the rows and values from `columnPointers[j]` up to `columnPointers[j + 1]`. */
export function csc(columnPointers: Tensor, rows: Tensor, values: Tensor, shape: readonly number[]): SparseMatrix {
  assertNoExtra("csc", arguments, 4);
  return compressed("csc", columnPointers, rows, values, shape);
}

/** Block-sparse rows: as `csr`, but `values` is `[blocks, height, width]`, and the pointers and columns count blocks. */
export function bsr(rowPointers: Tensor, columns: Tensor, values: Tensor, shape: readonly number[]): SparseMatrix {
  assertNoExtra("bsr", arguments, 4);
  return compressed("bsr", rowPointers, columns, values, shape);
}

function interleaved(pairs: Tensor, values: Tensor, given: unknown): SparseMatrix {
  const shape = readShape("coo", [pairs], values, 1, given);
  const [count, isFlat] = [values.numel(), pairs.shape.length === 1];
  const reason = "a row and a column for each value (transpose PyTorch's [2, nnz])";
  assertShape("coo", "indices", pairs, isFlat ? [2 * count] : [count, 2], reason);
  const checks = shape.map((size, axis) => (): Tensor => {
    const place = (position: number): string =>
      `coo: indices[${isFlat ? 2 * position + axis : `${position}][${axis}`}]`;
    return checkedCoordinates(pairs.reshape([count, 2]).narrow(1, axis, 1).flatten(), size, place);
  });
  return new SparseMatrix(stored("coo", shape, checks, values));
}

/** Coordinates: `values[i]` lies at `rows[i]` and `columns[i]`. */
export function coo(rows: Tensor, columns: Tensor, values: Tensor, shape: readonly number[]): SparseMatrix;
/** Interleaved coordinates: a row and then a column for each value, as `[nnz, 2]` or flat. */
export function coo(indices: Tensor, values: Tensor, shape: readonly number[]): SparseMatrix;
export function coo(
  ...args: [Tensor, Tensor, Tensor, readonly number[]] | [Tensor, Tensor, readonly number[]]
): SparseMatrix {
  if (args.length === 3) return interleaved(...args);
  assertNoExtra("coo", args, 4);
  const [rows, columns, values, given] = args;
  const shape = readShape("coo", [rows, columns], values, 1, given);
  const checks = [rows, columns].map((each, axis) => coordinates("coo", STORED.coo[axis], each, values, shape[axis]));
  return new SparseMatrix(stored("coo", shape, checks, values));
}

/**
 * 2:4 sparsity: two values for every four columns of a row. Both tensors are `[rows, columns / 2]`, and a position, from
 * 0 to 3, says where in its four a value lies.
 */
export function semiStructured(positions: Tensor, values: Tensor, shape: readonly number[]): SparseMatrix {
  assertNoExtra("semiStructured", arguments, 3);
  const name = "semiStructured";
  const size = readShape(name, [positions], values, 2, shape);
  assertFours(name, size);
  const kept = [size[0], size[1] / 2];
  assertShape(name, "values", values, kept, "two for every four columns");
  assertShape(name, "positions", positions, kept, "to match the values");
  const place = (at: number): string => `${name}: positions[${Math.floor(at / kept[1])}][${at % kept[1]}]`;
  const check = (): Tensor => checkedCoordinates(positions.flatten(), 4, place).reshape(kept);
  return new SparseMatrix(stored(name, size, [check], values));
}

/** A dense matrix pruned to 2:4 sparsity: the two of greatest magnitude in every four columns, the earlier in a tie. */
export function prune(dense: Tensor): SparseMatrix {
  assertNoExtra("prune", arguments, 1);
  assertRank("prune", "the input", dense, 2);
  return new SparseMatrix(pruned("prune", dense));
}

/** The options of `fromDense`. */
export interface FromDenseOptions {
  /** "csr" if left out, or "bsr" if there is a `blockShape`. */
  readonly format?: SparseFormat;
  /** The height and width of a block, for "bsr". */
  readonly blockShape?: readonly number[];
}

/** The nonzero elements of a dense matrix. It waits for their count. Gradients reach the elements that it keeps. */
export function fromDense(dense: Tensor, options?: FromDenseOptions): Promise<SparseMatrix> {
  assertNoExtra("fromDense", arguments, 2);
  const name = "fromDense";
  const { blockShape, format = blockShape ? "bsr" : "csr" } = readOptions(name, options, ["format", "blockShape"]);
  assertRank(name, "the input", dense, 2);
  choice<string>(name, "the format", format, Object.keys(STORED));
  if (blockShape && format !== "bsr") throw new ShapeError(`${name}: the format "${format}" has no blockShape`);
  if (format === "semiStructured") return Promise.resolve(new SparseMatrix(fitted(name, dense)));
  const block = format === "bsr" && blockArgument(name, blockShape, dense.shape);
  return waiting(name, [dense], async (copy) => {
    const rows = await nonzeros(copy);
    if (block) return inBlocks(name, rows.layout.pattern, rows.values, block);
    return format === "coo" ? toCoo(rows) : format === "csc" ? toCompressed(format, rows) : rows;
  });
}
