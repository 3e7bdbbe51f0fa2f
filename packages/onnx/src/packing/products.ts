// Products of floats by a node's packed weight. Floats that were dequantised just before meet it as their integers.
import type { SizeLike, Tensor } from "@weft/tensor";
import type { Slide } from "@weft/tensor/extend";
import type { Call } from "../run/call.js";
import { IntegerWeight } from "./integers.js";
import { MatrixWeight } from "./matrices.js";
import { type Scaled, sourceOf } from "./sources.js";

/** A product of dequantised floats, as the exact one of their integers times both scales. Inputs and outputs lie along `axis`. */
function rescaled(
  n: Call,
  x: Tensor,
  axis: number,
  multiply: (weight: IntegerWeight, x: Scaled) => Tensor,
): Tensor | undefined {
  const { weight, stored } = n.packing ?? {};
  const source = sourceOf(x);
  if (!source || !stored?.scale || !(weight instanceof IntegerWeight)) return undefined;
  if (!weight.takes(source.integers, axis, source.zero)) return undefined;
  const scales = n.place(stored.scale).to("float32").mul(source.scale.to("float32"));
  const trailing = Array<number>(axis < 0 ? 0 : x.shape.length - 2).fill(1);
  return multiply(weight, source)
    .to("float32")
    .mul(scales.reshape([-1, ...trailing]));
}

/** `x` times the node's matrix, if that is packed and suits it. */
export function packedProduct(n: Call, x: Tensor): Tensor | undefined {
  const matrix = n.packing?.weight;
  if (matrix instanceof MatrixWeight) return matrix.takes(x) ? matrix.times(x) : undefined;
  return rescaled(n, x, -1, (weight, { integers, zero }) => weight.times(integers, zero));
}

/** The convolution of `x` by the node's weight, if that is packed and suits it. */
export const packedConvolution = (n: Call, x: Tensor, slides: readonly Slide<SizeLike>[]): Tensor | undefined =>
  rescaled(n, x, 1, (weight, { integers, zero }) => weight.convolve(integers, zero, slides));
