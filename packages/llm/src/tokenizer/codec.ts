// The two ways between ordinary text and ordinary tokens: SentencePiece and byte-level BPE.
import { quote, TokenizerError } from "../errors.js";
import { merge, type RankOf, rankByMerges } from "./merge.js";
import { type ByteLevelModel, isControl, type SentencePieceModel, TokenType, type Vocabulary } from "./vocabulary.js";

export interface Codec {
  /** Appends the tokens of a text that has no special ones. `isFirst` says that nothing came before it. */
  encode(text: string, isFirst: boolean, tokens: number[]): void;
  /** The bytes that a normal token with this spelling stands for. */
  bytesOf(spelling: string): Uint8Array;
  /** Whether `encode` puts a space before the first word. */
  readonly addsSpace: boolean;
}

type Ids = ReadonlyMap<string, number>;

const utf8 = /* @__PURE__ */ new TextEncoder();

/** Appends the tokens of each word. A word that comes again is not merged again. */
function appendWords(words: readonly string[], tokensOf: (word: string) => number[], tokens: number[]): void {
  const seen = new Map<string, number[]>();
  for (const word of words) {
    const known = seen.get(word) ?? tokensOf(word);
    seen.set(word, known);
    for (const token of known) tokens.push(token);
  }
}

/** The characters that have a space after them within some token. After any other, no merge crosses a space. */
function joinedToSpaces(ids: Ids): Set<string> {
  const joined = new Set<string>();
  for (const token of ids.keys()) {
    for (let at = token.indexOf("▁", 1); at > 0; at = token.indexOf("▁", at + 1)) joined.add(token[at - 1]);
  }
  return joined;
}

function splitAtSpaces(text: string, joined: ReadonlySet<string>): string[] {
  const words: string[] = [];
  let start = 0;
  for (let at = text.indexOf("▁", 1); at > 0; at = text.indexOf("▁", at + 1)) {
    if (joined.has(text[at - 1])) continue;
    words.push(text.slice(start, at));
    start = at;
  }
  return [...words, text.slice(start)];
}

function sentencePiece({ order, needsSpace, splitsAtSpaces }: SentencePieceModel, ids: Ids, unknown: number): Codec {
  function rankByScores(scores: ArrayLike<number>): RankOf {
    return (word, start, _, end) => {
      const id = ids.get(word.slice(start, end));
      return id === undefined ? undefined : -scores[id];
    };
  }
  const rankOf = "scores" in order ? rankByScores(order.scores) : rankByMerges(order.merges);
  const byteTokens = Array.from({ length: 256 }, (_, byte) => {
    const spelling = `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;
    return ids.get(spelling) ?? (byte < 0x80 ? ids.get(String.fromCharCode(byte)) : undefined);
  });

  function spellInBytes(character: string): number[] {
    const spelled = Array.from(utf8.encode(character), (byte) => byteTokens[byte]);
    if (spelled.every((token) => token !== undefined)) return spelled;
    if (unknown < 0)
      throw new TokenizerError(`encode: the vocabulary has no token for ${quote(character)} or its bytes`);
    return [unknown];
  }
  const tokensOf = (word: string): number[] =>
    merge(word, rankOf).flatMap((symbol) => ids.get(symbol) ?? spellInBytes(symbol));
  const joined = splitsAtSpaces ? new Set<string>() : joinedToSpaces(ids);

  return {
    encode(text, isFirst, tokens) {
      const escaped = (needsSpace(text, isFirst) ? ` ${text}` : text).replaceAll(" ", "▁");
      appendWords(splitAtSpaces(escaped, joined), tokensOf, tokens);
    },
    bytesOf: (spelling) => utf8.encode(spelling.replaceAll("▁", " ")),
    addsSpace: needsSpace("a", true),
  };
}

/** The character that spells each byte: itself if it is visible in Latin-1, and otherwise the next one from U+0100. */
function byteAlphabet(): string[] {
  const isVisible = (byte: number): boolean => (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);
  let spare = 0x100;
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(isVisible(byte) ? byte : spare++));
}

/** The pattern's matches in each of the texts, and what lies between them. */
function splitBy(texts: readonly string[], pattern: RegExp): string[] {
  const words: string[] = [];
  for (const text of texts) {
    let end = 0;
    for (const { 0: word, index } of text.matchAll(pattern)) {
      if (index > end) words.push(text.slice(end, index));
      if (word) words.push(word);
      end = index + word.length;
    }
    if (end < text.length) words.push(text.slice(end));
  }
  return words;
}

function byteLevel({ merges, patterns, takesWholeWords }: ByteLevelModel, ids: Ids): Codec {
  const alphabet = byteAlphabet();
  const bytes = new Map(alphabet.map((letter, byte) => [letter, byte]));
  const rankOf = rankByMerges(merges);

  function tokensOf(word: string): number[] {
    const spelling = Array.from(utf8.encode(word), (byte) => alphabet[byte]).join("");
    const symbols = takesWholeWords && ids.has(spelling) ? [spelling] : merge(spelling, rankOf);
    // Some vocabularies lack a few rare bytes, which llama.cpp and Hugging Face both leave out.
    return symbols.flatMap((symbol) => ids.get(symbol) ?? [...symbol].flatMap((letter) => ids.get(letter) ?? []));
  }

  return {
    encode: (text, _, tokens) => appendWords(patterns.reduce(splitBy, [text]), tokensOf, tokens),
    bytesOf(spelling) {
      const spelled = new Uint8Array(spelling.length);
      for (let i = 0; i < spelling.length; i++) {
        const byte = bytes.get(spelling[i]);
        if (byte === undefined) return utf8.encode(spelling);
        spelled[i] = byte;
      }
      return spelled;
    },
    addsSpace: false,
  };
}

export function codecOf({ tokens, types, model }: Vocabulary): Codec {
  // Control tokens are left out, so that no merge can make one.
  const ids = new Map<string, number>();
  for (let id = 0; id < tokens.length; id++) if (!isControl(types[id])) ids.set(tokens[id], id);
  return model.kind === "byte-level"
    ? byteLevel(model, ids)
    : sentencePiece(model, ids, types.indexOf(TokenType.unknown));
}
