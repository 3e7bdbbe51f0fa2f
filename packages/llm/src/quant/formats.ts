// ggml's types, each as what one of its blocks holds. `PackedMatrix` makes the layout and the kernels from that.
import type { BlockFormat } from "@weft/nn";
import { arange, type Tensor, where } from "@weft/tensor";
import type { GgmlType } from "../gguf/types.js";
import { bitFields, floatField } from "./fields.js";

const format = (blockSize: number, blockBytes: number, unpack: BlockFormat["unpack"]): BlockFormat => ({
  blockSize,
  blockBytes,
  unpack,
});

/** Values from their low bits, of which there are `bits`, and their high ones. */
const joined = (low: Tensor, bits: number, high: Tensor): Tensor => low.bitwiseOr(high.bitwiseLeftShift(bits));

const fourBits = (block: Tensor, at: number): Tensor => bitFields(block, { at, count: 32, bits: 4, run: 16 });

const fiveBits = (block: Tensor, at: number): Tensor =>
  joined(fourBits(block, at + 4), 4, bitFields(block, { at, count: 32, bits: 1 }));

/** Eight 6-bit values of Q4_K and Q5_K. Four are in bytes of their own, whose top bits join four nibbles to make the rest. */
function sixBits(block: Tensor, which: 0 | 1): Tensor {
  const own = bitFields(block, { at: 4 + 4 * which, count: 4, bits: 8 }).unsqueeze(-2);
  const nibbles = bitFields(block, { at: 12, count: 8, bits: 4, run: 4 }).narrow(-1, 4 * which, 4);
  const isFirst = arange(0, 2, { dtype: "int32", device: block.device }).unsqueeze(1).eq(0);
  return where(isFirst, own.bitwiseAnd(63), joined(nibbles.unsqueeze(-2), 4, own.bitwiseRightShift(6)))
    .flatten(-2)
    .to("uint8");
}

const scalesAndMinimums = (block: Tensor): { scale: Tensor[]; offset: Tensor[] } => ({
  scale: [floatField(block, 0), sixBits(block, 0)],
  offset: [floatField(block, 2).neg(), sixBits(block, 1)],
});

const NON_LINEAR = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/** The types of tensor that weft can compute with. */
export const GGML_FORMATS: { readonly [Type in GgmlType]?: BlockFormat } = {
  F32: format(1, 4, (block) => floatField(block, 0, "float32")),
  F16: format(1, 2, (block) => floatField(block, 0, "float16")),
  BF16: format(1, 2, (block) => floatField(block, 0, "bfloat16")),
  Q4_0: format(32, 18, (block) => ({ codes: fourBits(block, 2), bits: 4, zero: 8, scale: [floatField(block, 0)] })),
  Q4_1: format(32, 20, (block) => ({
    codes: fourBits(block, 4),
    bits: 4,
    scale: [floatField(block, 0)],
    offset: [floatField(block, 2)],
  })),
  Q5_0: format(32, 22, (block) => ({ codes: fiveBits(block, 2), bits: 5, zero: 16, scale: [floatField(block, 0)] })),
  Q5_1: format(32, 24, (block) => ({
    codes: fiveBits(block, 4),
    bits: 5,
    scale: [floatField(block, 0)],
    offset: [floatField(block, 2)],
  })),
  Q8_0: format(32, 34, (block) => ({
    codes: bitFields(block, { at: 2, count: 32, bits: 8 }).bitwiseXor(128),
    bits: 8,
    zero: 128,
    scale: [floatField(block, 0)],
  })),
  Q2_K: format(256, 84, (block) => {
    const nibbles = bitFields(block, { at: 0, count: 32, bits: 4, run: 16 }).to("uint8");
    return {
      codes: bitFields(block, { at: 16, count: 256, bits: 2, run: 32 }),
      bits: 2,
      scale: [floatField(block, 80), nibbles.narrow(-1, 0, 16)],
      offset: [floatField(block, 82).neg(), nibbles.narrow(-1, 16, 16)],
    };
  }),
  Q3_K: format(256, 110, (block) => {
    const low = bitFields(block, { at: 96, count: 16, bits: 4, run: 8 });
    const scales = joined(low, 4, bitFields(block, { at: 104, count: 16, bits: 2, run: 4 }));
    const high = bitFields(block, { at: 0, count: 256, bits: 1, run: 32 });
    return {
      codes: joined(bitFields(block, { at: 32, count: 256, bits: 2, run: 32 }), 2, high),
      bits: 3,
      zero: 4,
      scale: [floatField(block, 108), scales.sub(32).to("int8")],
    };
  }),
  Q4_K: format(256, 144, (block) => ({
    codes: bitFields(block, { at: 16, count: 256, bits: 4, run: 32 }),
    bits: 4,
    ...scalesAndMinimums(block),
  })),
  Q5_K: format(256, 176, (block) => {
    const high = bitFields(block, { at: 16, count: 256, bits: 1, run: 32 });
    return {
      codes: joined(bitFields(block, { at: 48, count: 256, bits: 4, run: 32 }), 4, high),
      bits: 5,
      ...scalesAndMinimums(block),
    };
  }),
  Q6_K: format(256, 210, (block) => {
    const high = bitFields(block, { at: 128, count: 256, bits: 2, run: 32 });
    return {
      codes: joined(bitFields(block, { at: 0, count: 256, bits: 4, run: 64 }), 4, high),
      bits: 6,
      zero: 32,
      scale: [floatField(block, 208), block.narrow(-1, 192, 16).bitcast("int8")],
    };
  }),
  IQ4_NL: format(32, 18, (block) => ({
    codes: fourBits(block, 2),
    bits: 4,
    table: NON_LINEAR,
    scale: [floatField(block, 0)],
  })),
};
