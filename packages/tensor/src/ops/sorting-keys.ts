// Signed integers that sort as the elements of any type do.
import { dtypes, limits } from "@weft/dtype";
import { primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import { alu, cast, select } from "./nodes.js";

function ascendingKeys(x: Tensor): Tensor {
  const { kind, bits: width } = x.dtype;
  const isWide = width > 32;
  const type = isWide ? dtypes.int64 : dtypes.int32;
  const { min, max } = limits(type);
  if (kind !== "float") return kind === "unsigned" && width >= 32 ? alu("XOR", cast(x, type), min) : cast(x, type);
  const bits = primitive("BITCAST", type, [isWide ? x : cast(x, dtypes.float32)], "any-nan");
  const magnitude = alu("AND", bits, max);
  const signed = select(alu("LT", bits, 0), alu("NEG", magnitude), magnitude);
  const infinity = isWide ? 0x7ff0000000000000n : 0x7f800000;
  return select(alu("LE", magnitude, infinity), signed, max);
}

/** An int32 for each element, or an int64 for one of 64 bits. Both zeros have one key, and NaN counts as greatest. */
export const keysOf = (x: Tensor, isReversed: boolean): Tensor =>
  isReversed ? alu("NOT", ascendingKeys(x)) : ascendingKeys(x);
