// Holds a model's output to a JSON schema, by ruling out tokens. It always knows one way to finish the value in the
// tokens that are left, and allows a token only if there is still one after it.
import { show } from "@weft/tensor/extend";
import { quote, SchemaError } from "../errors.js";
import type { Tokenizer } from "../tokenizer/tokenizer.js";
import { EMPTY, type Language, NOTHING } from "./grammar.js";
import { languageOf } from "./language.js";
import { type Spellings, spellingsOf } from "./spellings.js";

/** The options of a `JsonConstraint`. */
interface JsonConstraintOptions {
  /** The value will be whole after at most so many tokens. */
  readonly maxTokens?: number;
  /** How many of the tokenizer's tokens the model can write. By default all. */
  readonly size?: number;
}

/** A flag for each token. It holds while more than `needs` tokens are left. */
interface Mask {
  readonly allowed: Uint8Array;
  readonly needs: number;
}

/** Most tokens are drawn in a few states, such as the inside of a string. */
const KEPT_MASKS = 32;

/** Holds one reply to a JSON schema. For each token, call `mask` on the logits, sample, and `push` what was drawn. */
export class JsonConstraint {
  readonly #spellings: Spellings;
  readonly #endTokens: readonly number[];
  readonly #masks = new Map<Language, Mask>();
  /** How many tokens each state's shortest ending takes, where that has been counted. */
  readonly #counts = new Map<Language, number>();
  /** What may follow the text so far. */
  #state: Language;
  /** An ending that fits in the tokens that are left. */
  #ending: string;
  #left: number;

  /** Throws a `SchemaError` if the schema cannot be enforced, and a RangeError if `maxTokens` is too few for it. */
  constructor(
    schema: unknown,
    tokenizer: Tokenizer,
    { maxTokens = Number.MAX_SAFE_INTEGER, size = tokenizer.size }: JsonConstraintOptions = {},
  ) {
    this.#left = maxTokens;
    this.#state = languageOf(schema);
    this.#ending = this.#state.shortest ?? "";
    this.#spellings = spellingsOf(tokenizer, size);
    this.#endTokens = tokenizer.endTokens;
    const needed = this.#spellings.count(this.#ending);
    if (needed === Infinity) throw new SchemaError(`schema: the vocabulary has no tokens for ${quote(this.#ending)}`);
    if (needed > maxTokens)
      throw new RangeError(
        `schema: its shortest value takes ${needed} tokens, but maxTokens and the context leave room for ${maxTokens}`,
      );
  }

  /** Whether the value is whole and nothing more can follow. A number alone may go on until a token ends the text. */
  get isFinished(): boolean {
    if (this.#state.shortest !== "") return false;
    return this.#state === EMPTY || !this.#allowed().includes(1);
  }

  /** Sets the logit of each token that may not come next to -Infinity, in place. Some token is always left. */
  mask(logits: Float32Array): void {
    const allowed = this.#allowed();
    if (!(logits?.length >= allowed.length))
      throw new RangeError(`mask: expected ${allowed.length} logits or more, but got ${logits?.length}`);
    const kept = this.#state.shortest === "" ? [...this.#endTokens] : [];
    const planned = this.#spellings.longestAt(this.#ending, 0);
    if (planned !== undefined) kept.push(planned);
    const values = kept.map((token) => logits[token]);
    for (let token = 0; token < allowed.length; token++) if (allowed[token] === 0) logits[token] = -Infinity;
    logits.fill(-Infinity, allowed.length);
    for (const [i, token] of kept.entries()) logits[token] = values[i];
  }

  /** Moves past a token, which must be one that `mask` left. */
  push(token: number): void {
    if (this.#state.shortest === "" && this.#endTokens.includes(token)) {
      this.#state = EMPTY;
      return;
    }
    const spellings = this.#spellings;
    const text = spellings.byToken[token];
    let next = text ? this.#state : NOTHING;
    for (let i = 0; next !== NOTHING && i < text.length; i++) next = next.after(text.charCodeAt(i));
    if (next.shortest !== undefined && this.#needs(next) < this.#left) this.#ending = next.shortest;
    else if (token === spellings.longestAt(this.#ending, 0)) this.#ending = this.#ending.slice(text.length);
    else throw new RangeError(`push: the schema does not allow token ${show(token)} here`);
    this.#state = next;
    this.#left--;
  }

  /** At most how many tokens finish the value from a state. The bound is tight only where that matters. */
  #needs(state: Language): number {
    const ending = state.shortest ?? "";
    if (ending.length < this.#left && this.#spellings.hasBytesOf(ending)) return ending.length;
    const count = this.#counts.get(state) ?? this.#spellings.count(ending);
    this.#counts.set(state, count);
    return count;
  }

  #allowed(): Uint8Array {
    const state = this.#state;
    const kept = this.#masks.get(state);
    const mask = kept && kept.needs < this.#left ? kept : this.#maskOf(state);
    this.#masks.delete(state);
    this.#masks.set(state, mask);
    for (const oldest of this.#masks.keys()) if (this.#masks.size > KEPT_MASKS) this.#masks.delete(oldest);
    return mask.allowed;
  }

  #maskOf(state: Language): Mask {
    const allowed = new Uint8Array(this.#spellings.byToken.length);
    let most = 0;
    // Neighbouring tokens mostly lead to the same state.
    let last = NOTHING;
    let needs = 0;
    this.#spellings.walk(state, (token, next) => {
      if (next !== last) {
        last = next;
        needs = this.#needs(next);
        if (needs < this.#left) most = Math.max(most, needs);
      }
      if (needs < this.#left) allowed[token] = 1;
    });
    return { allowed, needs: most };
  }
}
