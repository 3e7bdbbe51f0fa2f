// JSON's strings, as valid UTF-8 with a length in code points.
import { EMPTY, type Grammar, type Language, NOTHING } from "./grammar.js";

/** A character that stands for itself: no quote, backslash or control, no surrogate, and no overlong form. */
function rawCharacter(g: Grammar): Language {
  return g.named("raw", () => {
    const tail = g.range(0x80, 0xbf);
    return g.choice([
      g.range(0x20, 0x21),
      g.range(0x23, 0x5b),
      g.range(0x5d, 0x7f),
      g.sequence(g.range(0xc2, 0xdf), tail),
      g.sequence(g.range(0xe0, 0xe0), g.range(0xa0, 0xbf), tail),
      g.sequence(g.range(0xe1, 0xec), tail, tail),
      g.sequence(g.range(0xed, 0xed), g.range(0x80, 0x9f), tail),
      g.sequence(g.range(0xee, 0xef), tail, tail),
      g.sequence(g.range(0xf0, 0xf0), g.range(0x90, 0xbf), tail, tail),
      g.sequence(g.range(0xf1, 0xf3), tail, tail, tail),
      g.sequence(g.range(0xf4, 0xf4), g.range(0x80, 0x8f), tail, tail),
    ]);
  });
}

function character(g: Grammar): Language {
  return g.named("character", () => {
    const hex = g.oneOf("0123456789abcdefABCDEF");
    const surrogate = (second: string): Language => g.sequence(g.oneOf("dD"), g.oneOf(second), hex, hex);
    const codePoint = g.choice([
      g.sequence(g.oneOf("0123456789abcefABCEF"), hex, hex, hex),
      surrogate("01234567"),
      g.sequence(surrogate("89abAB"), g.literal("\\u"), surrogate("cdefCDEF")),
    ]);
    const escaped = g.choice([g.oneOf('"\\/bfnrt'), g.sequence(g.literal("u"), codePoint)]);
    return g.choice([rawCharacter(g), g.sequence(g.literal("\\"), escaped)]);
  });
}

/** From `min` to `max` of the characters, and the closing quote. */
function restOfString(g: Grammar, each: Language, min: number, max: number): Language {
  if (min > max) return NOTHING;
  return g.lazy(`string ${each.id} ${min} ${max}`, `${"a".repeat(min)}"`, () =>
    g.choice([
      min === 0 ? g.literal('"') : NOTHING,
      g.sequence(each, restOfString(g, each, Math.max(min - 1, 0), max - 1)),
    ]),
  );
}

export const stringOf = (g: Grammar, min: number, max: number): Language =>
  g.sequence(g.literal('"'), restOfString(g, character(g), min, max));

/** What is left of a key that must not end as one of the `taken` do. */
function restOfKey(g: Grammar, rest: Language, taken: readonly string[]): Language {
  if (taken.length === 0 || rest.shortest === undefined) return rest;
  if (rest === EMPTY) return NOTHING;
  let { shortest } = rest;
  while (taken.includes(shortest)) shortest = `${shortest.slice(0, -1)}_"`;
  return g.custom(shortest, (byte) => {
    const following = taken.filter((key) => key.charCodeAt(0) === byte).map((key) => key.slice(1));
    return restOfKey(g, rest.after(byte), following);
  });
}

/** Any key but these, which are given as JSON. It has no escapes, since one could spell a taken key another way. */
export const otherKey = (g: Grammar, taken: readonly string[]): Language =>
  g.sequence(
    g.literal('"'),
    restOfKey(
      g,
      restOfString(g, rawCharacter(g), 0, Infinity),
      taken.map((key) => key.slice(1)),
    ),
  );
