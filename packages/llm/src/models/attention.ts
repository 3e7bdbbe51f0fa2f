// Causal attention with grouped heads and rotary positions, with or without a cache.
import { F, Module } from "@weft/nn";
import { arange, cat, type SizeLike, type Tensor } from "@weft/tensor";
import { sizeAdd, sizeMax, sizeSub } from "@weft/tensor/extend";
import type { Config } from "./config.js";
import { Norm, Projection } from "./layers.js";
import { type Rotation, rotate } from "./rope.js";
import type { Weights } from "./weights.js";

/** One layer's keys and then its values, `[2 * keyValueHeads, contextLength, headWidth]`, so that one write does both. */
export type LayerCache = Tensor;

/** Where in a text some tokens are. */
export interface Place {
  /** The position of the first. The cache holds all that came before it. */
  readonly start: SizeLike;
  readonly rotation: Rotation;
  readonly cache: LayerCache | undefined;
}

/** What sets one architecture's attention apart. */
export interface AttentionOptions {
  /** Whether each head of the queries and keys is normalised. */
  readonly hasHeadNorms?: boolean;
  /** A query sees only so many of the latest positions, its own included. */
  readonly window?: number | undefined;
}

/** One layer's attention. */
export class SelfAttention extends Module {
  readonly query: Projection;
  readonly key: Projection;
  readonly value: Projection;
  readonly output: Projection;
  readonly queryNorm: Norm | undefined;
  readonly keyNorm: Norm | undefined;
  readonly #config: Config;
  readonly #window: number | undefined;

  constructor(weights: Weights, block: string, config: Config, { hasHeadNorms, window }: AttentionOptions = {}) {
    super();
    const { width, heads, keyValueHeads, headWidth } = config;
    this.query = new Projection(weights, `${block}.attn_q`, width, heads * headWidth);
    this.key = new Projection(weights, `${block}.attn_k`, width, keyValueHeads * headWidth);
    this.value = new Projection(weights, `${block}.attn_v`, width, keyValueHeads * headWidth);
    this.output = new Projection(weights, `${block}.attn_output`, heads * headWidth, width);
    this.queryNorm = hasHeadNorms ? new Norm(weights, `${block}.attn_q_norm`, config, headWidth) : undefined;
    this.keyNorm = hasHeadNorms ? new Norm(weights, `${block}.attn_k_norm`, config, headWidth) : undefined;
    this.#config = config;
    this.#window = window;
  }

  /** `x` is `[..., tokens, width]`. With a cache it has no batch, and its keys and values are written there. */
  forward(x: Tensor, { start, rotation, cache }: Place): Tensor {
    const headsOf = (projection: Projection, norm?: Norm): Tensor => {
      const heads = projection.forward(x).reshape([...x.size().slice(0, -1), -1, this.#config.headWidth]);
      return norm ? norm.forward(heads) : heads;
    };
    const query = rotate(headsOf(this.query, this.queryNorm), rotation).transpose(-3, -2);
    const key = rotate(headsOf(this.key, this.keyNorm), rotation).transpose(-3, -2);
    const value = headsOf(this.value).transpose(-3, -2);
    let [keys, values] = [key, value];
    if (cache) {
      // The slice that is attended to checks the end on the host, and the clamp spares the device that check.
      const end = sizeAdd(start, x.size(-2));
      const positions = arange(start, end, { dtype: "int32", device: x.device }).clamp(0, cache.shape[1] - 1);
      cache.indexCopy_(1, positions, cat([key, value]));
      [keys, values] = cache.chunk(2);
    }
    const attended = this.#attend(query, keys, values, start);
    return this.output.forward(attended.transpose(-3, -2).flatten(-2));
  }

  /** Attends to the keys that the queries can see, of those from position 0 on. */
  #attend(query: Tensor, keys: Tensor, values: Tensor, start: SizeLike): Tensor {
    const window = this.#window;
    const end = sizeAdd(start, query.size(-2));
    const first = window === undefined ? 0 : sizeMax(sizeSub(start, window - 1), 0);
    const [key, value] = [keys, values].map((x) => x.narrow(-2, first, sizeSub(end, first)));
    const options = { scale: this.#config.attentionScale, enableGqa: true };
    if (query.size(-2) === 1) return F.scaledDotProductAttention(query, key, value, options);
    if (start === 0 && window === undefined) {
      return F.scaledDotProductAttention(query, key, value, { ...options, isCausal: true });
    }
    const from = (position: SizeLike): Tensor => arange(position, end, { dtype: "int32", device: query.device });
    const distance = from(start).unsqueeze(1).sub(from(first));
    const attnMask = window === undefined ? distance.ge(0) : distance.ge(0).logicalAnd(distance.lt(window));
    return F.scaledDotProductAttention(query, key, value, { ...options, attnMask });
  }
}
