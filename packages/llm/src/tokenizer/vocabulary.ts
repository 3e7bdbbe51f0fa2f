// What a tokenizer is made from, whichever kind of file it came in.

/** The types of token, by GGUF's codes. */
export const TokenType = { normal: 1, unknown: 2, control: 3, userDefined: 4, unused: 5, byte: 6 } as const;

/** Whether a token of this type stands for no text, so that ordinary text must never become it. */
export const isControl = (type: number): boolean => type === TokenType.control || type === TokenType.unknown;

/** Merges characters, with "▁" for a space, and spells whatever is left in bytes. */
export interface SentencePieceModel {
  readonly kind: "sentencepiece";
  /** What merges first: the token with the highest score, or the earliest pair in a list. */
  readonly order: { readonly scores: ArrayLike<number> } | { readonly merges: readonly string[] };
  /** Whether a stretch of text between special tokens gets a space in front. */
  needsSpace(text: string, isFirst: boolean): boolean;
  /** Whether each space begins a word, and no token spans two words. */
  readonly splitsAtSpaces: boolean;
}

/** Splits text into words, and merges the bytes of each. */
export interface ByteLevelModel {
  readonly kind: "byte-level";
  /** Pairs of tokens with a space between them, in the order in which they merge. */
  readonly merges: readonly string[];
  /** Each splits further what the ones before it gave. */
  readonly patterns: readonly RegExp[];
  /** Whether a word that is a token is taken whole, whatever the merges would make of it. */
  readonly takesWholeWords: boolean;
}

export interface Vocabulary {
  readonly tokens: readonly string[];
  readonly types: Uint8Array;
  readonly model: SentencePieceModel | ByteLevelModel;
  /** The Unicode normal form that text is put in. */
  readonly normalForm?: string;
  readonly bos: number | undefined;
  readonly eos: number | undefined;
  readonly addsBos: boolean;
  readonly addsEos: boolean;
  readonly endTokens: readonly number[];
  /** The special tokens that swallow the white space before them, and after them. */
  readonly stripsBefore: ReadonlySet<number>;
  readonly stripsAfter: ReadonlySet<number>;
  readonly chatTemplate: string | undefined;
}

/** Many files do not mark the tokens that end a turn or a text, so llama.cpp knows them by these names. */
export const END_NAMES: readonly string[] = [
  "</s>",
  "<eos>",
  "<end_of_turn>",
  "<end_of_utterance>",
  "<EOT>",
  "_<EOT>",
  "[EOT]",
  "[EOS]",
  "<|end|>",
  "<|endoftext|>",
  "<|end_of_text|>",
  "<|eom_id|>",
  "<|eot_id|>",
  "<|im_end|>",
  "<｜end▁of▁sentence｜>",
];

/** The tokens for filling in the middle of code: GGUF's key for each, its usual names, and whether it ends a text. */
export const INFILL_TOKENS = [
  {
    key: "fim_pre",
    isEnd: false,
    names: ["<|fim_prefix|>", "<fim-prefix>", "<fim_prefix>", "<｜fim▁begin｜>", "<PRE>", "▁<PRE>"],
  },
  {
    key: "fim_suf",
    isEnd: false,
    names: ["<|fim_suffix|>", "<fim-suffix>", "<fim_suffix>", "<｜fim▁hole｜>", "<SUF>", "▁<SUF>"],
  },
  {
    key: "fim_mid",
    isEnd: false,
    names: ["<|fim_middle|>", "<fim-middle>", "<fim_middle>", "<｜fim▁end｜>", "<MID>", "▁<MID>"],
  },
  { key: "fim_pad", isEnd: true, names: ["<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"] },
  { key: "fim_rep", isEnd: true, names: ["<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"] },
  { key: "fim_sep", isEnd: true, names: ["<|file_sep|>"] },
] as const;
