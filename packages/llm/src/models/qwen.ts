// Qwen's models, each of which is Llama with one change to attention.
import type { Config } from "./config.js";
import { Decoder } from "./decoder.js";
import { LlamaBlock, llama } from "./llama.js";
import type { Weights } from "./weights.js";

/** Qwen 2 and 2.5 add biases to the queries, keys and values. A projection takes one wherever the file has it. */
export const qwen2 = llama;

/** Qwen 3 drops those biases, and normalises each head of the queries and keys. */
export const qwen3 = (weights: Weights, config: Config): Decoder =>
  new Decoder(weights, config, { block: (name) => new LlamaBlock(weights, name, config, { hasHeadNorms: true }) });
