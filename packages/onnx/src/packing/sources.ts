// What quantised values were made from. An operator that is given one can then skip the last step, and with it the
// narrow integers that vectors lack, or the floats that an integer product has no use for.
import type { DType } from "@weft/dtype";
import type { Tensor } from "@weft/tensor";

/** Integers with one scale, and perhaps a zero point. */
export interface Scaled {
  readonly integers: Tensor;
  readonly scale: Tensor;
  readonly zero: Tensor | undefined;
}

const wides = /* @__PURE__ */ new WeakMap<Tensor, Tensor>();
const scaleds = /* @__PURE__ */ new WeakMap<Tensor, Scaled>();

/** int32 in a narrower type, which holds them. */
export function narrowed(wide: Tensor, dtype: DType): Tensor {
  const narrow = wide.to(dtype);
  wides.set(narrow, wide);
  return narrow;
}

/** Integers as int32. */
export const inInt32 = (integers: Tensor): Tensor => wides.get(integers) ?? integers.to("int32");

/** Remembers what some floats were dequantised from, if that has one scale. */
export function noteDequantized(floats: Tensor, source: Scaled): void {
  if (source.scale.shape.length === 0) scaleds.set(floats, source);
}

/** What floats were dequantised from, if that had one scale. */
export const sourceOf = (floats: Tensor): Scaled | undefined => scaleds.get(floats);
