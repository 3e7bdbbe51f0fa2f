// A model from a GGUF file.
import type { ReadOptions } from "@weft/nn";
import type { GgufTensor } from "../gguf/header.js";
import { type Gguf, type GgufSource, openGguf } from "../gguf/load.js";
import { assertArchitecture } from "../models/architectures.js";
import type { Config, RopeScaling, SlidingWindow } from "../models/config.js";
import type { Weight, Weights } from "../models/weights.js";
import { formatOf, type LoadWeightOptions, loadWeight } from "../quant/weight.js";
import { vocabularyOfGguf } from "../tokenizer/from-gguf.js";
import { Tokenizer } from "../tokenizer/tokenizer.js";
import { checkedConfig, Settings } from "./settings.js";
import { assertWeightShape, type ModelSource, vectorOf } from "./source.js";

// Gemma 3's files leave these out.
const GEMMA_WINDOW_PERIOD = 6;
const GEMMA_WINDOW_BASE = 10_000;
const GEMMA_27B_LAYERS = 62;

function scalingOf(settings: Settings): RopeScaling | undefined {
  settings.expect("rope.scaling.type", "none", "linear", "yarn");
  settings.expect("rope.scaling.attn_factor", 1);
  const kind = settings.get("rope.scaling.type");
  const key = ["rope.scaling.factor", "rope.scale_linear"].find((each) => settings.get(each));
  if (kind === "none" || !key) return undefined;
  const factor = settings.number(key);
  if (kind !== "yarn") return { kind: "linear", factor };
  const trainedLength = settings.size("rope.scaling.original_context_length", settings.size("context_length"));
  return { kind, factor, trainedLength };
}

function windowOf(settings: Settings): SlidingWindow | undefined {
  if (!settings.get("attention.sliding_window")) return undefined;
  const key = "attention.sliding_window_pattern";
  const pattern = settings.get(key);
  const period = Array.isArray(pattern) ? 0 : settings.size(key, GEMMA_WINDOW_PERIOD);
  return {
    size: settings.size("attention.sliding_window"),
    rope: { base: settings.number("rope.freq_base_swa", GEMMA_WINDOW_BASE) },
    hasLayer: (layer) => (Array.isArray(pattern) ? Boolean(pattern[layer]) : (layer + 1) % period !== 0),
  };
}

function configOf(metadata: Gguf["metadata"]): Config {
  const architecture = metadata["general.architecture"];
  assertArchitecture(architecture);
  const settings = new Settings(metadata, "the file's metadata", `${architecture}.`);
  const layers = settings.size("block_count");
  const width = settings.size("embedding_length");
  const heads = settings.size("attention.head_count");
  const headWidth = settings.size("attention.key_length", width / heads);
  settings.expect("attention.value_length", headWidth);
  settings.expect("rope.dimension_count", headWidth);
  settings.expect("expert_count", 0);
  settings.expect("attention.causal", true);
  const isGemma = architecture === "gemma3";
  return checkedConfig({
    architecture,
    layers,
    width,
    heads,
    headWidth,
    hiddenWidth: settings.size("feed_forward_length"),
    keyValueHeads: settings.size("attention.head_count_kv", heads),
    contextLength: settings.size("context_length"),
    eps: settings.number("attention.layer_norm_rms_epsilon"),
    attentionScale: (isGemma && layers === GEMMA_27B_LAYERS ? width / heads : headWidth) ** -0.5,
    rope: { base: settings.number("rope.freq_base", 10_000), scaling: scalingOf(settings) },
    window: isGemma ? windowOf(settings) : undefined,
    logitCap:
      isGemma && settings.get("final_logit_softcapping") ? settings.number("final_logit_softcapping") : undefined,
  });
}

/** A Llama's file has the rows of a head's rotary pairs side by side. This puts them in two halves, as the others have. */
function inHalves(bytes: Uint8Array, rows: number, headWidth: number): Uint8Array {
  const result = new Uint8Array(bytes.length);
  const rowBytes = bytes.length / rows;
  for (let row = 0; row < rows; row++) {
    const within = row % headWidth;
    const place = row - within + (within >> 1) + ((within % 2) * headWidth) / 2;
    result.set(bytes.subarray(row * rowBytes, (row + 1) * rowBytes), place * rowBytes);
  }
  return result;
}

/** Opens a GGUF model, and checks all that its header can show. */
export async function openGgufModel(
  source: GgufSource,
  { formats, ...reading }: ReadOptions & Pick<LoadWeightOptions, "formats">,
): Promise<ModelSource> {
  const file = await openGguf("loadLlm", source, reading);
  let buffer: Uint8Array | undefined;

  async function read(tensor: GgufTensor, start = 0, end = tensor.byteLength): Promise<Uint8Array> {
    if (!buffer || buffer.length < end - start) buffer = new Uint8Array(end - start);
    return file.read(tensor, { start, end, buffer });
  }

  async function weightOf(tensor: GgufTensor, config: Config, device: Weights["device"]): Promise<Weight> {
    const { name, type, shape } = tensor;
    const isPaired = config.architecture === "llama" && /\.attn_[qk]\./.test(name) && shape[0] % config.headWidth === 0;
    const whole = isPaired ? inHalves(await read(tensor), shape[0], config.headWidth) : undefined;
    if (shape.length === 1) return vectorOf(name, type, whole ?? (await read(tensor)), device);
    const bytes = whole ?? ((start: number, end: number) => read(tensor, start, end));
    return loadWeight({ name, type, shape, bytes }, { device, formats });
  }

  try {
    const config = configOf(file.metadata);
    for (const tensor of file.tensors) {
      assertWeightShape(tensor.name, tensor.shape);
      formatOf("loadLlm", tensor, formats);
    }
    return {
      config,
      tokenizer: new Tokenizer(vocabularyOfGguf("loadLlm", file.metadata)),
      bytes: file.tensors.reduce((sum, { byteLength }) => sum + byteLength, 0),
      async readInto(weights) {
        for (const tensor of file.tensors)
          weights.add(tensor.name, await weightOf(tensor, config, weights.device), tensor);
      },
      close: file.close,
    };
  } catch (error) {
    file.close();
    throw error;
  }
}
