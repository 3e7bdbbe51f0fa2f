// What quantised values were made from. An operator that is given one can then skip the last step, and with it the
// narrow integers that vectors lack, or the floats that an integer product has no use for.
import { type DType, dtypes } from "@weft/dtype";
import type { Tensor } from "@weft/tensor";

/** Integers with one scale, and perhaps a zero point. */
export interface Scaled {
  readonly integers: Tensor;
  readonly scale: Tensor;
  readonly zero: Tensor | undefined;
}

const wholes = /* @__PURE__ */ new WeakMap<Tensor, Tensor>();
const scaleds = /* @__PURE__ */ new WeakMap<Tensor, Scaled>();

/** Whole floats as integers of a type that holds them. */
export function narrowed(whole: Tensor, dtype: DType): Tensor {
  const integers = whole.to(dtype);
  if (whole.dtype === dtypes.float32 && dtype.bits < 32) wholes.set(integers, whole.detach());
  return integers;
}

/** The float32 that integers were made from, if they were just now. */
export const wholeOf = (integers: Tensor): Tensor | undefined => wholes.get(integers);

/** Integers as int32. */
export const inInt32 = (integers: Tensor): Tensor => (wholeOf(integers) ?? integers).to("int32");

/** Remembers what some floats were dequantised from, if that has one scale. */
export function noteDequantized(floats: Tensor, source: Scaled): void {
  if (source.scale.shape.length === 0) scaleds.set(floats, source);
}

/** What floats were dequantised from, if that had one scale. */
export const sourceOf = (floats: Tensor): Scaled | undefined => scaleds.get(floats);
