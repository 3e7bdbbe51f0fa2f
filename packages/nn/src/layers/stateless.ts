// Layers with no tensors of their own, for a `Sequential`. Each passes its arguments on to the function of its name.
import type { Tensor } from "@weft/tensor";
import { assertNoExtra, readOptions, realNumber } from "@weft/tensor/extend";
import { type GeluOptions, gelu, leakyRelu, silu } from "../functional/activation.js";
import { adaptiveAvgPool2d, type OutputSize } from "../functional/adaptive-pool.js";
import { dropout } from "../functional/dropout.js";
import {
  AVG_POOL_KEYS,
  type AvgPoolOptions,
  avgPool2d,
  MAX_POOL_KEYS,
  type MaxPoolOptions,
  maxPool2d,
} from "../functional/pool.js";
import type { Spatial } from "../functional/windows.js";
import { Module } from "../module.js";

abstract class Stateless extends Module {
  readonly #apply: (x: Tensor) => Tensor;

  protected constructor(apply: (x: Tensor) => Tensor) {
    super();
    this.#apply = apply;
  }

  /** Applies the layer's function. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return this.#apply(x);
  }
}

/** `F.dropout` in training mode, and nothing otherwise. */
export class Dropout extends Module {
  /** The probability with which each element is zeroed. */
  readonly p: number;

  /** Takes the probability, alone or as `{ p }`. It is 0.5 unless given. */
  constructor(p?: number | { readonly p?: number }) {
    super();
    assertNoExtra("Dropout", arguments, 1);
    this.p = realNumber("Dropout", "p", typeof p === "number" ? p : (readOptions("Dropout", p, ["p"]).p ?? 0.5), 0, 1);
  }

  /** Zeroes elements at random, and scales up the rest. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return dropout(x, { p: this.p, training: this.training });
  }
}

/** Joins the dimensions from `startDim` to `endDim`, which unless given are all but the batch. */
export class Flatten extends Stateless {
  constructor(options?: { readonly startDim?: number; readonly endDim?: number }) {
    const { startDim = 1, endDim = -1 } = readOptions("Flatten", options, ["startDim", "endDim"]);
    super((x) => x.flatten(startDim, endDim));
    assertNoExtra("Flatten", arguments, 1);
  }
}

/** Gives back its input. */
export class Identity extends Stateless {
  constructor() {
    super((x) => x);
    assertNoExtra("Identity", arguments, 0);
  }
}

/** `F.relu` as a layer. */
export class ReLU extends Stateless {
  constructor() {
    super((x) => x.relu());
    assertNoExtra("ReLU", arguments, 0);
  }
}

/** `F.tanh` as a layer. */
export class Tanh extends Stateless {
  constructor() {
    super((x) => x.tanh());
    assertNoExtra("Tanh", arguments, 0);
  }
}

/** `F.sigmoid` as a layer. */
export class Sigmoid extends Stateless {
  constructor() {
    super((x) => x.sigmoid());
    assertNoExtra("Sigmoid", arguments, 0);
  }
}

/** `F.silu` as a layer. */
export class SiLU extends Stateless {
  constructor() {
    super((x) => silu(x));
    assertNoExtra("SiLU", arguments, 0);
  }
}

/** `F.gelu` as a layer. */
export class GELU extends Stateless {
  constructor(options?: GeluOptions) {
    const read = readOptions("GELU", options, ["approximate"]);
    super((x) => gelu(x, read));
    assertNoExtra("GELU", arguments, 1);
  }
}

/** `F.leakyRelu` as a layer. */
export class LeakyReLU extends Stateless {
  constructor(options?: { readonly negativeSlope?: number }) {
    const read = readOptions("LeakyReLU", options, ["negativeSlope"]);
    super((x) => leakyRelu(x, read));
    assertNoExtra("LeakyReLU", arguments, 1);
  }
}

/** `F.maxPool2d` as a layer. */
export class MaxPool2d extends Stateless {
  constructor(kernelSize: Spatial, options?: Omit<MaxPoolOptions, "returnIndices">) {
    const read = readOptions<MaxPoolOptions>("MaxPool2d", options, MAX_POOL_KEYS);
    super((x) => maxPool2d(x, kernelSize, read));
    assertNoExtra("MaxPool2d", arguments, 2);
  }
}

/** `F.avgPool2d` as a layer. */
export class AvgPool2d extends Stateless {
  constructor(kernelSize: Spatial, options?: AvgPoolOptions) {
    const read = readOptions("AvgPool2d", options, AVG_POOL_KEYS);
    super((x) => avgPool2d(x, kernelSize, read));
    assertNoExtra("AvgPool2d", arguments, 2);
  }
}

/** `F.adaptiveAvgPool2d` as a layer. */
export class AdaptiveAvgPool2d extends Stateless {
  constructor(outputSize: OutputSize) {
    super((x) => adaptiveAvgPool2d(x, outputSize));
    assertNoExtra("AdaptiveAvgPool2d", arguments, 1);
  }
}
