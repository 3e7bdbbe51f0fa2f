import { type BlockFormat, type MatrixBytes, PackedMatrix } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import { readOptions } from "@weft/tensor/extend";
import { GgufError } from "../errors.js";
import { GGML_TYPES, type GgmlType } from "../gguf/types.js";
import { GGML_FORMATS } from "./formats.js";

/** One tensor of a GGUF file. */
export interface StoredWeight {
  /** For errors. */
  readonly name?: string;
  readonly type: GgmlType;
  /** `[rows, columns]`. */
  readonly shape: readonly number[];
  readonly bytes: MatrixBytes;
}

/** The options of `loadWeight`. */
export interface LoadWeightOptions {
  readonly device?: Tensor["device"] | undefined;
  /** Formats for types that weft lacks, or in place of its own. */
  readonly formats?: { readonly [Type in GgmlType]?: BlockFormat } | undefined;
}

/** The format of a tensor's type. `caller` is for the error if there is none. */
export function formatOf(
  caller: string,
  { name = "the tensor", type }: Pick<StoredWeight, "name" | "type">,
  formats: LoadWeightOptions["formats"],
): BlockFormat {
  const known = { ...GGML_FORMATS, ...formats };
  const format = Object.hasOwn(known, type) ? known[type] : undefined;
  if (!format) {
    const types = Object.keys(known).join(", ");
    throw new GgufError(`${caller}: ${name} has the type ${type}, for which there is no format. There are ${types}`);
  }
  // A format with other sizes would read each block from the wrong place.
  const { blockSize, blockBytes } = [...GGML_TYPES.values()].find((each) => each.type === type) ?? format;
  if (format.blockBytes * blockSize === blockBytes * format.blockSize) return format;
  throw new RangeError(
    `${caller}: ${type} has ${blockSize} elements in ${blockBytes} bytes, but its format has a blockSize of ` +
      `${format.blockSize} and blockBytes of ${format.blockBytes}`,
  );
}

/** Packs a matrix of a GGUF file on a device. */
export async function loadWeight(weight: StoredWeight, options?: LoadWeightOptions): Promise<PackedMatrix> {
  const { device, formats } = readOptions("loadWeight", options, ["device", "formats"]);
  return PackedMatrix.load(formatOf("loadWeight", weight, formats), weight.bytes, { shape: weight.shape, device });
}
