// A Hugging Face config.json, as versions 4 and 5 of transformers write it.
import { isObject, type JsonObject } from "../json.js";
import { assertArchitecture } from "../models/architectures.js";
import type { Config, RopeConfig, RopeScaling, SlidingWindow } from "../models/config.js";
import { checkedConfig, Settings } from "./settings.js";

const WHERE = "config.json";

/** What transformers takes a missing setting to be. A file for images and text leaves out most of the text's. */
const DEFAULTS: Readonly<Record<string, JsonObject>> = {
  llama: { max_position_embeddings: 2048 },
  qwen2: { max_position_embeddings: 32_768 },
  qwen3: { max_position_embeddings: 32_768, head_dim: 128 },
  gemma3: {
    max_position_embeddings: 131_072,
    head_dim: 256,
    num_attention_heads: 8,
    num_key_value_heads: 4,
    query_pre_attn_scalar: 256,
    rope_theta: 1_000_000,
    sliding_window: 4096,
  },
};

function scalingOf(rope: Settings, contextLength: number): RopeScaling | undefined {
  const key = rope.get("rope_type") === undefined ? "type" : "rope_type";
  rope.expect(key, "default", "linear", "llama3", "yarn");
  const kind = rope.get(key);
  const trainedLength = rope.size("original_max_position_embeddings", contextLength);
  if (kind === "linear") return { kind, factor: rope.number("factor") };
  if (kind === "llama3") {
    const lowFrequencyFactor = rope.number("low_freq_factor");
    const highFrequencyFactor = rope.number("high_freq_factor");
    return { kind, factor: rope.number("factor"), lowFrequencyFactor, highFrequencyFactor, trainedLength };
  }
  if (kind !== "yarn") return undefined;
  rope.expect("beta_fast", 32);
  rope.expect("beta_slow", 1);
  rope.expect("truncate", true);
  for (const other of ["attention_factor", "mscale"]) rope.expect(other, null);
  return { kind, factor: rope.number("factor"), trainedLength };
}

function ropeOf(parameters: unknown, base: number, contextLength: number): RopeConfig {
  const rope = new Settings(isObject(parameters) ? parameters : {}, `the rope settings of ${WHERE}`);
  rope.expect("partial_rotary_factor", 1);
  return { base: rope.number("rope_theta", base), scaling: scalingOf(rope, contextLength) };
}

function windowOf(settings: Settings, rope: RopeConfig): SlidingWindow {
  const types = settings.get("layer_types");
  const period = settings.size("sliding_window_pattern", 6);
  return {
    size: settings.size("sliding_window"),
    rope,
    hasLayer: (layer) => (Array.isArray(types) ? types[layer] === "sliding_attention" : (layer + 1) % period !== 0),
  };
}

/** The settings of a config.json. */
export function configOfJson(json: JsonObject): Config {
  const architecture = json.model_type === "gemma3_text" ? "gemma3" : json.model_type;
  assertArchitecture(architecture);
  const text = isObject(json.text_config) ? json.text_config : json;
  const settings = new Settings({ ...DEFAULTS[architecture], ...text }, WHERE);
  const isGemma = architecture === "gemma3";
  new Settings(json, WHERE).expect("quantization_config", null);
  if (isGemma) settings.expect("hidden_activation", "gelu_pytorch_tanh");
  else settings.expect("hidden_act", "silu");
  settings.expect("use_sliding_window", false);
  settings.expect("use_bidirectional_attention", false);
  settings.expect("partial_rotary_factor", 1);

  const width = settings.size("hidden_size");
  const heads = settings.size("num_attention_heads");
  const headWidth = settings.size("head_dim", width / heads);
  const contextLength = settings.size("max_position_embeddings");
  const parameters = settings.get("rope_parameters") ?? settings.get("rope_scaling");
  const { full_attention: ofWhole = parameters, sliding_attention: ofWindow } = isObject(parameters) ? parameters : {};
  const windowBase = settings.number("rope_local_base_freq", 10_000);
  return checkedConfig({
    architecture,
    width,
    heads,
    headWidth,
    contextLength,
    layers: settings.size("num_hidden_layers"),
    hiddenWidth: settings.size("intermediate_size"),
    keyValueHeads: settings.size("num_key_value_heads", heads),
    eps: settings.number("rms_norm_eps", 1e-6),
    attentionScale: (isGemma ? settings.number("query_pre_attn_scalar") : headWidth) ** -0.5,
    rope: ropeOf(ofWhole, settings.number("rope_theta", 10_000), contextLength),
    window: isGemma ? windowOf(settings, ropeOf(ofWindow, windowBase, contextLength)) : undefined,
    logitCap:
      isGemma && settings.get("final_logit_softcapping") ? settings.number("final_logit_softcapping") : undefined,
  });
}
