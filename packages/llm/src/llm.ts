import type { FileSource, ReadOptions } from "@weft/nn";
import { dim, ShapeError, Tensor } from "@weft/tensor";
import { assertNoExtra, readOptions, show } from "@weft/tensor/extend";
import { Adapter, type AdapterOptions, newAdapter, readAdapter } from "./adapter.js";
import type { ChatMessage, ChatOptions } from "./chat/template.js";
import type { Context } from "./generation/context.js";
import { GENERATE_OPTIONS, type GenerateOptions, generate, type Reply } from "./generation/generate.js";
import { type Pipeline, pipelineOf } from "./generation/pipeline.js";
import type { Config } from "./models/config.js";
import type { Decoder } from "./models/decoder.js";
import { projectionsOf } from "./models/layers.js";
import type { Weights } from "./models/weights.js";
import type { Tokenizer } from "./tokenizer/tokenizer.js";

/** A text, or its tokens. */
export type Prompt = string | ArrayLike<number>;

/** @internal */
export interface Parts {
  readonly config: Config;
  readonly tokenizer: Tokenizer;
  readonly weights: Weights;
  readonly model: Decoder;
  readonly context: Context;
}

/** A language model on a device, with its tokenizer and its cache. `loadLlm` makes one. */
export class Llm {
  readonly tokenizer: Tokenizer;
  readonly device: Tensor["device"];
  /** `"llama"`, `"qwen2"`, `"qwen3"` or `"gemma3"`. */
  readonly architecture: string;
  /** The most tokens of a prompt and its reply together. */
  readonly contextLength: number;
  /** How many logits a position has. */
  readonly vocabularySize: number;
  #parts: Parts | undefined;
  #adapter: Adapter | undefined;
  readonly #logits: Pipeline;

  /** @internal */
  constructor(parts: Parts) {
    const { config, tokenizer, weights, model, context } = parts;
    this.tokenizer = tokenizer;
    this.device = weights.device;
    this.architecture = config.architecture;
    this.contextLength = context.length;
    this.vocabularySize = model.head.shape[0];
    this.#parts = parts;
    this.#logits = pipelineOf(model, { count: dim("tokens", { max: context.length }) });
  }

  /** @internal */
  get context(): Context {
    return this.#living("context").context;
  }

  /** Goes on with a text. What the prompt shares with the last text is not read again. */
  generate(prompt: Prompt, options?: GenerateOptions): Reply {
    assertNoExtra("generate", arguments, 2);
    const given = readOptions("generate", options, GENERATE_OPTIONS);
    return this.#reply("generate", this.#tokensOf("generate", prompt), true, given);
  }

  /** The assistant's next turn, by the model's chat template. Earlier turns that the cache holds are not read again. */
  chat(messages: readonly ChatMessage[], options?: GenerateOptions & ChatOptions): Reply {
    assertNoExtra("chat", arguments, 2);
    const keys = [...GENERATE_OPTIONS, "template", "variables", "addGenerationPrompt"] as const;
    const { template, variables, addGenerationPrompt, ...given } = readOptions("chat", options, keys);
    const tokens = this.tokenizer.encodeChat(messages, { template, variables, addGenerationPrompt });
    return this.#reply("chat", this.#tokensOf("chat", tokens), false, given);
  }

  /** The float32 logits after each token, as `[tokens, vocabularySize]`. It neither reads nor changes the cache. */
  async logits(prompt: Prompt): Promise<Tensor> {
    assertNoExtra("logits", arguments, 1);
    this.#living("logits");
    const tokens = this.#tokensOf("logits", prompt);
    if (tokens.length === 0 || tokens.length > this.contextLength) {
      throw new RangeError(
        `logits: expected from 1 token to the context's ${this.contextLength}, but got ${tokens.length}`,
      );
    }
    const logits = this.#logits(tokens, 0);
    await logits.realize();
    return logits;
  }

