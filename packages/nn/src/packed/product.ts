// Activations times a packed matrix. Against codes, each group of activations is rounded to integers under a scale of
// its own, so the product is a float sum over groups of an integer dot product.
import { full, type Tensor } from "@weft/tensor";
import { contract, packedDot, targetOf } from "@weft/tensor/extend";
import { byPlace, inBytes, inEachByte, inEachHalf, inHalves, slackOf } from "./codes.js";
import { decode, productOf, zeroOf } from "./decode.js";
import { widenedIfFinite, widensSlowly } from "./halves.js";
import type { Packed, PackedCodes } from "./layout.js";

type DotOp = Parameters<typeof packedDot>[0];

/** The quickest dot product that a device has for codes of so many bits. */
function dotFor(device: Tensor["device"], bits: number): DotOp {
  const target = targetOf(device);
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

/** Rounds `[rows, 1, blocks, groups, groupSize]` to the integers that a dot product with some codes takes. */
function round(groups: Tensor, op: DotOp, packed: PackedCodes): Rounded {
  const bits = op === "DOT_I16" ? 16 : 8;
  const slack = bits === 16 ? slackOf(packed) : 0;
  const outer = groups.size().slice(0, -1);
  // Sizes are in the order of their bits, with NaN last, and a maximum of integers takes one instruction.
  const largest = groups.abs().bitcast("int32").amax(-1, { keepdim: true }).bitcast("float32").maximum(LEAST_SIZE);
  const scale = largest.div((2 ** (bits - 1 - slack) - 1) * 2 ** slack);
  // Beside 1.5 * 2^23 floats are whole, so the sum rounds to an integer and has it in its low bits.
  const integers = groups
    .mul(scale.reciprocal().mul(2 ** -slack))
    .add(1.5 * 2 ** 23)
    .bitcast("int32")
    .reshape([...outer, 32 / bits, bits / 8, -1])
    .transpose(-1, -2)
    .reshape([...outer, 32 / bits, -1, 1]);
  // A code that lies high in its field meets an integer that lies low, so that every product is raised alike.
  const raised = slack > 0 ? integers.mul(byPlace(packed, 2 ** slack, 1)) : integers;
  const words = raised
    .bitwiseAnd(2 ** bits - 1)
    .chunk(32 / bits, { dim: 4 })
    .map((field, position) => field.squeeze(4).bitwiseLeftShift(bits * position))
    .reduce((low, high) => low.bitwiseOr(high));
  const one = bits === 8 ? inEachByte(1) : inEachHalf(1);
  const ones =
    slack > 0 ? byPlace(packed, one, one << slack) : full([], one, { dtype: "int32", device: groups.device });
  return { words, scale, sum: packedDot(op, ones, words, [4]).flatten(-2).to("float32") };
}

function timesCodes(x: Tensor, packed: PackedCodes): Tensor {
  const hasTable = packed.table.length > 0;
  const op = dotFor(x.device, hasTable ? 8 : packed.bits);
  const { words, scale, sum } = round(
    x.reshape([x.size(0), 1, packed.codes.size(1), -1, packed.groupSize]),
    op,
    packed,
  );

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
  const times = (values: Tensor): Tensor =>
    contract(x.reshape([x.size(0), 1, -1, 1]), values.unsqueeze(0), [2]).flatten(1);
  const { values, taint } = packed;
  return taint && widensSlowly(x.device) ? times(widenedIfFinite(values)).add(taint.flatten()) : times(decode(packed));
}
