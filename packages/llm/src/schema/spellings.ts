// A tokenizer's tokens by their bytes. They are sorted, so that a walk reads each shared beginning once, as in a trie.
import type { Tokenizer } from "../tokenizer/tokenizer.js";
import { binary, type Language, NOTHING } from "./grammar.js";

export class Spellings {
  /** Each token's bytes. A token that ends a text, or stands for none, has none. */
  readonly byToken: readonly string[];
  private readonly tokens = new Map<string, number>();
  private readonly longest: number;
  private readonly sorted: Int32Array;
  /** For each sorted token: how many bytes it shares with the one before, and where the rest begin in `bytes`. */
  private readonly shared: Int32Array;
  private readonly starts: Int32Array;
  private readonly bytes: Uint8Array;
  /** Matches a byte that no token spells alone. */
  private readonly rareByte: RegExp;

  /** Only the first `size` tokens count. */
  constructor(tokenizer: Tokenizer, size: number) {
    const byToken = Array.from({ length: size }, (_, token) => binary(tokenizer.bytesOf(token)));
    for (const token of tokenizer.endTokens) if (token < size) byToken[token] = "";
    // Of two tokens with the same bytes, the later is the ordinary one, and the earlier a fallback.
    for (const [token, text] of byToken.entries()) if (text) this.tokens.set(text, token);
    const sorted = [...byToken.keys()]
      .filter((token) => byToken[token])
      .sort((a, b) => (byToken[a] < byToken[b] ? -1 : 1));
    this.byToken = byToken;
    this.longest = byToken.reduce((length, text) => Math.max(length, text.length), 0);
    this.sorted = Int32Array.from(sorted);
    this.shared = new Int32Array(sorted.length);
    this.starts = new Int32Array(sorted.length + 1);
    const bytes: number[] = [];
    for (const [i, token] of sorted.entries()) {
      const text = byToken[token];
      const previous = byToken[sorted[i - 1]] ?? "";
      while (this.shared[i] < text.length && text[this.shared[i]] === previous[this.shared[i]]) this.shared[i]++;
      for (let at = this.shared[i]; at < text.length; at++) bytes.push(text.charCodeAt(at));
      this.starts[i + 1] = bytes.length;
    }
    this.bytes = Uint8Array.from(bytes);
    const rare = Array.from({ length: 256 }, (_, byte) =>
      this.tokens.has(String.fromCharCode(byte)) ? "" : `\\u{${byte.toString(16)}}`,
    );
    this.rareByte = new RegExp(`[${rare.join("")}]`, "u");
  }

  /** Visits each token that the language can begin with, and what may follow it. */
  walk(language: Language, visit: (token: number, next: Language) => void): void {
    const { sorted, shared, starts, bytes } = this;
    const path = [language];
    let alive = 0;
    for (let i = 0; i < sorted.length; i++) {
      if (shared[i] > alive) continue;
      alive = shared[i];
      let next = path[alive];
      for (let at = starts[i]; at < starts[i + 1]; at++) {
        next = next.after(bytes[at]);
        if (next === NOTHING) break;
        path[++alive] = next;
      }
      if (next !== NOTHING) visit(sorted[i], next);
    }
  }

  /** The longest token that the text has at this place. */
  longestAt(text: string, start: number): number | undefined {
    for (let end = Math.min(start + this.longest, text.length); end > start; end--) {
      const token = this.tokens.get(text.slice(start, end));
      if (token !== undefined) return token;
    }
    return undefined;
  }

  /** How many tokens write the text, if each is the longest that fits. It is infinite if they cannot. */
  count(text: string): number {
    let count = 0;
    for (let start = 0; start < text.length; count++) {
      const token = this.longestAt(text, start);
      if (token === undefined) return Infinity;
      start += this.byToken[token].length;
    }
    return count;
  }

  /** Whether the text can be written a byte at a time. */
  hasBytesOf(text: string): boolean {
    return !this.rareByte.test(text);
  }
}

const known = new WeakMap<Tokenizer, Spellings>();

export function spellingsOf(tokenizer: Tokenizer, size: number): Spellings {
  const last = known.get(tokenizer);
  const spellings = last?.byToken.length === size ? last : new Spellings(tokenizer, size);
  known.set(tokenizer, spellings);
  return spellings;
}
