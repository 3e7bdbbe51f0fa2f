import { ShapeError, type Tensor } from "@weft/tensor";
import { assertNoExtra, choice, composite, readOptions, wholeNumber } from "@weft/tensor/extend";
import {
  CONV_KEYS,
  CONV_TRANSPOSE_KEYS,
  type ConvOptions,
  type ConvTransposeOptions,
  conv1d,
  conv2d,
  conv3d,
  convTranspose1d,
  convTranspose2d,
  geometryOf,
  transposedGeometryOf,
} from "../functional/conv.js";
import { type PadOptions, pad } from "../functional/pad.js";
import { perDimension, type Spatial } from "../functional/windows.js";
import { Module } from "../module.js";
import { LAYER_KEYS, type LayerOptions, weightAndBias } from "./initialise.js";

/** The options of `Conv1d`, `Conv2d` and `Conv3d`. */
export interface ConvLayerOptions extends ConvOptions, LayerOptions {
  /** What the padding holds, as in `F.pad`: zeros unless given. */
  readonly paddingMode?: "zeros" | Exclude<PadOptions["mode"], "constant">;
}

/** The options of `ConvTranspose1d` and `ConvTranspose2d`. */
export interface ConvTransposeLayerOptions extends ConvTransposeOptions, LayerOptions {}

function assertGrouped(name: string, groups: number, counts: Record<string, number>): void {
  for (const [label, channels] of Object.entries(counts)) {
    if (wholeNumber(name, label, channels, 0) % groups === 0) continue;
    throw new ShapeError(`${name}: ${label} is ${channels}, which does not divide into ${groups} groups`);
  }
}

type Convolution<Options> = (x: Tensor, weight: Tensor, bias: Tensor | null, options: Options) => Tensor;

abstract class Conv extends Module {
  /** Its shape is [outChannels, inChannels / groups, ...kernelSize]. */
  weight: Tensor;
  bias: Tensor | null;
  readonly #apply: (x: Tensor) => Tensor;

  protected constructor(
    count: number,
    convolve: Convolution<ConvOptions>,
    readonly inChannels: number,
    readonly outChannels: number,
    kernelSize: Spatial,
    options?: ConvLayerOptions,
  ) {
    super();
    const name = `Conv${count}d`;
    const read = readOptions(name, options, [...CONV_KEYS, "paddingMode", ...LAYER_KEYS]);
    const { bias, device, dtype, paddingMode: mode = "zeros", ...rest } = read;
    const [kernel, sliding] = [perDimension(name, "kernelSize", kernelSize, count, 1), structuredClone(rest)];
    const { groups, slides } = geometryOf(name, kernel, sliding);
    choice(name, "paddingMode", mode, ["zeros", "reflect", "replicate", "circular"]);
    assertGrouped(name, groups, { inChannels, outChannels });
    [this.weight, this.bias] = weightAndBias(name, [outChannels, inChannels / groups, ...kernel], {
      bias,
      device,
      dtype,
    });
    const widths = slides.toReversed().flatMap(({ before, after }) => [before, after]);
    this.#apply = (x) =>
      mode === "zeros"
        ? convolve(x, this.weight, this.bias, sliding)
        : composite(() => convolve(pad(x, widths, { mode }), this.weight, this.bias, { ...sliding, padding: 0 }));
  }

  /** Maps [batch, inChannels, ...] to [batch, outChannels, ...]. The batch may be left out. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return this.#apply(x);
  }
}

abstract class ConvTranspose extends Module {
  /** Its shape is [inChannels, outChannels / groups, ...kernelSize]. */
  weight: Tensor;
  bias: Tensor | null;
  readonly #apply: (x: Tensor) => Tensor;

  protected constructor(
    count: number,
    convolve: Convolution<ConvTransposeOptions>,
    readonly inChannels: number,
    readonly outChannels: number,
    kernelSize: Spatial,
    options?: ConvTransposeLayerOptions,
  ) {
    super();
    const name = `ConvTranspose${count}d`;
    const { bias, device, dtype, ...rest } = readOptions(name, options, [...CONV_TRANSPOSE_KEYS, ...LAYER_KEYS]);
    const [kernel, sliding] = [perDimension(name, "kernelSize", kernelSize, count, 1), structuredClone(rest)];
    const { groups } = transposedGeometryOf(name, kernel, sliding);
    assertGrouped(name, groups, { inChannels, outChannels });
    const shape = [inChannels, outChannels / groups, ...kernel];
    [this.weight, this.bias] = weightAndBias(name, shape, { bias, device, dtype }, outChannels);
    this.#apply = (x) => convolve(x, this.weight, this.bias, sliding);
  }

  /** Maps [batch, inChannels, ...] to [batch, outChannels, ...]. The batch may be left out. */
  forward(x: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    return this.#apply(x);
  }
}

/** A convolution over signals. */
export class Conv1d extends Conv {
  constructor(inChannels: number, outChannels: number, kernelSize: Spatial, options?: ConvLayerOptions) {
    super(1, conv1d, inChannels, outChannels, kernelSize, options);
    assertNoExtra("Conv1d", arguments, 4);
  }
}

/** A convolution over images. */
export class Conv2d extends Conv {
  constructor(inChannels: number, outChannels: number, kernelSize: Spatial, options?: ConvLayerOptions) {
    super(2, conv2d, inChannels, outChannels, kernelSize, options);
    assertNoExtra("Conv2d", arguments, 4);
  }
}

/** A convolution over volumes. */
export class Conv3d extends Conv {
  constructor(inChannels: number, outChannels: number, kernelSize: Spatial, options?: ConvLayerOptions) {
    super(3, conv3d, inChannels, outChannels, kernelSize, options);
    assertNoExtra("Conv3d", arguments, 4);
  }
}

/** A transposed convolution, which enlarges signals. */
export class ConvTranspose1d extends ConvTranspose {
  constructor(inChannels: number, outChannels: number, kernelSize: Spatial, options?: ConvTransposeLayerOptions) {
    super(1, convTranspose1d, inChannels, outChannels, kernelSize, options);
    assertNoExtra("ConvTranspose1d", arguments, 4);
  }
}

/** A transposed convolution, which enlarges images. */
export class ConvTranspose2d extends ConvTranspose {
  constructor(inChannels: number, outChannels: number, kernelSize: Spatial, options?: ConvTransposeLayerOptions) {
    super(2, convTranspose2d, inChannels, outChannels, kernelSize, options);
    assertNoExtra("ConvTranspose2d", arguments, 4);
  }
}
