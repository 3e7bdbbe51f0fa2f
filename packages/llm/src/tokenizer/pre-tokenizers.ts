// How each family of byte-level vocabularies splits text into words, by the names in `tokenizer.ggml.pre`.

/** A pattern as tokenizers write them, in JavaScript's dialect. Throws a SyntaxError at what has no counterpart. */
export function patternOf(source: string): RegExp {
  const eitherCase = (letter: string): string => `[${letter.toLowerCase()}${letter.toUpperCase()}]`;
  const translated = source
    // Without a guard this takes quadratic time in a long run of spaces that is not at the end.
    .replace(/^\\s\+\$$/, String.raw`(?<!\s)\s+$$`)
    .replace(/\(\?i:([a-z'|]*)\)/gi, (_, choices: string) => `(?:${choices.replace(/[a-z]/gi, eitherCase)})`)
    .replace(/\\(.)/gs, (escaped, character: string) => {
      // JavaScript's own `\s` has U+FEFF and lacks U+0085.
      if (character === "s") return String.raw`\p{White_Space}`;
      if (character === "S") return String.raw`\P{White_Space}`;
      if (character === "d") return String.raw`\p{Nd}`;
      if (/[wWbB]/.test(character)) throw new SyntaxError(`${escaped} knows only ASCII in JavaScript`);
      return /[a-z0-9]/i.test(character) ? escaped : `\\u{${character.charCodeAt(0).toString(16)}}`;
    });
  return new RegExp(translated, "gu");
}

export const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

const SPACES = String.raw`\s*[\r\n]+|\s+(?!\S)|\s+`;

/** Llama 3 and Qwen differ only in how many digits they keep together. */
const wordsWith = (digits: string): string =>
  String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|${SPACES}`;

const DIGIT = String.raw`\p{N}`;
const THREE_DIGITS = String.raw`\p{N}{1,3}`;
const NEWLINE = String.raw`[\r\n]`;

/** llama.cpp leaves out the spaces that lie in these ranges. */
const DEEPSEEK_CJK = String.raw`(?:(?!\s)[\u0800-\u9fa5\uac00-\ud7ff])+`;

/** Most letters that have a case, as DeepSeek LLM lists them. */
const DEEPSEEK_LETTERS =
  String.raw`A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af` +
  String.raw`\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1\u03a3-\u03f5` +
  String.raw`\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd\u1c90-\u1cba` +
  String.raw`\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d\u1f20-\u1f45` +
  String.raw`\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4` +
  String.raw`\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107` +
  String.raw`\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f` +
  String.raw`\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d` +
  String.raw`\ua680-\ua69b\ua722-\ua76f\ua771-\ua787\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17` +
  String.raw`\uff21-\uff3a\uff41-\uff5a\u{10400}-\u{1044f}\u{104b0}-\u{104d3}\u{104d8}-\u{104fb}\u{10c80}-\u{10cb2}` +
  String.raw`\u{10cc0}-\u{10cf2}\u{118a0}-\u{118df}\u{1e900}-\u{1e943}`;

export interface PreTokenizer {
  readonly names: readonly string[];
  readonly patterns: readonly string[];
  readonly takesWholeWords?: boolean;
  /** Whether a text begins with the BOS token, where the file does not say. */
  readonly addsBos?: boolean;
}

export const PRE_TOKENIZERS: readonly PreTokenizer[] = [
  {
    names: ["llama-bpe", "llama3", "llama-v3", "falcon3", "falcon-h1", "pixtral", "midm-2.0", "lfm2", "jina-v5-nano"],
    patterns: [wordsWith(THREE_DIGITS)],
    takesWholeWords: true,
    addsBos: true,
  },
  { names: ["dbrx", "smaug-bpe", "glm4", "chatglm-bpe"], patterns: [wordsWith(THREE_DIGITS)] },
  {
    names: ["qwen2", "deepseek-r1-qwen", "kormo", "f2llmv2", "megrez", "stablelm2", "hunyuan", "grok-2"],
    patterns: [wordsWith(DIGIT)],
  },
  {
    names: ["gpt-2", "mpt", "phi-2", "olmo", "jais", "gigachat", "a.x-4.0", "mellum", "exaone4", "trillion"],
    patterns: [GPT2_WORDS],
  },
  {
    names: [
      "roberta-bpe",
      "modern-bert",
      "granite-docling",
      "jina-es",
      "jina-de",
      "jina-v1-en",
      "jina-v2-es",
      "jina-v2-de",
      "jina-v2-code",
    ],
    patterns: [GPT2_WORDS],
  },
  {
    names: ["smollm", "starcoder", "refact", "command-r", "codeshell", "exaone", "minerva-7b", "mellum2"],
    patterns: [DIGIT, GPT2_WORDS],
  },
  {
    names: ["deepseek-llm"],
    patterns: [
      NEWLINE,
      String.raw`\s?[${DEEPSEEK_LETTERS}]+`,
      String.raw`\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+`,
      String.raw`\s+$`,
      DEEPSEEK_CJK,
      String.raw`\p{N}+`,
    ],
  },
  { names: ["deepseek-coder"], patterns: [NEWLINE, String.raw`\s?\p{L}+`, String.raw`\s?\p{P}+`, DEEPSEEK_CJK, DIGIT] },
  {
    names: ["deepseek-v3", "hunyuan-dense", "joyai-llm"],
    patterns: [
      THREE_DIGITS,
      String.raw`[\u4e00-\u9fa5\u3040-\u30ff]+`,
      String.raw`[!-/:-@\[-\x60{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[\r\n]*|${SPACES}`,
    ],
  },
  // What llama.cpp uses for a file that names none.
  { names: ["default"], patterns: [String.raw`[\p{P}$+<=>^~|]+`, GPT2_WORDS, String.raw`\p{N}+`, "[0-9]{3}"] },
];
