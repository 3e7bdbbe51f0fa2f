// The same random models as Hugging Face folders.
import { randomModel } from "./make-gguf.mjs";

const NAMES = {
  token_embd: "model.embed_tokens",
  output_norm: "model.norm",
  output: "lm_head",
  attn_norm: "input_layernorm",
  attn_q: "self_attn.q_proj",
  attn_k: "self_attn.k_proj",
  attn_v: "self_attn.v_proj",
  attn_output: "self_attn.o_proj",
  attn_q_norm: "self_attn.q_norm",
  attn_k_norm: "self_attn.k_norm",
  post_attention_norm: "post_attention_layernorm",
  post_ffw_norm: "post_feedforward_layernorm",
  ffn_gate: "mlp.gate_proj",
  ffn_up: "mlp.up_proj",
  ffn_down: "mlp.down_proj",
};
const DTYPES = { 0: "F32", 1: "F16", 30: "BF16" };

const json = (value) => Buffer.from(JSON.stringify(value));

function nameOf(name, arch) {
  const [, layer, part, kind] = /^(?:blk\.(\d+)\.)?(\w+)\.(\w+)$/.exec(name);
  const own = NAMES[part] ?? (arch === "gemma3" ? "pre_feedforward_layernorm" : "post_attention_layernorm");
  return `${layer ? `model.layers.${layer}.` : ""}${own}.${kind}`;
}

function safetensors(tensors) {
  let end = 0;
  const entries = tensors.map(({ name, dims, type, data }) => {
    end += data.length;
    return [name, { dtype: DTYPES[type], shape: dims.toReversed(), data_offsets: [end - data.length, end] }];
  });
  const header = json({ __metadata__: { format: "pt" }, ...Object.fromEntries(entries) });
  const length = Buffer.from(BigUint64Array.of(BigInt(header.length)).buffer);
  return Buffer.concat([length, header, ...tensors.map(({ data }) => data)]);
}

function tokenizerOf(tokens) {
  const special = tokens.slice(0, 3).map((content, id) => ({ id, content, special: true }));
  const vocab = Object.fromEntries(tokens.map((token, id) => [token, id]));
  return {
    added_tokens: special,
    normalizer: { type: "Replace", pattern: { String: " " }, content: "▁" },
    model: { type: "BPE", byte_fallback: true, unk_token: "<unk>", vocab, merges: [] },
  };
}

/** The files by name. `config` is laid over the settings that the shape gives, and `rename` changes each tensor's name. */
export function randomFolder({ shape, type, seed, config, shards = 1 }, rename = (name) => name) {
  const { metadata, tensors } = randomModel(shape, type, seed);
  const named = tensors.map((tensor) => ({ ...tensor, name: rename(nameOf(tensor.name, shape.arch)) }));
  const folder = {
    "config.json": json({
      model_type: shape.arch,
      vocab_size: shape.vocab,
      hidden_size: shape.width,
      intermediate_size: shape.ffn,
      num_hidden_layers: shape.layers,
      num_attention_heads: shape.heads,
      num_key_value_heads: shape.kv,
      head_dim: shape.head,
      max_position_embeddings: shape.context,
      rms_norm_eps: shape.eps,
      tie_word_embeddings: !shape.untied,
      ...config,
    }),
    "tokenizer.json": json(tokenizerOf(metadata["tokenizer.ggml.tokens"])),
  };
  if (shards === 1) return { ...folder, "model.safetensors": safetensors(named) };
  const fileOf = (i) => `model-0000${(i % shards) + 1}-of-0000${shards}.safetensors`;
  for (let shard = 0; shard < shards; shard++)
    folder[fileOf(shard)] = safetensors(named.filter((_, i) => i % shards === shard));
  const index = { metadata: {}, weight_map: Object.fromEntries(named.map(({ name }, i) => [name, fileOf(i)])) };
  return { ...folder, "model.safetensors.index.json": json(index) };
}
