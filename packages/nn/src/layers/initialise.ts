import { type CreationOptions, rand, type Tensor } from "@weft/tensor";
import { composite, elementsOf, flag } from "@weft/tensor/internal";
import { parameter } from "../module.js";

/** The options of a layer with a weight and a bias. */
export interface LayerOptions extends Pick<CreationOptions, "device" | "dtype"> {
  /** Whether it adds a bias, as it does unless this is false. */
  readonly bias?: boolean;
}

/** The keys of `LayerOptions`. */
export const LAYER_KEYS = ["bias", "device", "dtype"] as const;

/** A weight of shape [out, ...] and its bias as PyTorch starts them: uniform within one over the root of the fan-in. */
export function weightAndBias(name: string, shape: readonly number[], options: LayerOptions): [Tensor, Tensor | null] {
  const { bias = true, device, dtype } = options;
  const fanIn = elementsOf(shape.slice(1));
  const bound = fanIn > 0 ? 1 / Math.sqrt(fanIn) : 0;
  const uniform = (sizes: readonly number[]): Tensor =>
    parameter(
      composite(() =>
        rand(sizes, { device, dtype })
          .mul(2 * bound)
          .sub(bound),
      ),
    );
  return [uniform(shape), flag(name, "bias", bias) ? uniform([shape[0]]) : null];
}
