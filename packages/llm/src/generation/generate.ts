// The loop that draws a reply, a token at a time.
import { flag, wholeNumber } from "@weft/tensor/extend";
import { createSampler, type SamplingOptions } from "../sampling/sampler.js";
import { StopStrings } from "../sampling/stop.js";
import { JsonConstraint } from "../schema/constraint.js";
import type { Tokenizer } from "../tokenizer/tokenizer.js";
import type { Context } from "./context.js";

/** The options of `generate`. */
export interface GenerateOptions extends SamplingOptions {
  /** The most tokens to give. The reply also ends when the context is full. */
  readonly maxTokens?: number;
  /** Ends the reply just before any of these. */
  readonly stop?: string | readonly string[];
  /** Never draws a token that would end the reply. */
  readonly ignoreEos?: boolean;
  /** A JSON schema. The reply is then one whole value that meets it. */
  readonly schema?: object | boolean;
  /** Stops the work, and the loop then throws the signal's reason. */
  readonly signal?: AbortSignal;
}

/** The keys of `GenerateOptions`. */
// biome-ignore format: one list
export const GENERATE_OPTIONS = [
  "maxTokens", "temperature", "topK", "topP", "minP", "seed", "stop", "ignoreEos", "schema", "signal",
] as const;

/** One token of a reply. */
export interface Generated {
  readonly token: number;
  /** What it adds to the reply. A part of a character, or what may begin a stop string, waits for a later token. */
  readonly text: string;
}

/** A reply as it comes. It returns why it ended: by the model's choice, at a stop string, or at a limit on its length. */
export type Reply = AsyncGenerator<Generated, "end" | "stop" | "length", void>;

/** What a reply is drawn from. */
export interface Request {
  /** The caller's name, for errors. */
  readonly name: string;
  readonly context: Pick<Context, "length" | "logitsAfter">;
  readonly tokenizer: Tokenizer;
  /** How many logits a position has. */
  readonly vocabularySize: number;
  readonly prompt: readonly number[];
  /** Whether the reply goes on with the prompt's text, and so keeps a space at its start. */
  readonly continues: boolean;
}

function limitOf({ name, context, prompt }: Request, maxTokens = Infinity): number {
  if (prompt.length === 0) throw new RangeError(`${name}: the prompt has no tokens`);
  if (prompt.length >= context.length) {
    throw new RangeError(
      `${name}: the prompt has ${prompt.length} tokens, which leaves no room for a reply in a context of ` +
        `${context.length}; shorten it, or load the model with a larger contextLength`,
    );
  }
  const room = context.length - prompt.length;
  return maxTokens === Infinity ? room : Math.min(room, wholeNumber(name, "maxTokens", maxTokens, 0));
}

/** Checks the options at once, and gives the reply. */
export function generate(request: Request, options: GenerateOptions): Reply {
  const { name, context, tokenizer, vocabularySize, prompt, continues } = request;
  const { maxTokens, stop, ignoreEos, schema, signal, ...sampling } = options;
  if (signal !== undefined && typeof signal.throwIfAborted !== "function") {
    throw new TypeError(`${name}: signal must be an AbortSignal`);
  }
  if (schema !== undefined && (stop !== undefined || ignoreEos)) {
    throw new TypeError(`${name}: a schema says where the reply ends, so give no stop or ignoreEos with it`);
  }
  const limit = limitOf(request, maxTokens);
  const banned = flag(name, "ignoreEos", ignoreEos) ? tokenizer.endTokens : [];
  const sample = createSampler(sampling);
  const stops = new StopStrings(stop);
  // A model may have logits past its last token, as padding, and Gemma 3 has a token past its last logit.
  const size = Math.min(tokenizer.size, vocabularySize);
  const constraint =
    schema === undefined ? undefined : new JsonConstraint(schema, tokenizer, { maxTokens: limit, size });
  const decoder = tokenizer.decoder({ continues: continues || !!constraint });

  async function draw(tokens: readonly number[]): Promise<number> {
    const all = await context.logitsAfter(tokens, tokens.length === prompt.length, signal);
    signal?.throwIfAborted();
    const logits = all.subarray(0, size);
    for (const token of banned) logits[token] = -Infinity;
    constraint?.mask(logits);
    const token = sample(logits);
    constraint?.push(token);
    return token;
  }

  async function* reply(): Reply {
    const tokens = [...prompt];
    for (let count = 1; count <= limit; count++) {
      const token = await draw(tokens);
      tokens.push(token);
      const isEnd = tokenizer.endTokens.includes(token);
      const isWhole = isEnd || !!constraint?.isFinished;
      let text = isEnd ? "" : stops.push(decoder.push(token));
      if (isWhole || count === limit) text += stops.push(decoder.flush()) + stops.flush();
      // The token that ends a reply is given only to carry text that was waiting.
      if (!isEnd || text) yield { token, text };
      if (stops.isStopped) return "stop";
      if (isWhole) return "end";
    }
    return "length";
  }
  return reply();
}
