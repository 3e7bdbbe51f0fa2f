// A GPT-2 style transformer. Training attends over a whole window, and decoding over a cache of keys and values.
import { Embedding, F, LayerNorm, Linear, Module } from "@weft/nn";
import { arange, noGrad, type Tensor, zeros } from "@weft/tensor";

/** The sizes of a model. */
export interface Architecture {
  /** The most characters that it sees at once. */
  readonly context: number;
  readonly width: number;
  readonly heads: number;
  readonly layers: number;
  readonly dropout: number;
}

/** One layer's keys and values for every position, each of shape [1, heads, context, width / heads]. */
export type LayerCache = readonly [keys: Tensor, values: Tensor];

type Attend = (query: Tensor, key: Tensor, value: Tensor) => Tensor;

class Block extends Module {
  ln1: LayerNorm;
  qkv: Linear;
  proj: Linear;
  ln2: LayerNorm;
  fc1: Linear;
  fc2: Linear;

  constructor(readonly architecture: Architecture) {
    super();
    const { width } = architecture;
    this.ln1 = new LayerNorm(width);
    this.qkv = new Linear(width, 3 * width);
    this.proj = new Linear(width, width);
    this.ln2 = new LayerNorm(width);
    this.fc1 = new Linear(width, 4 * width);
    this.fc2 = new Linear(4 * width, width);
  }

  forward(x: Tensor, attend: Attend): Tensor {
    const [[batch, length], { heads, dropout }] = [x.shape, this.architecture];
    const drop = (y: Tensor): Tensor => F.dropout(y, { p: dropout, training: this.training });
    const parts = this.qkv.forward(this.ln1.forward(x)).chunk(3, { dim: -1 });
    const [query, key, value] = parts.map((part) => part.reshape([batch, length, heads, -1]).transpose(1, 2));
    const mixed = x.add(drop(this.proj.forward(attend(query, key, value).transpose(1, 2).reshape(x.shape))));
    const hidden = F.gelu(this.fc1.forward(this.ln2.forward(mixed)), { approximate: "tanh" });
    return mixed.add(drop(this.fc2.forward(hidden)));
  }
}

/** Predicts each next token from those before it. */
export class Gpt extends Module {
  wte: Embedding;
  wpe: Embedding;
  blocks: Block[];
  ln_f: LayerNorm;
  head: Linear;

  constructor(
    vocabularySize: number,
    readonly architecture: Architecture,
  ) {
    super();
    const { context, width, layers } = architecture;
    this.wte = new Embedding(vocabularySize, width);
    this.wpe = new Embedding(context, width);
    this.blocks = Array.from({ length: layers }, () => new Block(architecture));
    this.ln_f = new LayerNorm(width);
    this.head = new Linear(width, vocabularySize, { bias: false });
    // Embeddings of variance 1 would drown what the blocks add, and take long to move.
    noGrad(() => {
      for (const { weight } of [this.wte, this.wpe]) weight.mul_(0.1);
    });
  }

  /** Maps tokens of shape [batch, length] to logits of shape [batch, length, vocabulary]. */
  forward(tokens: Tensor): Tensor {
    const x = this.wte.forward(tokens).add(this.wpe.weight.narrow(0, 0, tokens.shape[1]));
    return this.#logits(x, () => (q, k, v) => F.scaledDotProductAttention(q, k, v, { isCausal: true }));
  }

  /** A cache for `decode`. */
  emptyCache(): LayerCache[] {
    const { context, width, heads } = this.architecture;
    const empty = (): Tensor => zeros([1, heads, context, width / heads], { device: this.head.weight.device });
    return this.blocks.map(() => [empty(), empty()]);
  }

  /**
   * The logits that follow one token, whose keys and values it writes to the cache. The token and its position are
   * tensors of shape [1], and a mask hides the rest of the cache: so no shape changes, and `jit` traces this once.
   */
  decode(token: Tensor, position: Tensor, cache: readonly LayerCache[]): Tensor {
    const x = this.wte.forward(token).add(this.wpe.forward(position)).unsqueeze(0);
    const attnMask = arange(this.architecture.context, { device: x.device }).le(position);
    return this.#logits(x, (layer) => (query, key, value) => {
      const [keys, values] = cache[layer];
      keys.indexCopy_(2, position, key);
      values.indexCopy_(2, position, value);
      return F.scaledDotProductAttention(query, keys, values, { attnMask });
    }).flatten();
  }

  #logits(embedded: Tensor, attendIn: (layer: number) => Attend): Tensor {
    const last = this.blocks.reduce((x, block, layer) => block.forward(x, attendIn(layer)), embedded);
    return this.head.forward(this.ln_f.forward(last));
  }
}
