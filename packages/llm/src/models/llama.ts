// Llama, and the many models that have its shape, such as SmolLM and TinyLlama.
import { F, Module } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import { type AttentionOptions, type Place, SelfAttention } from "./attention.js";
import type { Config } from "./config.js";
import { Decoder } from "./decoder.js";
import { GatedMlp, Norm } from "./layers.js";
import type { Weights } from "./weights.js";

/** Attention and then a gated MLP, each on a norm of what it adds to. */
export class LlamaBlock extends Module {
  readonly attentionNorm: Norm;
  readonly attention: SelfAttention;
  readonly mlpNorm: Norm;
  readonly mlp: GatedMlp;

  constructor(weights: Weights, name: string, config: Config, options?: AttentionOptions) {
    super();
    this.attentionNorm = new Norm(weights, `${name}.attn_norm`, config);
    this.attention = new SelfAttention(weights, name, config, options);
    this.mlpNorm = new Norm(weights, `${name}.ffn_norm`, config);
    this.mlp = new GatedMlp(weights, name, config, (x) => F.silu(x));
  }

  forward(input: Tensor, place: Place): Tensor {
    const x = input.add(this.attention.forward(this.attentionNorm.forward(input), place));
    return x.add(this.mlp.forward(this.mlpNorm.forward(x)));
  }
}

/** The `llama` architecture. */
export const llama = (weights: Weights, config: Config): Decoder =>
  new Decoder(weights, config, { block: (name) => new LlamaBlock(weights, name, config) });
