// Reads the fields of blocks of bytes, `[rows, blocks, bytes]`. Each result is `[rows, blocks, values]`.
import { arange, type Tensor } from "@weft/tensor";
import { readOptions, show, wholeNumber } from "@weft/tensor/extend";

/** Where some small unsigned integers lie in a block. */
export interface BitFields {
  /** The first of their bytes. */
  readonly at: number;
  readonly count: number;
  /** 1, 2, 4 or 8. */
  readonly bits: number;
  /**
   * The bytes go in runs of this many. A run has its first values in the lowest bits of each byte, its next in the bits
   * above those, and so on. With 1, the default, each byte has neighbouring values.
   */
  readonly run?: number;
}

/** So many bytes of each block, as int32. */
function bytesAt(name: string, blocks: Tensor, at: number, length: number): Tensor {
  const end = wholeNumber(name, "at", at, 0) + length;
  const blockBytes = Number(blocks.size(-1));
  if (end > blockBytes) throw new RangeError(`${name}: the field ends at byte ${end}, but a block has ${blockBytes}`);
  return blocks.narrow(-1, at, length).to("int32");
}

/** Small unsigned integers of each block, as int32. */
export function bitFields(blocks: Tensor, fields: BitFields): Tensor {
  const name = "bitFields";
  readOptions(name, fields, ["at", "count", "bits", "run"]);
  const { at, count, bits, run = 1 } = fields;
  if (![1, 2, 4, 8].includes(bits)) throw new RangeError(`${name}: bits must be 1, 2, 4 or 8, but is ${show(bits)}`);
  const length = (wholeNumber(name, "count", count, 1) * bits) / 8;
  if (length % wholeNumber(name, "run", run, 1) !== 0) {
    throw new RangeError(
      `${name}: ${count} values of ${bits} bits take ${length} bytes, which are not whole runs of ${run}`,
    );
  }
  const outer = blocks.size().slice(0, -1);
  const shifts = arange(0, 8, { step: bits, dtype: "int32", device: blocks.device }).unsqueeze(1);
  return bytesAt(name, blocks, at, length)
    .reshape([...outer, length / run, 1, run])
    .bitwiseRightShift(shifts)
    .bitwiseAnd(2 ** bits - 1)
    .flatten(-3);
}

/** The little-endian float of each block that begins at a byte. */
export function floatField(blocks: Tensor, at: number, dtype: "float16" | "bfloat16" | "float32" = "float16"): Tensor {
  const name = "floatField";
  if (!["float16", "bfloat16", "float32"].includes(dtype)) {
    throw new TypeError(`${name}: the dtype must be "float16", "bfloat16" or "float32", but is ${show(dtype)}`);
  }
  const isWide = dtype === "float32";
  const bytes = (isWide ? [0, 1, 2, 3] : [0, 1]).map((byte) =>
    bytesAt(name, blocks, at + byte, 1).bitwiseLeftShift(8 * byte),
  );
  const word = bytes.reduce((low, high) => low.bitwiseOr(high));
  return (isWide ? word : word.to("uint16")).bitcast(dtype);
}
