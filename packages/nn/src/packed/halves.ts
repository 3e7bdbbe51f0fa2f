// Float16 on a processor that has no instruction to widen it. A cast there takes nine, which would leave a product
// slower than one by float32. Three are enough for finite numbers, so rows with any other are noted beforehand.
import { dtypes } from "@weft/dtype";
import type { Tensor } from "@weft/tensor";

/** Whether a device converts float16 by arithmetic, and keeps the float32 denormals that the shorter way needs. */
export function widensSlowly({ renderer: { target } }: Tensor["device"]): boolean {
  return !target.dtypes.includes(dtypes.float16) && !target.ops.includes("WIDEN_HALF") && !target.inexactFloats;
}

/** The float32 for a float16's bits, which are given as int16. It is exact, but for infinities and NaN. */
export const widenedIfFinite = (bits: Tensor): Tensor =>
  bits
    .to("int32")
    .bitwiseLeftShift(13)
    .bitwiseAnd(0x8fffe000 | 0)
    .bitcast("float32")
    .mul(2 ** 112);

/** Along a dimension of float16: NaN where there is an infinity or a NaN, and otherwise 0. */
export const taintOf = (halves: Tensor, dim: number): Tensor => halves.to("float32").mul(0).sum(dim);
