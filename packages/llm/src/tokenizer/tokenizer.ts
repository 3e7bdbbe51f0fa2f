import { flag, readOptions, show } from "@weft/tensor/extend";
import { type ChatMessage, type ChatOptions, ChatTemplate, readChat } from "../chat/template.js";
import { ChatTemplateError } from "../errors.js";
import { type Codec, codecOf } from "./codec.js";
import { type MayBeControl, SpecialTokens } from "./special.js";
import { isControl, TokenType, type Vocabulary } from "./vocabulary.js";

/** The options of `encode`. */
export interface EncodeOptions {
  /** Whether to add the BOS and EOS tokens that the model expects around a text. True unless given. */
  readonly addSpecial?: boolean;
  /** Whether a control token's spelling, such as `<s>`, becomes that token. True unless given. */
  readonly parseSpecial?: boolean;
}

/** The options of `decode`. */
export interface DecodeOptions {
  /** Whether control tokens are spelled out. Otherwise they give no text. */
  readonly showSpecial?: boolean;
}

/** The options of `decoder`. */
export interface DecoderOptions extends DecodeOptions {
  /** Whether the tokens continue a text, so that a space in front of them is the text's own and is kept. */
  readonly continues?: boolean;
}

/** Decodes tokens as they come. */
export interface TokenDecoder {
  /** The characters that this token completes. Bytes that can be no part of a character give U+FFFD. */
  push(token: number): string;
  /** Ends the text, and gives U+FFFD if it stops within a character. */
  flush(): string;
}

/** Turns text into a model's tokens, and back. `loadTokenizer` makes one. */
export class Tokenizer {
  /** How many tokens there are. A model may have a few more logits than this, as padding. */
  readonly size: number;
  readonly bos: number | undefined;
  readonly eos: number | undefined;
  /** The tokens that end a turn or a text, in rising order. */
  readonly endTokens: readonly number[];
  /** The model's own template, in Jinja. */
  readonly chatTemplate: string | undefined;
  readonly #vocabulary: Vocabulary;
  readonly #codec: Codec;
  readonly #specials: SpecialTokens;
  #lastTemplate: ChatTemplate | undefined;

  /** @internal */
  constructor(vocabulary: Vocabulary) {
    this.size = vocabulary.tokens.length;
    this.bos = vocabulary.bos;
    this.eos = vocabulary.eos;
    this.endTokens = [...new Set(vocabulary.endTokens)].sort((a, b) => a - b);
    this.chatTemplate = vocabulary.chatTemplate;
    this.#vocabulary = vocabulary;
    this.#codec = codecOf(vocabulary);
    this.#specials = new SpecialTokens(vocabulary);
  }

  /** The tokens of a text. A lone surrogate counts as U+FFFD. */
  encode(text: string, options?: EncodeOptions): number[] {
    const { addSpecial = true, parseSpecial = true } = readOptions("encode", options, ["addSpecial", "parseSpecial"]);
    if (typeof text !== "string") throw new TypeError(`encode: expected a string, but got ${show(text)}`);
    const mayBeControl = flag("encode", "parseSpecial", parseSpecial);
    const tokens = this.#encode(text, () => mayBeControl);
    if (!flag("encode", "addSpecial", addSpecial)) return tokens;
    if (this.#vocabulary.addsBos && this.bos !== undefined) tokens.unshift(this.bos);
    if (this.#vocabulary.addsEos && this.eos !== undefined) tokens.push(this.eos);
    return tokens;
  }

  /** The tokens of a conversation, by the chat template. Only the template's own text can become a control token. */
  encodeChat(messages: readonly ChatMessage[], options?: ChatOptions): number[] {
    const { template = this.chatTemplate, variables } = readChat(messages, options);
    if (!template) throw new ChatTemplateError("encodeChat: the model has no chat template; pass one as { template }");
    if (this.#lastTemplate?.source !== template)
      this.#lastTemplate = new ChatTemplate(template, this.#vocabulary, this.#specials);
    const { text, controls } = this.#lastTemplate.render(variables);
    const tokens = this.#encode(text, (id, start) => controls.get(start) === id);
    // Some templates write the BOS token, and others leave it to the tokenizer.
    if (this.#vocabulary.addsBos && this.bos !== undefined && tokens[0] !== this.bos) tokens.unshift(this.bos);
    return tokens;
  }

  /** The text of the tokens, without the space that SentencePiece puts in front of one. */
  decode(tokens: Iterable<number>, options?: DecodeOptions): string {
    if (typeof tokens !== "object" || !tokens?.[Symbol.iterator])
      throw new TypeError(`decode: expected an array of tokens, but got ${show(tokens)}`);
    const decoder = this.decoder(readOptions("decode", options, ["showSpecial"]));
    return Array.from(tokens, (token) => decoder.push(token)).join("") + decoder.flush();
  }

  /** Decodes a token at a time, and holds back a character's bytes until all have come. */
  decoder(options?: DecoderOptions): TokenDecoder {
    const given = readOptions("decoder", options, ["showSpecial", "continues"]);
    const showSpecial = flag("decode", "showSpecial", given.showSpecial);
    let dropsSpace = !flag("decoder", "continues", given.continues) && this.#codec.addsSpace;
    const { tokens, types } = this.#vocabulary;
    const characters = new TextDecoder("utf-8", { ignoreBOM: true });
    return {
      push: (token) => {
        let bytes = this.bytesOf(token);
        if (dropsSpace && bytes.length > 0) {
          if (bytes[0] === 0x20 && types[token] !== TokenType.userDefined) bytes = bytes.subarray(1);
          dropsSpace = false;
        }
        if (showSpecial && isControl(types[token])) return characters.decode() + tokens[token];
        return characters.decode(bytes, { stream: true });
      },
      flush: () => characters.decode(),
    };
  }

  /** The UTF-8 that a token stands for, which may be part of a character. A control token has none. */
  bytesOf(token: number): Uint8Array {
    if (!Number.isInteger(token) || token < 0 || token >= this.size)
      throw new RangeError(`decode: a token must be a whole number from 0 to ${this.size - 1}, but is ${show(token)}`);
    const spelling = this.#vocabulary.tokens[token];
    switch (this.#vocabulary.types[token]) {
      case TokenType.normal:
        return this.#codec.bytesOf(spelling);
      case TokenType.userDefined:
        return new TextEncoder().encode(spelling);
      case TokenType.byte:
        return Uint8Array.of(Number(spelling.slice(1, -1)));
      default:
        return new Uint8Array(0);
    }
  }

  #encode(given: string, mayBeControl: MayBeControl): number[] {
    const { normalForm } = this.#vocabulary;
    const text = given.replace(/\p{Surrogate}/gu, "\ufffd");
    const tokens: number[] = [];
    let done = 0;
    const encodeUpTo = (end: number): void => {
      const plain = text.slice(done, end);
      if (plain) this.#codec.encode(normalForm ? plain.normalize(normalForm) : plain, done === 0, tokens);
    };
    for (const { id, start, end } of this.#specials.find(text, mayBeControl)) {
      encodeUpTo(start);
      tokens.push(id);
      done = end;
    }
    encodeUpTo(text.length);
    return tokens;
  }
}
