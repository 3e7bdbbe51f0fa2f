// A model from a Hugging Face folder: config.json, a tokenizer, and safetensors.
import type { Folder, ReadOptions } from "@weft/nn";
import { readJson, readSafetensors, requireFile, type StoredTensor } from "@weft/nn/files";
import { ModelError, quote } from "../errors.js";
import type { GgmlType } from "../gguf/types.js";
import type { Config } from "../models/config.js";
import type { Weight, Weights } from "../models/weights.js";
import { loadWeight } from "../quant/weight.js";
import { vocabularyOfFolder } from "../tokenizer/from-json.js";
import { Tokenizer } from "../tokenizer/tokenizer.js";
import { configOfJson } from "./config-json.js";
import { assertWeightShape, FLOAT_TYPES, type ModelSource, vectorOf } from "./source.js";

const OUTER_NAMES: ReadonlyMap<string, string> = /* @__PURE__ */ new Map([
  ["embed_tokens", "token_embd"],
  ["norm", "output_norm"],
  ["lm_head", "output"],
]);

const BLOCK_NAMES: ReadonlyMap<string, string> = /* @__PURE__ */ new Map([
  ["input_layernorm", "attn_norm"],
  ["self_attn.q_proj", "attn_q"],
  ["self_attn.k_proj", "attn_k"],
  ["self_attn.v_proj", "attn_v"],
  ["self_attn.o_proj", "attn_output"],
  ["self_attn.q_norm", "attn_q_norm"],
  ["self_attn.k_norm", "attn_k_norm"],
  ["post_attention_layernorm", "ffn_norm"],
  ["pre_feedforward_layernorm", "ffn_norm"],
  ["post_feedforward_layernorm", "post_ffw_norm"],
  ["mlp.gate_proj", "ffn_gate"],
  ["mlp.up_proj", "ffn_up"],
  ["mlp.down_proj", "ffn_down"],
]);

/** What a model of text does not need: a table that the settings give, and the parts for images. */
const UNUSED = /\.rotary_emb\.inv_freq$|^(model\.)?(vision_tower|multi_modal_projector)\./;

/** GGUF's name for a tensor. */
function nameInGguf(name: string, { architecture }: Config): string {
  const [, layer, part, kind] =
    /^(?:model\.|language_model\.)*(?:layers\.(\d+)\.)?(.+)\.(weight|bias)$/.exec(name) ?? [];
  const isGemmaNorm = architecture === "gemma3" && part === "post_attention_layernorm";
  const known = isGemmaNorm ? "post_attention_norm" : (layer ? BLOCK_NAMES : OUTER_NAMES).get(part);
  if (!known)
    throw new ModelError(`loadLlm: the model has a tensor ${quote(name)}, for which ${architecture} has no place`);
  return `${layer ? `blk.${layer}.` : ""}${known}.${kind}`;
}

function typeOf({ name, dtype }: StoredTensor): GgmlType {
  const type = (["F32", "F16", "BF16"] as const).find((each) => FLOAT_TYPES[each] === dtype);
  if (type) return type;
  throw new ModelError(`loadLlm: the tensor ${quote(name)} is ${dtype}, and must be a float of up to 32 bits`);
}

async function weightOf(stored: StoredTensor, config: Config, device: Weights["device"]): Promise<Weight> {
  const { name, shape, elements } = stored;
  assertWeightShape(name, shape);
  const type = typeOf(stored);
  const bytes = new Uint8Array(elements.buffer, elements.byteOffset, elements.byteLength);
  if (shape.length === 2) return loadWeight({ name, type, shape, bytes }, { device });
  const vector = vectorOf(name, type, bytes, device);
  // Gemma stores a norm's scale as its difference from 1.
  return config.architecture === "gemma3" && name.endsWith("norm.weight") ? vector.add_(1) : vector;
}

/** The bytes of the embedding and the blocks' matrices in 16 bits, which is the narrowest that a folder's are held in. */
function leastBytes({ layers, width, hiddenWidth, heads, keyValueHeads, headWidth }: Config, tokens: number): number {
  const rowsInBlock = 2 * (heads + keyValueHeads) * headWidth + 3 * hiddenWidth;
  return 2 * width * (tokens + layers * rowsInBlock);
}

/** Opens a folder, and reads all but its weights. */
export async function openFolderModel(folder: Folder, options: ReadOptions): Promise<ModelSource> {
  const { signal } = options;
  const file = await requireFile("loadLlm", folder, "config.json", signal);
  const json = await readJson("loadLlm: config.json", file, { signal });
  const config = configOfJson(json);
  const tokenizer = new Tokenizer(await vocabularyOfFolder("loadLlm", folder, { signal }));
  return {
    config,
    tokenizer,
    bytes: leastBytes(config, tokenizer.size),
    async readInto(weights) {
      for await (const stored of readSafetensors(folder, options)) {
        if (UNUSED.test(stored.name)) continue;
        const name = nameInGguf(stored.name, config);
        if (weights.has(name)) throw new ModelError(`loadLlm: the tensor ${quote(stored.name)} is a second ${name}`);
        weights.add(name, await weightOf(stored, config, weights.device), { name: stored.name, type: typeOf(stored) });
      }
      if (json.tie_word_embeddings === false && !weights.has("output.weight")) {
        throw new ModelError(
          `loadLlm: the model lacks the tensor "lm_head.weight", and config.json says that the embedding is not tied to it`,
        );
      }
    },
    close() {},
  };
}
