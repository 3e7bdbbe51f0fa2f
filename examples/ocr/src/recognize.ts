// Reads one line. For each narrow strip of it, the model gives the probability of every character and of none.
import type { OnnxModel } from "@weft/onnx";
import { cat, zeros } from "@weft/tensor";
import { type Image, resized, toBatch } from "./image.js";

const HEIGHT = 48;
// The model was trained on lines that were padded to this width, and steps by 8 pixels.
const MIN_WIDTH = 320;
const MAX_WIDTH = 4096;
const HALVES = [0.5, 0.5, 0.5];

/** What the model's classes stand for: none, each line of the dictionary, and a space. */
export const alphabetOf = (dictionary: string): string[] => ["", ...dictionary.trimEnd().split(/\r?\n/), " "];

/** The text of a line, and the mean probability of its characters. */
export async function recognize(
  model: OnnxModel,
  alphabet: readonly string[],
  line: Image,
): Promise<{ text: string; confidence: number }> {
  const width = Math.min(Math.ceil((line.width * HEIGHT) / line.height), MAX_WIDTH);
  const padding = zeros([1, 3, HEIGHT, Math.max(32 * Math.ceil((width + 2) / 32), MIN_WIDTH) - width]);
  const x = cat([toBatch(await resized(line, width, HEIGHT), HALVES, HALVES), padding], { dim: 3 });
  const [probabilities] = Object.values(await model.run({ x }));
  const { values, indices } = probabilities.max(-1);
  const [best, classes] = await Promise.all([values.data(), indices.data()]);
  // A character that spans several strips counts once; a doubled one has a blank between.
  const kept = [...classes.keys()].filter((i) => classes[i] !== 0 && classes[i] !== classes[i - 1]);
  return {
    text: kept
      .map((i) => alphabet[Number(classes[i])])
      .join("")
      .trim(),
    confidence: kept.reduce((sum, i) => sum + Number(best[i]), 0) / Math.max(kept.length, 1),
  };
}
