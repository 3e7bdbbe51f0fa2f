// Where the stored values of a matrix lie, whatever its format. Every product works from this: by rows, by columns for a
// transpose, or by coordinates. What a format does not store is worked out on the device when first wanted, and kept.
import type { Device } from "@weft/codegen";
import type { Tensor } from "@weft/tensor";
import { at, counting, Indices, linesAt, pointersOf } from "./indices.js";
import { CHUNK, SHORT_ROW } from "./kernels/product.js";
import { sortedBy } from "./kernels/sort.js";

/** How a format gives one axis: as each stored value's coordinate, or as pointers if the values are in its order. */
export type Given = { readonly coordinates: Indices } | { readonly pointers: Indices };

/** The rows of a matrix, or its columns. */
export class Axis {
  /** Each stored value's line. */
  readonly coordinates: Indices;
  /** The stored values' positions, line by line. Undefined if they are stored that way. */
  readonly order: Indices | undefined;
  /** Where each line begins in that order. */
  readonly pointers: Indices;
  /** The coordinates on the other axis, in that order. */
  readonly across: Indices;
  /** For each chunk of that order, whether it lies wholly in a long line. */
  readonly inLongLine: Indices;

  constructor(
    readonly size: number,
    count: number,
    given: Given,
    device: Device,
    other: () => Axis,
  ) {
    if ("pointers" in given) {
      this.pointers = given.pointers;
      this.coordinates = new Indices(() => linesAt(this.pointers.get(), count));
    } else {
      this.coordinates = given.coordinates;
      this.order = new Indices(() => sortedBy(this.coordinates.get(), size, counting(count, device)));
      this.pointers = new Indices(() => pointersOf(this.arrange(this.coordinates.get()), size));
    }
    this.across = new Indices(() => this.arrange(other().coordinates.get()));
    this.inLongLine = new Indices(() => chunksInLongLines(this.pointers.get(), Math.floor(count / CHUNK)));
  }

  /** A vector with an element for each stored value, line by line. */
  arrange(stored: Tensor): Tensor {
    return this.order ? at(stored, this.order.get()) : stored;
  }
}

function chunksInLongLines(pointers: Tensor, chunks: number): Tensor {
  const lines = linesAt(pointers, chunks, { step: CHUNK });
  const [start, end] = [at(pointers, lines), at(pointers, lines.add(1))];
  const isWhole = end.ge(counting(chunks, pointers.device).add(1).mul(CHUNK));
  return isWhole.logicalAnd(end.sub(start).gt(SHORT_ROW)).to("int32");
}

/** The places of `count` stored values. They may be in any order, and may repeat. */
export interface Pattern {
  readonly count: number;
  readonly device: Device;
  readonly rows: Axis;
  readonly columns: Axis;
  /** Set if it was made for its repeats, to sum them. A target's library of sparse products would not allow those. */
  readonly sumsRepeats?: boolean;
}

/** The pattern of a matrix. Every index must be in range. */
export function patternOf(
  [height, width]: readonly number[],
  count: number,
  device: Device,
  byRow: Given,
  byColumn: Given,
): Pattern {
  const rows: Axis = new Axis(height, count, byRow, device, () => columns);
  const columns: Axis = new Axis(width, count, byColumn, device, () => rows);
  return { count, device, rows, columns };
}

/** The pattern of the transpose, which shares all that has been worked out. */
export const transposed = (pattern: Pattern): Pattern => ({ ...pattern, rows: pattern.columns, columns: pattern.rows });

/** The positions of the stored values, by row and within a row by column. */
export function rowMajorOrder({ rows, columns, count, device }: Pattern): Tensor {
  return sortedBy(columns.across.get(), rows.size, columns.order?.get() ?? counting(count, device));
}
