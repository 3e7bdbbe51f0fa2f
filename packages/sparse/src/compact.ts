// Conversions whose size depends on the data. The work is done on the device, and the host waits only for one count.
import type { Tensor } from "@weft/tensor";
import { assertFits, composite } from "@weft/tensor/extend";
import { transpose } from "./convert.js";
import { at, counting, Indices, linesAt, pointersFrom, pointersOf, totalOf } from "./indices.js";
import { type Size, type Stored, stored } from "./layout.js";
import { type Pattern, patternOf, rowMajorOrder, transposed } from "./pattern.js";
import { pick, sumInto } from "./products.js";
import { toSemiStructured } from "./semi-structured.js";

const quotient = (x: Tensor, divisor: number): Tensor => x.div(divisor, { roundingMode: "floor" });

/** The nonzero elements of a dense matrix, as compressed rows. */
export async function nonzeros(dense: Tensor): Promise<Stored> {
  const [height, width] = dense.shape;
  const before = new Indices(() => pointersFrom(dense.ne(0).to("int32").flatten()));
  const count = await totalOf(before);
  const places = new Indices(() => linesAt(before.get(), count));
  const pointers = (): Tensor => at(before.get(), counting(height + 1, dense.device).mul(width));
  const values = composite(() => pick(dense, places.get()));
  return stored("csr", [height, width], [pointers, () => places.get().remainder(width)], values);
}

/** The distinct places of a pattern, in row-major order. */
interface Distinct {
  readonly count: number;
  /** The stored values' positions, by place. */
  readonly order: Indices;
  /** Where each place begins in that order. */
  readonly starts: Indices;
  readonly rows: () => Tensor;
  readonly columns: () => Tensor;
}

async function distinct(pattern: Pattern): Promise<Distinct> {
  const order = new Indices(() => rowMajorOrder(pattern));
  const before = new Indices(() => {
    const positions = counting(pattern.count, pattern.device);
    const changes = [pattern.rows, pattern.columns].map(({ coordinates }) => {
      const sorted = at(coordinates.get(), order.get());
      return sorted.ne(at(sorted, positions.sub(1)));
    });
    return pointersFrom(changes.reduce((a, b) => a.logicalOr(b), positions.eq(0)).to("int32"));
  });
  const count = await totalOf(before);
  const starts = new Indices(() => linesAt(before.get(), count + 1));
  const of = (coordinates: Indices) => (): Tensor =>
    at(coordinates.get(), at(order.get(), starts.get().narrow(0, 0, count)));
  return { count, order, starts, rows: of(pattern.rows.coordinates), columns: of(pattern.columns.coordinates) };
}

/** Coordinates in row-major order, with repeats summed. */
export async function coalesced(pattern: Pattern, values: Tensor): Promise<Stored> {
  const { count, order, starts, rows, columns } = await distinct(pattern);
  const sums = composite(() => sumInto(pick(values, order.get()), count, { pointers: starts }));
  return stored("coo", [pattern.rows.size, pattern.columns.size], [rows, columns], sums);
}

/** Coordinates that are in row-major order, as compressed rows. */
export function sortedAsCsr({ layout: { shape, indices }, values }: Stored): Stored {
  const [rows, columns] = indices;
  return stored("csr", shape, [() => pointersOf(rows.get(), shape[0]), () => columns.get()], values);
}

/** The blocks that hold a stored value, in row-major order, with repeats summed. */
export async function inBlocks(name: string, pattern: Pattern, values: Tensor, [height, width]: Size): Promise<Stored> {
  const { rows, columns, device } = pattern;
  const grid = [rows.size / height, columns.size / width];
  const down = { coordinates: new Indices(() => quotient(rows.coordinates.get(), height)) };
  const across = { coordinates: new Indices(() => quotient(columns.coordinates.get(), width)) };
  const blocks = await distinct(patternOf(grid, pattern.count, device, down, across));
  const size = blocks.count * height * width;
  assertFits(name, device, values.dtype, size);
  const coordinates = new Indices(() => {
    const [y, x] = [rows.coordinates.get().remainder(height), columns.coordinates.get().remainder(width)];
    const corners = linesAt(blocks.starts.get(), pattern.count).mul(height * width);
    return corners.add(at(y.mul(width).add(x), blocks.order.get()));
  });
  const sums = composite(() =>
    sumInto(pick(values, blocks.order.get()), size, { coordinates }).reshape([blocks.count, height, width]),
  );
  return stored("bsr", [rows.size, columns.size], [() => pointersOf(blocks.rows(), grid[0]), blocks.columns], sums);
}

/** The matrix in the same format, sorted and with no repeats. */
export async function coalesce(matrix: Stored): Promise<Stored> {
  const { layout, values } = matrix;
  const { pattern, valuesShape } = layout;
  switch (layout.format) {
    case "coo":
      return coalesced(pattern, values);
    case "csr":
      return sortedAsCsr(await coalesced(pattern, values));
    case "csc":
      return transpose(sortedAsCsr(await coalesced(transposed(pattern), values)));
    case "bsr":
      return inBlocks("coalesce", pattern, values, [valuesShape[1], valuesShape[2]]);
    case "semiStructured":
      return toSemiStructured("coalesce", matrix);
  }
}
