// A packed matrix's values. They are lazy, so a product that takes them as a factor decodes them on their way in.
import type { SizeLike, Tensor } from "@weft/tensor";
import { gatherAlong } from "@weft/tensor/extend";
import { upTo } from "../shapes.js";
import { inBytes, steps } from "./codes.js";
import { mapTensors, type Packed, type PackedCodes, type Quantized } from "./layout.js";

/** The product of some factors, in float32. */
export const productOf = (factors: readonly Tensor[]): Tensor =>
  factors.map((factor) => factor.to("float32")).reduce((product, factor) => product.mul(factor));

/** What to take from the bytes that `inBytes` gives, to have `code - zero`. */
export function zeroOf({ zero, table }: PackedCodes, raised = table.length > 0 ? 128 : 0): Tensor | number {
  return typeof zero === "number" ? zero + raised : zero.to("float32").add(raised);
}

/** What `inBytes` gives, a byte to an element, as `[tiles, blocks, groups, groupSize, tileRows]`. */
function bytesOf(packed: PackedCodes): Tensor {
  const words = inBytes(packed);
  const [tiles, blocks, groups, , tileRows] = words.size();
  return words
    .unsqueeze(3)
    .bitwiseRightShift(steps(words, 4, 8, 2))
    .bitwiseAnd(255)
    .reshape([tiles, blocks, groups, packed.groupSize, tileRows]);
}

function decodeCodes(packed: PackedCodes): Tensor {
  const codes = bytesOf(packed).to("float32");
  const zero = zeroOf(packed);
  const scaled = codes
    .sub(typeof zero === "number" ? zero : zero.unsqueeze(3))
    .mul(productOf(packed.scale).unsqueeze(3));
  return (packed.offset.length > 0 ? scaled.add(productOf(packed.offset).unsqueeze(3)) : scaled).flatten(1, 3);
}

/** The values in float32, as `[tiles, columns, tileRows]`. */
export function decode(packed: Packed): Tensor {
  if ("codes" in packed) return decodeCodes(packed);
  return (packed.taint ? packed.values.bitcast("float16") : packed.values).to("float32");
}

/** The values in float32, as `[rows, columns]`, with the rows that fill the last tile. */
export const decodeRows = (packed: Packed): Tensor => decode(packed).transpose(1, 2).flatten(0, 1);

/** `[tiles, ..., tileRows]` as `[rows, ...]`. */
function untiled(x: Tensor): Tensor {
  const last = x.shape.length - 1;
  return x.permute([0, last, ...upTo(last).slice(1)]).flatten(0, 1);
}

/** The inverse of `pack`, for the first so many rows. */
export function unpack(packed: Packed, rows: SizeLike): Tensor | Quantized {
  const inRows = (x: Tensor): Tensor => untiled(x).narrow(0, 0, rows);
  if ("values" in packed) return inRows(packed.taint ? packed.values.bitcast("float16") : packed.values);
  const { bits, table, zero, scale, offset } = packed;
  return {
    codes: inRows(bytesOf({ ...packed, table: [] }).flatten(2, 3)).to("uint8"),
    bits,
    ...(table.length > 0 && { table }),
    zero: typeof zero === "number" ? zero : inRows(zero),
    scale: scale.map(inRows),
    offset: offset.map(inRows),
  };
}

/** The rows that a vector of int32 names, each as a tile of its own. */
export function selectRows(packed: Packed, index: Tensor): Packed {
  return mapTensors(packed, (tensor) => {
    const inner = tensor.shape.slice(1, -1);
    const at = index.reshape([index.size(0), ...inner.map(() => 1)]).expand([index.size(0), ...inner]);
    return gatherAlong(untiled(tensor), 0, at).unsqueeze(-1);
  });
}
