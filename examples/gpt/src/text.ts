// A text file as tokens, one for each character.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";

/** A text, split for training. */
export interface Corpus {
  /** Its distinct characters. A token is a position here. */
  readonly vocabulary: readonly string[];
  readonly training: Int32Array;
  /** The last tenth. */
  readonly validation: Int32Array;
  /** Tells this text from any other. */
  readonly hash: string;
}

/** One spelling for the line ends and accents that systems spell differently. */
export const normalise = (text: string): string => text.replace(/\r\n?/g, "\n").normalize();

/** The tokens of a text. Throws at a character that the vocabulary lacks. */
export function encode(text: string, vocabulary: readonly string[]): Int32Array {
  const known = new Map(vocabulary.map((character, token) => [character, token]));
  const tokens = new Int32Array(text.length);
  let count = 0;
  for (const character of text) {
    const token = known.get(character);
    if (token === undefined) throw new Error(`the model never saw the character ${JSON.stringify(character)}`);
    tokens[count++] = token;
  }
  return tokens.subarray(0, count);
}

/** Reads a file in the encoding that its byte order mark names, or else in the given one. */
export async function readCorpus(path: string, encoding = "utf-8"): Promise<Corpus> {
  const text = normalise(legacyHookDecode(await readFile(path), encoding));
  if (text.includes("\uFFFD") || text.includes("\0")) {
    console.warn(
      `warning: not all of ${path} reads as text; name its encoding, as in --encoding windows-1252 or utf-16le`,
    );
  }
  const vocabulary = [...new Set(text)].sort();
  const tokens = encode(text, vocabulary);
  // Each part needs a character to see and one to predict.
  if (tokens.length < 4) throw new Error(`${path} has ${tokens.length} characters, and training needs at least 4`);
  const cut = tokens.length - Math.max(Math.floor(tokens.length / 10), 2);
  const hash = createHash("sha256").update(text).digest("hex");
  return { vocabulary, training: tokens.subarray(0, cut), validation: tokens.subarray(cut), hash };
}
