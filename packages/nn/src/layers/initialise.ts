import { type CreationOptions, full, rand, type Tensor } from "@weft/tensor";
import { composite, flag } from "@weft/tensor/extend";
import { parameter } from "../module.js";
import { elementsOf } from "../shapes.js";

/** Where a layer's tensors live, and their dtype. */
export type Placement = Pick<CreationOptions, "device" | "dtype">;

/** The options of a layer with a weight and a bias. */
export interface LayerOptions extends Placement {
  /** Whether it adds a bias, as it does unless this is false. */
  readonly bias?: boolean;
}

/** The keys of `LayerOptions`. */
export const LAYER_KEYS = ["bias", "device", "dtype"] as const;

/** A parameter that starts uniform from `-bound` to `bound`. */
export const uniform = (shape: readonly number[], bound: number, { device, dtype }: Placement): Tensor =>
  parameter(
    composite(() =>
      rand(shape, { device, dtype })
        .mul(2 * bound)
        .sub(bound),
    ),
  );

/** A parameter that starts with one value throughout. */
export const constant = (shape: readonly number[], value: number, { device, dtype = "float32" }: Placement): Tensor =>
  parameter(full(shape, value, { device, dtype }));

/** A weight and its bias as PyTorch starts them: uniform within one over the root of all sizes but the first. */
export function weightAndBias(
  name: string,
  shape: readonly number[],
  options: LayerOptions,
  outputs = shape[0],
): [Tensor, Tensor | null] {
  const fanIn = elementsOf(shape.slice(1));
  const bound = fanIn > 0 ? 1 / Math.sqrt(fanIn) : 0;
  return [
    uniform(shape, bound, options),
    flag(name, "bias", options.bias ?? true) ? uniform([outputs], bound, options) : null,
  ];
}
