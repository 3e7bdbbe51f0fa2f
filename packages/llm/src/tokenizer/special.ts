// Finds the special tokens in a text. As in llama.cpp, the longest token takes all its places first, then the next.
import { isControl, TokenType, type Vocabulary } from "./vocabulary.js";

/** A node of the trie of special tokens. */
interface Node {
  readonly children: Map<number, Node>;
  special?: Special;
}

interface Special {
  readonly id: number;
  readonly length: number;
  /** In UTF-8, by which they are ordered. */
  readonly byteLength: number;
  /** The longest special token that this one begins with. */
  readonly prefix: Special | undefined;
}

/** A special token in a text, which reaches from `start` to `end`. */
export interface Found {
  readonly id: number;
  readonly start: number;
  readonly end: number;
}

/** Whether a control token that is spelled at this place is to be taken as one. */
export type MayBeControl = (id: number, start: number) => boolean;

const isSpace = (character: string | undefined): boolean =>
  character !== undefined && " \t\n\v\f\r".includes(character);

export class SpecialTokens {
  private readonly root: Node = { children: new Map() };
  private readonly longestFirst: Special[] = [];

  constructor(private readonly vocabulary: Vocabulary) {
    const { tokens, types } = vocabulary;
    const ids: number[] = [];
    for (let id = 0; id < tokens.length; id++) {
      if (tokens[id] && (isControl(types[id]) || types[id] === TokenType.userDefined)) ids.push(id);
    }
    // The shortest go in first, so that each meets its prefixes on the way.
    for (const id of ids.sort((a, b) => tokens[a].length - tokens[b].length)) this.add(id, tokens[id]);
    this.longestFirst.sort((a, b) => b.byteLength - a.byteLength || a.id - b.id);
  }

  private add(id: number, text: string): void {
    let node = this.root;
    let prefix: Special | undefined;
    for (let i = 0; i < text.length; i++) {
      prefix = node.special ?? prefix;
      const child = node.children.get(text.charCodeAt(i)) ?? { children: new Map() };
      node.children.set(text.charCodeAt(i), child);
      node = child;
    }
    node.special = { id, length: text.length, byteLength: new TextEncoder().encode(text).length, prefix };
    this.longestFirst.push(node.special);
  }

  private longestAt(text: string, start: number): Special | undefined {
    let longest: Special | undefined;
    let node: Node | undefined = this.root;
    for (let i = start; node && i < text.length; i++) {
      node = node.children.get(text.charCodeAt(i));
      longest = node?.special ?? longest;
    }
    return longest;
  }

  /** The longest control token that is spelled at this place. */
  controlAt(text: string, start: number): number | undefined {
    let special = this.longestAt(text, start);
    while (special && !isControl(this.vocabulary.types[special.id])) special = special.prefix;
    return special?.id;
  }

  /** The special tokens of a text, in order, with any white space that they swallow. */
  find(text: string, mayBeControl: MayBeControl): Found[] {
    const { types, stripsBefore, stripsAfter } = this.vocabulary;
    const candidates = new Map<Special, number[]>();
    function propose(special: Special | undefined, start: number): void {
      if (!special) return;
      const starts = candidates.get(special);
      if (starts) starts.push(start);
      else candidates.set(special, [start]);
    }
    for (let start = 0; start < text.length; start++) propose(this.longestAt(text, start), start);
    if (candidates.size === 0) return [];

    const found: Found[] = [];
    const taken = new Uint8Array(text.length);
    for (const special of this.longestFirst) {
      const { id, length, prefix } = special;
      for (let start of candidates.get(special)?.sort((a, b) => a - b) ?? []) {
        if (taken[start]) continue;
        let end = start + length;
        if (taken.subarray(start, end).includes(1) || (isControl(types[id]) && !mayBeControl(id, start))) {
          propose(prefix, start);
          continue;
        }
        while (stripsBefore.has(id) && isSpace(text[start - 1]) && !taken[start - 1]) start--;
        while (stripsAfter.has(id) && isSpace(text[end]) && !taken[end]) end++;
        taken.fill(1, start, end);
        found.push({ id, start, end });
      }
    }
    return found.sort((a, b) => a.start - b.start);
  }
}
