import { ShapeError, type Tensor } from "@weft/tensor";
import { assertNoExtra, flag, readOptions, realNumber, wholeNumber, wholeNumbers } from "@weft/tensor/extend";
import { groupNorm, layerNorm, rmsNorm } from "../functional/normalization.js";
import { Module } from "../module.js";
import { constant, type LayerOptions, type Placement } from "./initialise.js";

/** The options of `RMSNorm`. */
export interface RMSNormOptions extends Placement {
  /** What is added to the variance, as in the function of the layer's name. */
  readonly eps?: number | null;
  /** Whether it learns to scale each element, as it does unless this is false. */
  readonly elementwiseAffine?: boolean;
}

/** The options of `LayerNorm`. */
export interface LayerNormOptions extends RMSNormOptions, LayerOptions {}

/** The options of `GroupNorm`. */
export interface GroupNormOptions extends Placement {
  /** What is added to the variance: 1e-5 unless given. */
  readonly eps?: number;
  /** Whether it learns to scale and shift each channel, as it does unless this is false. */
  readonly affine?: boolean;
}

const sizesOf = (name: string, shape: number | readonly number[]): readonly number[] =>
  Object.freeze(wholeNumbers(name, "normalizedShape", typeof shape === "number" ? [shape] : shape));

/** `F.layerNorm` with a learnt scale and shift. */
export class LayerNorm extends Module {
  weight: Tensor | null;
  bias: Tensor | null;
  readonly normalizedShape: readonly number[];
  readonly eps: number;

  constructor(normalizedShape: number | readonly number[], options?: LayerNormOptions) {
    super();
    assertNoExtra("LayerNorm", arguments, 2);
    const name = "LayerNorm";
    const read = readOptions(name, options, ["eps", "elementwiseAffine", "bias", "device", "dtype"]);
    this.normalizedShape = sizesOf(name, normalizedShape);
    this.eps = realNumber(name, "eps", read.eps ?? 1e-5, 0);
    const isAffine = flag(name, "elementwiseAffine", read.elementwiseAffine ?? true);
    this.weight = isAffine ? constant(this.normalizedShape, 1, read) : null;
    this.bias = flag(name, "bias", read.bias ?? true) && isAffine ? constant(this.normalizedShape, 0, read) : null;
  }

  /** Normalises the last dimensions. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return layerNorm(x, this.normalizedShape, { weight: this.weight, bias: this.bias, eps: this.eps });
  }
}

/** `F.rmsNorm` with a learnt scale. */
export class RMSNorm extends Module {
  weight: Tensor | null;
  readonly normalizedShape: readonly number[];
  readonly eps: number | undefined;

  constructor(normalizedShape: number | readonly number[], options?: RMSNormOptions) {
    super();
    assertNoExtra("RMSNorm", arguments, 2);
    const name = "RMSNorm";
    const read = readOptions(name, options, ["eps", "elementwiseAffine", "device", "dtype"]);
    this.normalizedShape = sizesOf(name, normalizedShape);
    this.eps = read.eps === undefined ? undefined : realNumber(name, "eps", read.eps, 0);
    const isAffine = flag(name, "elementwiseAffine", read.elementwiseAffine ?? true);
    this.weight = isAffine ? constant(this.normalizedShape, 1, read) : null;
  }

  /** Normalises the last dimensions. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return rmsNorm(x, this.normalizedShape, { weight: this.weight, eps: this.eps });
  }
}

/** `F.groupNorm` with a learnt scale and shift. */
export class GroupNorm extends Module {
  weight: Tensor | null;
  bias: Tensor | null;
  readonly eps: number;

  constructor(
    readonly numGroups: number,
    readonly numChannels: number,
    options?: GroupNormOptions,
  ) {
    super();
    assertNoExtra("GroupNorm", arguments, 3);
    const name = "GroupNorm";
    const read = readOptions(name, options, ["eps", "affine", "device", "dtype"]);
    if (wholeNumber(name, "numChannels", numChannels, 0) % wholeNumber(name, "numGroups", numGroups, 1) !== 0) {
      throw new ShapeError(`${name}: ${numChannels} channels do not divide into ${numGroups} groups`);
    }
    this.eps = realNumber(name, "eps", read.eps ?? 1e-5, 0);
    const isAffine = flag(name, "affine", read.affine ?? true);
    this.weight = isAffine ? constant([numChannels], 1, read) : null;
    this.bias = isAffine ? constant([numChannels], 0, read) : null;
  }

  /** Normalises [batch, numChannels, ...]. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return groupNorm(x, this.numGroups, { weight: this.weight, bias: this.bias, eps: this.eps });
  }
}
