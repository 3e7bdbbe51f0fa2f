import type { Folder, ReadOptions } from "@weft/nn";
import { isFolder } from "@weft/nn/files";
import { OutOfMemoryError, type Tensor } from "@weft/tensor";
import { assertNoExtra, deviceArgument, readOptions, realizeTogether, wholeNumber } from "@weft/tensor/extend";
import { Context, cacheBytes } from "../generation/context.js";
import type { GgufSource } from "../gguf/load.js";
import { Llm } from "../llm.js";
import { buildModel } from "../models/architectures.js";
import { Weights } from "../models/weights.js";
import type { LoadWeightOptions } from "../quant/weight.js";
import { openFolderModel } from "./folder.js";
import { openGgufModel } from "./gguf.js";
import type { ModelSource } from "./source.js";

/** The options of `loadLlm`. */
export interface LoadLlmOptions extends ReadOptions, LoadWeightOptions {
  /** The most tokens of a prompt and its reply together. By default the model's own limit, but at most 4,096. */
  readonly contextLength?: number;
}

const NAME = "loadLlm";
const DEFAULT_CONTEXT = 4096;

const inMebibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20).toLocaleString("en")} MiB`;

/** A processor's one heap is as large as its largest buffer. A GPU does not say how much it holds in all. */
function assertRoom(device: Tensor["device"], { config, bytes }: ModelSource, contextLength: number): void {
  const { workgroups, texels } = device.renderer.target;
  const cache = cacheBytes(config, contextLength);
  const limit = device.runtime.maxBufferBytes;
  if (workgroups || texels || bytes + cache <= limit) return;
  const advice = bytes < limit ? "lower contextLength" : "use a smaller model or type";
  throw new OutOfMemoryError(
    `${NAME}: the model is too large for ${device.name}, which holds ${inMebibytes(limit)}: the weights take at least ` +
      `${inMebibytes(bytes)} and a cache of ${contextLength} tokens takes ${inMebibytes(cache)}; ${advice}`,
  );
}

async function build(source: ModelSource, weights: Weights, contextLength: number): Promise<Llm> {
  const { config, tokenizer } = source;
  assertRoom(weights.device, source, contextLength);
  await source.readInto(weights);
  const model = buildModel(weights, config);
  await realizeTogether(model.buffers());
  const context = await Context.create(model, config, contextLength);
  return new Llm({ config, tokenizer, model, context, weights });
}

/**
 * Loads a language model from a GGUF file, the parts of a split one, or a Hugging Face folder of safetensors. It reads
 * a tensor at a time, and a load that fails frees what it made.
 */
export async function loadLlm(source: GgufSource | Folder, options?: LoadLlmOptions): Promise<Llm> {
  assertNoExtra(NAME, arguments, 2);
  const keys = ["device", "contextLength", "formats", "onProgress", "signal"] as const;
  const { device, contextLength, formats, ...reading } = readOptions(NAME, options, keys);
  const weights = new Weights(deviceArgument(NAME, device));
  if (contextLength !== undefined) wholeNumber(NAME, "contextLength", contextLength, 2);
  const opened = isFolder(source)
    ? await openFolderModel(source, reading)
    : await openGgufModel(source, { ...reading, formats });
  try {
    return await build(opened, weights, contextLength ?? Math.min(opened.config.contextLength, DEFAULT_CONTEXT));
  } catch (error) {
    weights.dispose();
    throw error;
  } finally {
    opened.close();
  }
}
