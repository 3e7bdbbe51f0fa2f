import { ShapeError, type Tensor } from "@weft/tensor";
import { readOptions, wholeNumber } from "@weft/tensor/internal";
import { CONV_KEYS, type ConvOptions, conv2d, geometryOf } from "../functional/conv.js";
import { perDimension, type Spatial } from "../functional/windows.js";
import { Module } from "../module.js";
import { LAYER_KEYS, type LayerOptions, weightAndBias } from "./initialise.js";

/** The options of `Conv2d`. */
export interface Conv2dOptions extends ConvOptions, LayerOptions {}

/** A convolution over images. */
export class Conv2d extends Module {
  /** Its shape is [outChannels, inChannels / groups, height, width]. */
  weight: Tensor;
  bias: Tensor | null;
  readonly #options: ConvOptions;

  constructor(
    readonly inChannels: number,
    readonly outChannels: number,
    kernelSize: Spatial,
    options?: Conv2dOptions,
  ) {
    super();
    const { bias, device, dtype, ...sliding } = readOptions("Conv2d", options, [...CONV_KEYS, ...LAYER_KEYS]);
    const kernel = perDimension("Conv2d", "kernelSize", kernelSize, 2, 1);
    const { groups } = geometryOf("Conv2d", kernel, sliding);
    for (const [label, channels] of Object.entries({ inChannels, outChannels })) {
      if (wholeNumber("Conv2d", label, channels, 0) % groups === 0) continue;
      throw new ShapeError(`Conv2d: ${label} is ${channels}, which does not divide into ${groups} groups`);
    }
    this.#options = structuredClone(sliding);
    [this.weight, this.bias] = weightAndBias("Conv2d", [outChannels, inChannels / groups, ...kernel], {
      bias,
      device,
      dtype,
    });
  }

  /** Maps [batch, inChannels, height, width] to [batch, outChannels, ...]. The batch may be left out. */
  forward(x: Tensor): Tensor {
    return conv2d(x, this.weight, this.bias, this.#options);
  }
}
