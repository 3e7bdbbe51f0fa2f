// Reads the fields of blocks of bytes, `[rows, blocks, bytes]`. Each result is `[rows, blocks, values]`.
import { arange, type Tensor } from "@weft/tensor";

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

/** Small unsigned integers of each block, as int32. */
export function bitFields(blocks: Tensor, { at, count, bits, run = 1 }: BitFields): Tensor {
  const outer = blocks.size().slice(0, -1);
  const shifts = arange(0, 8, { step: bits, dtype: "int32", device: blocks.device }).unsqueeze(1);
  return blocks
    .narrow(-1, at, (count * bits) / 8)
    .to("int32")
    .reshape([...outer, (count * bits) / 8 / run, 1, run])
    .bitwiseRightShift(shifts)
    .bitwiseAnd(2 ** bits - 1)
    .flatten(-3);
}

/** The little-endian float of each block that begins at a byte. */
export function floatField(blocks: Tensor, at: number, dtype: "float16" | "bfloat16" | "float32" = "float16"): Tensor {
  const isWide = dtype === "float32";
  const bytes = (isWide ? [0, 1, 2, 3] : [0, 1]).map((byte) =>
    blocks
      .narrow(-1, at + byte, 1)
      .to("int32")
      .bitwiseLeftShift(8 * byte),
  );
  const word = bytes.reduce((low, high) => low.bitwiseOr(high));
  return (isWide ? word : word.to("uint16")).bitcast(dtype);
}
