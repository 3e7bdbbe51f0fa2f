// The formats: which index tensors each stores, and the pattern that those describe.
import type { Device } from "@weft/codegen";
import type { Tensor } from "@weft/tensor";
import { counting, Indices } from "./indices.js";
import { type Pattern, patternOf } from "./pattern.js";
import { elementsOf } from "./shapes.js";

/** Compressed rows, compressed columns, coordinates, compressed rows of blocks, or two values in every four of a row. */
export type SparseFormat = "csr" | "csc" | "coo" | "bsr" | "semiStructured";

/** The index tensors that each format stores, in the order of its function's arguments. */
export const STORED = {
  csr: ["rowPointers", "columns"],
  csc: ["columnPointers", "rows"],
  coo: ["rows", "columns"],
  bsr: ["rowPointers", "columns"],
  semiStructured: ["positions"],
} as const satisfies Record<SparseFormat, readonly string[]>;

/** Rows and columns. */
export type Size = readonly [number, number];

/** All of a sparse matrix but its values. A class, so that `jit` counts it by identity. */
export class Layout {
  /** Of single elements, also where the format stores blocks. */
  readonly pattern: Pattern;

  constructor(
    readonly format: SparseFormat,
    readonly shape: Size,
    /** Checked, and in the order of `STORED`. */
    readonly indices: readonly Indices[],
    readonly valuesShape: readonly number[],
    readonly device: Device,
    pattern?: Pattern,
  ) {
    this.shape = Object.freeze([...shape]);
    this.pattern = pattern ?? this.#pattern();
  }

  /** The same layout with other tensors for its indices, which hold the same numbers. */
  with(tensors: readonly Tensor[]): Layout {
    const indices = tensors.map((tensor) => Indices.now(() => tensor.clone()));
    return new Layout(this.format, this.shape, indices, this.valuesShape, tensors[0].device);
  }

  /** The pattern of a "bsr" matrix's blocks. */
  blocks(): Pattern {
    const [[pointers, coordinates], [count, ...block]] = [this.indices, this.valuesShape];
    const shape = this.shape.map((size, axis) => size / block[axis]);
    return patternOf(shape, count, this.device, { pointers }, { coordinates });
  }

  #pattern(): Pattern {
    const { shape, device, valuesShape } = this;
    const [[first, second], count] = [this.indices, elementsOf(valuesShape)];
    switch (this.format) {
      case "csr":
        return patternOf(shape, count, device, { pointers: first }, { coordinates: second });
      case "csc":
        return patternOf(shape, count, device, { coordinates: second }, { pointers: first });
      case "coo":
        return patternOf(shape, count, device, { coordinates: first }, { coordinates: second });
      case "bsr": {
        const [{ rows, columns }, [, height, width]] = [this.blocks(), valuesShape];
        const spread = (blocks: Indices, size: number, within: readonly number[]): Indices =>
          new Indices(() => {
            const corners = blocks.get().mul(size).unsqueeze(1).unsqueeze(2);
            return corners.add(counting(size, device).reshape(within)).expand(valuesShape).flatten();
          });
        const down = spread(rows.coordinates, height, [height, 1]);
        const across = spread(columns.coordinates, width, [width]);
        return patternOf(shape, count, device, { coordinates: down }, { coordinates: across });
      }
      case "semiStructured": {
        const [height, kept] = valuesShape;
        const pointers = new Indices(() => counting(height + 1, device).mul(kept));
        const coordinates = new Indices(() => {
          const groups = counting(kept, device).div(2, { roundingMode: "floor" });
          return first.get().add(groups.mul(4)).flatten();
        });
        return patternOf(shape, count, device, { pointers }, { coordinates });
      }
    }
  }
}

/** A sparse matrix without its methods. */
export interface Stored {
  readonly layout: Layout;
  readonly values: Tensor;
}

/** A matrix from values and from indices that need no check. Each function gives one of the format's index tensors. */
export function stored(format: SparseFormat, shape: Size, indices: readonly (() => Tensor)[], values: Tensor): Stored {
  return { layout: new Layout(format, shape, indices.map(Indices.now), values.shape, values.device), values };
}
