// What every architecture has round its blocks: an embedding before them, and a norm and the logits after.
import { Module, type PackedMatrix } from "@weft/nn";
import { arange, type SizeLike, type Tensor } from "@weft/tensor";
import { sizeAdd } from "@weft/tensor/extend";
import type { Place } from "./attention.js";
import type { Config } from "./config.js";
import { Norm, type Projection, projectionsOf } from "./layers.js";
import { Rope, type Rotation } from "./rope.js";
import type { Description, Weights } from "./weights.js";

/** One of a decoder's layers. */
export interface Block extends Module {
  forward(x: Tensor, place: Place): Tensor;
}

/** For the layers that see all earlier positions, and for those with a sliding window. */
export type Rotations = { readonly whole: Rotation; readonly windowed?: Rotation };

/** What sets one architecture apart. */
export interface DecoderOptions {
  /** Makes the block whose tensors' names begin so. `window` is the size of its sliding window, if it has one. */
  block(name: string, window: number | undefined): Block;
  /** Multiplies the embeddings. */
  readonly embeddingScale?: number;
}

/** A decoder-only transformer. */
export class Decoder extends Module {
  readonly embedding: PackedMatrix;
  readonly blocks: Block[] = [];
  readonly norm: Norm;
  /** It is the embedding too, if the file has no other. */
  readonly head: PackedMatrix;
  readonly rope: Rope;
  readonly windowRope: Rope | undefined;
  /** For each block, what it was made from, and what an adapter may have changed since. */
  readonly #origins: { weights: Description; window: number | undefined; projections: Projection[] }[] = [];
  readonly #config: Config;
  readonly #embeddingScale: number;

  constructor(weights: Weights, config: Config, { block, embeddingScale = 1 }: DecoderOptions) {
    super();
    const { layers, width, headWidth, rope, window } = config;
    this.embedding = weights.matrix("token_embd.weight", undefined, width);
    for (let layer = 0; layer < layers; layer++) {
      const size = window?.hasLayer(layer) ? window.size : undefined;
      const made = block(`blk.${layer}`, size);
      this.blocks.push(made);
      this.#origins.push({
        weights: weights.describe(`blk.${layer}.`),
        window: size,
        projections: projectionsOf(made),
      });
    }
    this.norm = new Norm(weights, "output_norm", config);
    const isTied = !weights.has("output.weight");
    this.head = isTied ? this.embedding : weights.matrix("output.weight", this.embedding.shape[0], width);
    this.rope = new Rope(rope, headWidth, weights.device, weights.optionalVector("rope_freqs.weight", headWidth / 2));
    this.windowRope = window && new Rope(window.rope, headWidth, weights.device);
    this.#config = config;
    this.#embeddingScale = embeddingScale;
  }

  get device(): Tensor["device"] {
    return this.norm.weight.device;
  }

  /** All that sets one block apart from the others, as a tree for `sharedJit`. */
  describeBlock(layer: number): unknown {
    const { weights, window, projections } = this.#origins[layer];
    return [weights, window, projections.map(({ update }) => update && [update.a, update.b, update.scale])];
  }

  /** The first hidden states, for `[..., tokens]`. */
  embed(tokens: Tensor): Tensor {
    return this.embedding.rows(tokens).mul(this.#embeddingScale);
  }

  /** The rotations for so many positions from `start` on. */
  rotationsFor(start: SizeLike, count: SizeLike): Rotations {
    const positions = arange(start, sizeAdd(start, count), { dtype: "int32", device: this.device });
    const whole = this.rope.forward(positions);
    return this.windowRope ? { whole, windowed: this.windowRope.forward(positions) } : { whole };
  }

  /** The rotation that one layer uses. */
  rotationOf(layer: number, { whole, windowed = whole }: Rotations): Rotation {
    return this.#config.window?.hasLayer(layer) ? windowed : whole;
  }

  /** The logits for hidden states. */
  logitsOf(hidden: Tensor): Tensor {
    const { logitCap } = this.#config;
    const logits = this.head.forward(this.norm.forward(hidden));
    return logitCap ? logits.div(logitCap).tanh().mul(logitCap) : logits;
  }

  /** The logits after each of `[..., tokens]`. */
  forward(tokens: Tensor): Tensor {
    const rotations = this.rotationsFor(0, tokens.size(-1));
    let x = this.embed(tokens);
    for (const [layer, block] of this.blocks.entries()) {
      x = block.forward(x, { start: 0, rotation: this.rotationOf(layer, rotations), cache: undefined });
    }
    return this.logitsOf(x);
  }
}
