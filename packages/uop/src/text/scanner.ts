// Takes the words of a text, a line at a time. What counts as one word depends on what the parser expects there.
import type { DType } from "@weft/dtype";
import { ParseError } from "../errors.js";
import { dtypeNamed, isKeyword, spell } from "./notation.js";

/** A stretch of the text, from `start` up to `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A word, and where it is. */
export interface Word extends Span {
  readonly text: string;
}

/** What the text calls something. Its `text` is the same however the name was spelt. */
export interface Label extends Word {
  /** Without quotes, and without the `'1` that tells it from another of the same name. */
  readonly name: string;
}

const SPACE = /[^\S\n]*/y;
const QUOTED = /"(?:[^"\\\n]|\\.)*"/y;
const NAME = /[a-z_][\w$]*/iy;
const NEXT_WORD = /[\w$]+|\*\*|&&|\|\||\S/uy;

const ADVICE: Readonly<Record<string, string | undefined>> = {
  '"="': "write == to compare",
  '"&&"': "write &",
  '"||"': "write |",
  '"**"': "write pow(a, b)",
  '"?"': "write where(condition, a, b)",
};

/** A position in a text. Nothing but `nextLine` moves it past the end of a line. */
export class Scanner {
  /** The end of the last word that was taken. */
  at = 0;

  constructor(private readonly source: string) {}

  /** Where the next word begins. */
  get start(): number {
    SPACE.lastIndex = this.at;
    SPACE.test(this.source);
    return SPACE.lastIndex;
  }

  /** From a position to the end of the last word. */
  since(start: number): Span {
    return { start, end: this.at };
  }

  /** Moves to the next line that is not blank, and gives its indentation. Undefined at the end of the text. */
  nextLine(): number | undefined {
    while (this.source[this.start] === "\n") this.at = this.start + 1;
    return this.start < this.source.length ? this.start - this.at : undefined;
  }

  /** Throws unless the line ends here. */
  endLine(wanted = "the end of the line"): void {
    if (this.peek(NEXT_WORD)) this.expected(wanted);
  }

  /** The next word, if it is that text or matches that sticky pattern. */
  peek(pattern: string | RegExp, start = this.start): Word | undefined {
    if (typeof pattern !== "string") pattern.lastIndex = start;
    const text = typeof pattern === "string" ? pattern : pattern.exec(this.source)?.[0];
    return text && this.source.startsWith(text, start) ? { text, start, end: start + text.length } : undefined;
  }

  /** The same, which also moves past it. */
  take(pattern: string | RegExp): Word | undefined {
    const word = this.peek(pattern);
    this.at = word?.end ?? this.at;
    return word;
  }

  /** Takes the next word if no space comes before it. */
  takeJoined(pattern: string | RegExp): Word | undefined {
    return this.start === this.at ? this.take(pattern) : undefined;
  }

  /** Takes a whole word, and not the start of a longer one. */
  takeKeyword(word: string): Word | undefined {
    return this.peek(NAME)?.text === word ? this.take(word) : undefined;
  }

  need(pattern: string | RegExp, wanted = `"${pattern}"`): Word {
    return this.take(pattern) ?? this.expected(wanted);
  }

  /** The value of a string in quotes. */
  quoted(): string | undefined {
    const word = this.take(QUOTED);
    if (!word && this.peek('"')) this.fail("nothing closes this quote", { start: this.start, end: this.start + 1 });
    try {
      return word && JSON.parse(word.text);
    } catch (error) {
      return this.fail(`this is not a string as JSON writes them (${error})`, word);
    }
  }

  /** A name, plain or in quotes. */
  name(): string | undefined {
    const word = this.peek(NAME);
    return word ? (isKeyword(word.text) ? undefined : this.take(word.text)?.text) : this.quoted();
  }

  label(): Label | undefined {
    const { start } = this;
    const numbered = this.take(/\$\d+/y);
    if (numbered) return { ...numbered, name: numbered.text };
    const name = this.name();
    if (name === undefined) return undefined;
    const text = spell(name) + (this.takeJoined(/'\d+/y)?.text ?? "");
    return { text, name, ...this.since(start) };
  }

  /** The tag that follows, if one does. */
  tag(): string | undefined {
    return this.takeJoined("#") && (this.name() ?? this.expected("a tag"));
  }

  dtype(): DType {
    const word = this.need(/\w+/y, "a dtype");
    return dtypeNamed(word.text) ?? this.fail(`${word.text} is not a dtype`, word);
  }

  /** Items with commas between them, up to the bracket that closes the one just taken. */
  list<T>(close: string, item: (position: number) => T): T[] {
    const open = { start: this.at - 1, end: this.at };
    const items: T[] = [];
    if (this.take(close)) return items;
    do items.push(item(items.length));
    while (this.take(","));
    this.close(close, open, `"," or "${close}"`);
    return items;
  }

  /** Takes the bracket that closes the one at `open`. */
  close(bracket: string, open: Span, wanted = `an operator or "${bracket}"`): void {
    if (!this.peek(NEXT_WORD)) this.fail(`nothing closes this "${this.source[open.start]}"`, open);
    this.need(bracket, wanted);
  }

  expected(wanted: string): never {
    const word = this.peek(NEXT_WORD);
    const found = word && JSON.stringify(word.text);
    const advice = found && ADVICE[found] ? `; ${ADVICE[found]}` : "";
    return this.fail(`expected ${wanted}, but ${found ? `found ${found}${advice}` : "the line ends"}`, word);
  }

  fail(fault: string, { start, end }: Span = { start: this.start, end: this.start }): never {
    const lines = this.source.slice(0, start).split("\n");
    throw new ParseError(fault, lines.length, lines[lines.length - 1].length + 1, start, end);
  }
}