  /** The logits for integers `[..., tokens]`, as a lazy tensor with gradients to the adapter. It is fit for `jit`. */
  forward(tokens: Tensor): Tensor {
    assertNoExtra("forward", arguments, 1);
    if (!(tokens instanceof Tensor))
      throw new TypeError(`forward: expected a tensor of tokens, but got ${show(tokens)}`);
    if (tokens.size().length === 0) throw new ShapeError(`forward: expected [..., tokens], but got a ${tokens}`);
    return this.#living("forward").model.forward(tokens);
  }

  /** The adapter in use. Set it to undefined for the model as it was loaded, or to another of this model's adapters. */
  get adapter(): Adapter | undefined {
    return this.#adapter;
  }

  set adapter(adapter: Adapter | undefined) {
    const { model, context } = this.#living("adapter");
    if (adapter !== undefined && !(adapter instanceof Adapter && adapter.isFor(model))) {
      throw new TypeError(`adapter: expected undefined or what this model's addAdapter or loadAdapter gave`);
    }
    for (const projection of projectionsOf(model)) projection.update = adapter?.updateFor(projection);
    this.#adapter = adapter;
    context.clear();
  }

  /** Puts a new LoRA adapter in use. It changes nothing until it is trained. */
  addAdapter(options?: AdapterOptions): Adapter {
    assertNoExtra("addAdapter", arguments, 1);
    const adapter = newAdapter(this.#living("addAdapter").model, this.architecture, options);
    this.adapter = adapter;
    return adapter;
  }

  /** Puts in use the adapter that `save` wrote. If it does not fit, nothing changes. */
  async loadAdapter(source: FileSource, options?: ReadOptions): Promise<Adapter> {
    assertNoExtra("loadAdapter", arguments, 2);
    const reading = readOptions("loadAdapter", options, ["onProgress", "signal"]);
    const adapter = await readAdapter(this.#living("loadAdapter").model, this.architecture, source, reading);
    this.adapter = adapter;
    return adapter;
  }

  /** Frees the weights and the cache now, where dropping the model would do so later. */
  dispose(): void {
    this.#parts?.weights.dispose();
    this.#parts?.context.dispose();
    this.#parts = undefined;
  }

  /** The same as `dispose`, for `using`. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  #living(name: string): Parts {
    if (!this.#parts) throw new TypeError(`${name}: the model has been disposed`);
    return this.#parts;
  }

  #tokensOf(name: string, prompt: Prompt): number[] {
    if (typeof prompt !== "string" && !Array.isArray(prompt) && !ArrayBuffer.isView(prompt)) {
      throw new TypeError(`${name}: expected a string or an array of tokens, but got ${show(prompt)}`);
    }
    const tokens = typeof prompt === "string" ? this.tokenizer.encode(prompt) : Array.from(prompt);
    const stray = tokens.findIndex((token) => !Number.isInteger(token) || token < 0 || token >= this.vocabularySize);
    if (stray < 0) return tokens;
    throw new RangeError(
      `${name}: a token must be a whole number from 0 to ${this.vocabularySize - 1}, but is ${show(tokens[stray])}`,
    );
  }

  #reply(name: string, prompt: readonly number[], continues: boolean, options: GenerateOptions): Reply {
    this.#living(name);
    const logitsAfter = (tokens: readonly number[], isPrompt: boolean, signal?: AbortSignal): Promise<Float32Array> => {
      const { context } = this.#living(name);
      if (this.#adapter?.hasChanged()) context.clear();
      // A model that is disposed meanwhile fails at whichever tensor comes next, which would not tell the cause.
      return context.logitsAfter(tokens, isPrompt, signal).finally(() => this.#living(name));
    };
    const context = { length: this.contextLength, logitsAfter };
    const { tokenizer, vocabularySize } = this;
    return generate({ name, context, tokenizer, vocabularySize, prompt, continues }, options);
  }
}
