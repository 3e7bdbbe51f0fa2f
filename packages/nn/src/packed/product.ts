// Activations times a packed matrix. Against codes, each group of activations is rounded to integers under a scale of
// its own, so the product is a float sum over groups of an integer dot product.
import { full, type Tensor } from "@weft/tensor";
import { contract, packedDot } from "@weft/tensor/extend";
import { inBytes, inEachByte, inHalves, joined, steps } from "./codes.js";
import { decode, productOf, zeroOf } from "./decode.js";
import type { Packed, PackedCodes } from "./layout.js";

type DotOp = Parameters<typeof packedDot>[0];

/** The quickest dot product that a device has for codes of so many bits. */
function dotFor({ renderer: { target } }: Tensor["device"], bits: number): DotOp {
  const onBytes: DotOp[] = bits < 8 ? ["DOT_U8", "DOT_I8", "DOT_U7"] : ["DOT_U8", "DOT_I8"];
  return onBytes.find((op) => target.ops.includes(op)) ?? "DOT_I16";
}

/** Groups of activations, rounded. Each tensor begins with `[rows, 1, blocks, groups]` and ends with a size of 1. */
interface Rounded {
  /** Packed as `inBytes` or `inHalves` packs codes. */
  readonly words: Tensor;
  readonly scale: Tensor;
  /** The sum of a group's integers, in float32. */
  readonly sum: Tensor;
}

// Below this the reciprocal of a scale would overflow.
const LEAST_SIZE = 2 ** -100;

/** Rounds `[rows, 1, blocks, groups, groupSize]` to the integers that a dot product takes. */
function round(groups: Tensor, op: DotOp): Rounded {
  const bits = op === "DOT_I16" ? 16 : 8;
  const largest = 2 ** (bits - 1) - 1;
  const outer = groups.size().slice(0, -1);
  const scale = groups.abs().amax(-1, { keepdim: true }).maximum(LEAST_SIZE).div(largest);
  // Beside 1.5 * 2^23 floats are whole, so the sum rounds to an integer and has it in its low bits.
  const fields = groups
    .mul(scale.reciprocal())
    .add(1.5 * 2 ** 23)
    .bitcast("int32")
    .bitwiseAnd(2 ** bits - 1)
    .reshape([...outer, 32 / bits, bits / 8, -1])
    .transpose(-1, -2);
  const words = joined(fields, steps(fields, 32 / bits, bits, 2), [4]).reshape([...outer, -1, 1]);
  const ones = full([], bits === 8 ? inEachByte(1) : 0x00010001, { dtype: "int32", device: groups.device });
  const sum = packedDot(op, ones, words, [4]).reshape([...outer, 1]);
  return { words, scale, sum: sum.to("float32") };
}

function timesCodes(x: Tensor, packed: PackedCodes): Tensor {
  const hasTable = packed.table.length > 0;
  const op = dotFor(x.device, hasTable ? 8 : packed.bits);
  const { words, scale, sum } = round(x.reshape([x.size(0), 1, packed.codes.size(1), -1, packed.groupSize]), op);

  // A signed dot product takes whole bytes as 128 less.
  const isLowered = op === "DOT_I8" && (hasTable || packed.bits === 8);
  const unsigned = op === "DOT_I16" ? inHalves(packed) : inBytes(packed);
  const codes = isLowered ? unsigned.bitwiseXor(inEachByte(128)) : unsigned;
  const zero = zeroOf(packed, (hasTable ? 128 : 0) - (isLowered ? 128 : 0));

  const dots = packedDot(op, codes, words, [4]).flatten(-2).to("float32");
  const centred = zero === 0 ? dots : dots.sub(sum.mul(zero));
  const scaled = centred.mul(productOf(packed.scale).mul(scale));
  const terms = packed.offset.length > 0 ? scaled.add(productOf(packed.offset).mul(sum.mul(scale))) : scaled;
  return terms.sum([2, 3]);
}

/** Float32 `[rows, columns]` times the matrix's transpose, as `[rows, tiles * tileRows]`. */
export function product(x: Tensor, packed: Packed): Tensor {
  if ("codes" in packed) return timesCodes(x, packed).flatten(1);
  return contract(x.reshape([x.size(0), 1, -1, 1]), decode(packed).unsqueeze(0), [2]).flatten(1);
}
