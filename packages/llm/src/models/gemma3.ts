// Gemma 3's text model. Most of its layers attend to a sliding window.
import { F, Module } from "@weft/nn";
import type { Tensor } from "@weft/tensor";
import { type Place, SelfAttention } from "./attention.js";
import type { Config } from "./config.js";
import { Decoder } from "./decoder.js";
import { GatedMlp, Norm } from "./layers.js";
import type { Weights } from "./weights.js";

/** Attention and then a gated MLP, each between two norms. */
class Gemma3Block extends Module {
  readonly attentionNorm: Norm;
  readonly attention: SelfAttention;
  readonly postAttentionNorm: Norm;
  readonly mlpNorm: Norm;
  readonly mlp: GatedMlp;
  readonly postMlpNorm: Norm;

  constructor(weights: Weights, name: string, config: Config, window: number | undefined) {
    super();
    this.attentionNorm = new Norm(weights, `${name}.attn_norm`, config);
    this.attention = new SelfAttention(weights, name, config, { hasHeadNorms: true, window });
    this.postAttentionNorm = new Norm(weights, `${name}.post_attention_norm`, config);
    this.mlpNorm = new Norm(weights, `${name}.ffn_norm`, config);
    this.mlp = new GatedMlp(weights, name, config, (x) => F.gelu(x, { approximate: "tanh" }));
    this.postMlpNorm = new Norm(weights, `${name}.post_ffw_norm`, config);
  }

  forward(input: Tensor, place: Place): Tensor {
    const attended = this.attention.forward(this.attentionNorm.forward(input), place);
    const x = input.add(this.postAttentionNorm.forward(attended));
    return x.add(this.postMlpNorm.forward(this.mlp.forward(this.mlpNorm.forward(x))));
  }
}

/** The `gemma3` architecture. */
export const gemma3 = (weights: Weights, config: Config): Decoder =>
  new Decoder(weights, config, {
    block: (name, window) => new Gemma3Block(weights, name, config, window),
    embeddingScale: Math.sqrt(config.width),
  });
