// Cuts an index expression into tokens, each of which knows its place.

/** A stretch of the text, from `start` up to `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A word of the expression. The last has the kind "end" and no text. */
export interface Token extends Span {
  readonly kind: "number" | "name" | "symbol" | "end";
  readonly text: string;
}

/** A mistake in an expression, and where it is. */
export class Mistake extends Error {
  override name = "Mistake";
  readonly span: Span;

  constructor(message: string, { start, end }: Span) {
    super(message);
    this.span = { start, end };
  }
}

// This also bounds the depth of the parser's recursion.
const MAX_LENGTH = 500;

const TOKEN =
  /(?<number>\d[\w.]*)|(?<name>[a-zA-Z_]\w*)|(?<symbol>\/\/|[<>=!]=|[-+%<>!(),]|\*(?!\*)|&(?!&)|\|(?!\|))|\*\*|&&|\|\||\S/gu;

const ADVICE = new Map([
  ["/", "Write // to divide and round down"],
  ["=", "Write == to compare"],
  ["&&", "Write & for “and”"],
  ["||", "Write | for “or”"],
  ["?", "Write where(condition, a, b) to choose"],
]);

/** The tokens of a text. Throws a `Mistake` at anything that can be no part of an expression. */
export function tokenize(source: string): Token[] {
  const { length } = source;
  if (length > MAX_LENGTH) {
    throw new Mistake(`An expression has at most ${MAX_LENGTH} characters`, { start: MAX_LENGTH, end: MAX_LENGTH + 1 });
  }
  const tokens = [...source.matchAll(TOKEN)].map(({ 0: text, index: start, groups }): Token => {
    const span = { start, end: start + text.length };
    const kind = (["number", "name", "symbol"] as const).find((each) => groups?.[each]);
    if (!kind) throw new Mistake(ADVICE.get(text) ?? `An index expression has no “${text}”`, span);
    if (kind === "number" && /\D/.test(text)) throw new Mistake(`“${text}” is not a whole number`, span);
    return { kind, text, ...span };
  });
  return [...tokens, { kind: "end", text: "", start: length, end: length }];
}
