// The key-value cache, and what fills it. It is told a whole text each time and works only on what
// it does not hold, so no result depends on what was asked before.
import { dim, type Tensor, zeros } from "@weft/tensor";
import { realizeTogether } from "@weft/tensor/extend";
import type { LayerCache } from "../models/attention.js";
import type { Config } from "../models/config.js";
import type { Decoder } from "../models/decoder.js";
import { type Pipeline, pipelineOf } from "./pipeline.js";

// A longer prompt goes in chunks, which bounds the memory of its activations and the wait for a signal.
const CHUNK = 128;

/** The memory of a cache. */
export const cacheBytes = ({ layers, keyValueHeads, headWidth }: Config, length: number): number =>
  2 * layers * keyValueHeads * length * headWidth * Float32Array.BYTES_PER_ELEMENT;

/** The tokens that a model has read. */
export class Context {
  readonly #caches: readonly LayerCache[];
  readonly #readChunk: Pipeline;
  readonly #readOne: Pipeline;
  /** Those whose keys and values are in the cache. */
  #tokens: number[] = [];
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(
    model: Decoder,
    caches: readonly LayerCache[],
    readonly length: number,
  ) {
    const cache = { layers: caches, start: dim("start", { min: 0, max: length - 1 }) };
    this.#caches = caches;
    this.#readChunk = pipelineOf(model, { cache, count: dim("count", { max: Math.min(CHUNK, length) }) });
    this.#readOne = pipelineOf(model, { cache });
  }

  /** An empty context for so many tokens, with all its memory. */
  static async create(model: Decoder, { layers, keyValueHeads, headWidth }: Config, length: number): Promise<Context> {
    const { device } = model;
    const caches = Array.from({ length: layers }, () => zeros([2 * keyValueHeads, length, headWidth], { device }));
    const context = new Context(model, caches, length);
    try {
      await realizeTogether(caches);
    } catch (error) {
      context.dispose();
      throw error;
    }
    return context;
  }

  /**
   * The logits after the last of some tokens, of which there are from 1 to `length`. `isPrompt` says that they may have
   * several new ones. Calls take turns.
   */
  logitsAfter(tokens: readonly number[], isPrompt: boolean, signal?: AbortSignal): Promise<Float32Array> {
    const result = this.#queue.then(() => this.#read(tokens, isPrompt, signal));
    this.#queue = Promise.allSettled([result]).then(() => {});
    return result;
  }

  /** Drops what it holds, for when the model has changed. */
  clear(): void {
    this.#tokens = [];
  }

  dispose(): void {
    for (const cache of this.#caches) cache.dispose();
  }

  async #read(tokens: readonly number[], isPrompt: boolean, signal: AbortSignal | undefined): Promise<Float32Array> {
    for (;;) {
      signal?.throwIfAborted();
      const held = this.#tokens;
      // The last token is read even if it is held, since its logits are not.
      let start = 0;
      while (start < tokens.length - 1 && held[start] === tokens[start]) start++;
      held.length = start;
      const chunk = tokens.slice(start, start + CHUNK);
      const read = isPrompt || chunk.length > 1 ? this.#readChunk : this.#readOne;
      const logits = await download(read(chunk, start));
      held.push(...chunk);
      if (held.length === tokens.length) return logits;
    }
  }
}

async function download(logits: Tensor): Promise<Float32Array> {
  try {
    // A cast, since logits are float32.
    return (await logits.data()) as Float32Array;
  } finally {
    logits.dispose();
  }
}
