// The vocabulary in a GGUF file's metadata, with llama.cpp's defaults for what a file leaves out.
import { quote, TokenizerError } from "../errors.js";
import type { Gguf } from "../gguf/load.js";
import type { GgufValue } from "../gguf/metadata.js";
import { PRE_TOKENIZERS, type PreTokenizer, patternOf } from "./pre-tokenizers.js";
import { END_NAMES, INFILL_TOKENS, isControl, TokenType, type Vocabulary } from "./vocabulary.js";

/** The keys under `tokenizer.ggml`, each checked for its type. */
class Fields {
  constructor(
    private readonly name: string,
    private readonly metadata: Gguf["metadata"],
  ) {}

  refuse(cause: string): never {
    throw new TokenizerError(`${this.name}: ${cause}`);
  }

  private get(key: string): GgufValue | undefined {
    return this.metadata[`tokenizer.ggml.${key}`];
  }

  private mistyped(key: string, expected: string): never {
    return this.refuse(`tokenizer.ggml.${key} ${this.get(key) === undefined ? "is missing" : `must be ${expected}`}`);
  }

  text(key: string): string | undefined {
    const value = this.get(key);
    return value === undefined || typeof value === "string" ? value : this.mistyped(key, "a string");
  }

  flag(key: string): boolean | undefined {
    const value = this.get(key);
    return value === undefined || typeof value === "boolean" ? value : this.mistyped(key, "true or false");
  }

  strings(key: string): readonly string[] {
    const value = this.get(key);
    // An array's elements are all of one type.
    return Array.isArray(value) && typeof (value[0] ?? "") === "string"
      ? value
      : this.mistyped(key, "an array of strings");
  }

  numbers(key: string, count: number): ArrayLike<number> | undefined {
    const value = this.get(key);
    if (value === undefined) return undefined;
    if ((value instanceof Float32Array || value instanceof Int32Array) && value.length >= count) return value;
    return this.mistyped(key, `an array of ${count} 32-bit numbers, one for each token`);
  }

  /** A token that is not in the vocabulary counts as not given. */
  token(role: string, count: number, otherwise?: number): number | undefined {
    return [this.get(`${role}_token_id`), otherwise].find(
      (id): id is number => typeof id === "number" && Number.isInteger(id) && id >= 0 && id < count,
    );
  }
}

function preTokenizerOf(fields: Fields): PreTokenizer {
  const name = fields.text("pre") || "default";
  const found = PRE_TOKENIZERS.find(({ names }) => names.includes(name));
  const families = PRE_TOKENIZERS.map(({ names }) => names[0]).join(", ");
  return found ?? fields.refuse(`unknown pre-tokenizer ${quote(name)}; weft has ${families} and their like`);
}

/** The model, and its defaults for the BOS and EOS tokens. */
function modelOf(fields: Fields, kind: string, count: number): Pick<Vocabulary, "model" | "bos" | "eos" | "addsBos"> {
  if (kind === "llama") {
    const scores = fields.numbers("scores", count) ?? new Float32Array(count);
    const addsSpace = fields.flag("add_space_prefix") ?? true;
    const model = {
      kind: "sentencepiece",
      order: { scores },
      needsSpace: () => addsSpace,
      splitsAtSpaces: false,
    } as const;
    return { model, bos: 1, eos: 2, addsBos: true };
  }
  const { patterns, takesWholeWords = false, addsBos = false } = preTokenizerOf(fields);
  const model = {
    kind: "byte-level",
    merges: fields.strings("merges"),
    patterns: patterns.map(patternOf),
    takesWholeWords,
  } as const;
  return { model, bos: 11, eos: 11, addsBos };
}

/** Finds the tokens that end a text. Those that are known by name become control tokens, whatever the file says. */
function markEndTokens(
  fields: Fields,
  tokens: readonly string[],
  types: Uint8Array,
  eos: number | undefined,
): number[] {
  const wanted = new Set<string>([...END_NAMES, ...INFILL_TOKENS.flatMap(({ names }) => names)]);
  const ids = new Map<string, number>();
  for (let id = 0; id < tokens.length; id++)
    if (/^[<[_▁]/.test(tokens[id]) && wanted.has(tokens[id])) ids.set(tokens[id], id);
  function marked(name: string | undefined): number | undefined {
    const id = ids.get(name ?? "");
    if (id !== undefined && !isControl(types[id])) types[id] = TokenType.control;
    return id;
  }
  const ends = [eos, fields.token("eot", tokens.length), fields.token("eom", tokens.length), ...END_NAMES.map(marked)];
  for (const { key, names, isEnd } of INFILL_TOKENS) {
    const id = fields.token(key, tokens.length) ?? marked(names.find((name) => ids.has(name)));
    if (isEnd) ends.push(id);
  }
  return ends.filter((id) => id !== undefined);
}

/** GGUF cannot say that a token swallows the spaces after it, so llama.cpp knows by the model's name that Phi-3's do. */
function strippingTokens(modelName: GgufValue | undefined, tokens: readonly string[], types: Uint8Array): Set<number> {
  if (typeof modelName !== "string" || !/phi-?3/i.test(modelName)) return new Set();
  const isSpecial = (id: number): boolean => isControl(types[id]) || types[id] === TokenType.userDefined;
  return new Set(
    [...tokens.keys()].filter((id) => isSpecial(id) && !["<unk>", "<s>", "<|endoftext|>"].includes(tokens[id])),
  );
}

export function vocabularyOfGguf(name: string, metadata: Gguf["metadata"]): Vocabulary {
  const fields = new Fields(name, metadata);
  const kind = fields.text("model") ?? fields.refuse("the file has no tokenizer: tokenizer.ggml.model is missing");
  if (kind !== "llama" && kind !== "gpt2")
    fields.refuse(
      `unknown tokenizer ${quote(kind)}; weft has "llama", which is SentencePiece, and "gpt2", which is byte-level BPE`,
    );
  const tokens = fields.strings("tokens");
  const types = new Uint8Array(
    fields.numbers("token_type", tokens.length) ?? new Uint8Array(tokens.length).fill(TokenType.normal),
  ).subarray(0, tokens.length);
  const defaults = modelOf(fields, kind, tokens.length);
  const bos = fields.token("bos", tokens.length, defaults.bos);
  const eos = fields.token("eos", tokens.length, defaults.eos);
  const endTokens = markEndTokens(fields, tokens, types, eos);
  // A user-defined token is found in any text, and a message must not be able to begin or end a turn.
  for (const id of [bos, ...endTokens])
    if (id !== undefined && types[id] === TokenType.userDefined) types[id] = TokenType.control;
  const template = metadata["tokenizer.chat_template"];
  return {
    tokens,
    types,
    model: defaults.model,
    bos,
    eos,
    addsBos: fields.flag("add_bos_token") ?? defaults.addsBos,
    addsEos: fields.flag("add_eos_token") ?? false,
    endTokens,
    stripsBefore: new Set(),
    stripsAfter: strippingTokens(metadata["general.name"], tokens, types),
    chatTemplate: typeof template === "string" ? template : undefined,
  };
}
