import type { Tensor } from "@weft/tensor";
import { assertNoExtra, readOptions, wholeNumber } from "@weft/tensor/extend";
import { linear } from "../functional/linear.js";
import { Module } from "../module.js";
import { LAYER_KEYS, type LayerOptions, weightAndBias } from "./initialise.js";

/** The options of `Linear`. */
export type LinearOptions = LayerOptions;

/** A fully connected layer. */
export class Linear extends Module {
  /** Its shape is [outFeatures, inFeatures]. */
  weight: Tensor;
  bias: Tensor | null;

  constructor(
    readonly inFeatures: number,
    readonly outFeatures: number,
    options?: LinearOptions,
  ) {
    super();
    assertNoExtra("Linear", arguments, 3);
    const shape = [
      wholeNumber("Linear", "outFeatures", outFeatures, 0),
      wholeNumber("Linear", "inFeatures", inFeatures, 0),
    ];
    [this.weight, this.bias] = weightAndBias("Linear", shape, readOptions("Linear", options, LAYER_KEYS));
  }

  /** Maps [..., inFeatures] to [..., outFeatures]. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return linear(x, this.weight, this.bias);
  }
}
