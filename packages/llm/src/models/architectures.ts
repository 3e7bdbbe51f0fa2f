import { ModelError, quote } from "../errors.js";
import type { Config } from "./config.js";
import type { Decoder } from "./decoder.js";
import { gemma3 } from "./gemma3.js";
import { llama } from "./llama.js";
import { qwen2, qwen3 } from "./qwen.js";
import type { Weights } from "./weights.js";

const ARCHITECTURES = { llama, qwen2, qwen3, gemma3 };

/** An architecture's name, as GGUF spells it. */
export type Architecture = keyof typeof ARCHITECTURES;

/** Throws unless weft has an architecture of this name. */
export function assertArchitecture(name: unknown): asserts name is Architecture {
  if (typeof name === "string" && Object.hasOwn(ARCHITECTURES, name)) return;
  const known = Object.keys(ARCHITECTURES).join(", ");
  throw new ModelError(`loadLlm: the model's architecture is ${quote(name)}, and weft has only ${known}`);
}

/** The model that a file's weights make. */
export function buildModel(weights: Weights, config: Config): Decoder {
  assertArchitecture(config.architecture);
  const model = ARCHITECTURES[config.architecture](weights, config);
  weights.assertAllTaken(config.architecture);
  return model;
}
