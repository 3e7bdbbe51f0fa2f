// How a weight of 8-bit integers lies in memory, for exact products that are sums of `packedDot`s.
//
// The outputs go in tiles, so that a vector's lanes are outputs. The inputs are cut into four quarters, and a word has a
// byte from each, so that activations are packed to match from whole vectors.
import type { Device } from "@weft/codegen";
import { isProcessor } from "@weft/codegen/internal";
import { arange, type SizeLike, type Tensor } from "@weft/tensor";
import { packedDot, patches, type Slide } from "@weft/tensor/extend";
import { elementsOf, lengthened, upTo } from "../shapes.js";
import { outputsOf, type Stored } from "./origins.js";

/** One of the dot products of words. */
export type DotOp = Parameters<typeof packedDot>[0];

/** The most products of two bytes, each less its zero point, whose sum is sure to fit int32. */
export const MOST_TERMS = Math.floor(2 ** 31 / 255 ** 2);

/**
 * The sizes of a weight's words, which are `[groups, tiles, ...kernel, quarter, tileSize]`. `inputs` and `outputs` are
 * those of one group, and a matrix has an empty kernel.
 */
export interface WordSizes {
  readonly groups: number;
  readonly inputs: number;
  readonly outputs: number;
  readonly kernel: readonly number[];
  readonly quarter: number;
  readonly tiles: number;
  readonly tileSize: number;
}

/** The sizes that suit a device. */
export function sizesFor(weight: Stored, groups: number, { renderer: { target } }: Device): WordSizes {
  const { shape } = weight.elements;
  const [, inputs, ...kernel] = weight.isTransposed ? shape.toReversed() : shape;
  const outputs = outputsOf(weight) / groups;
  const { lanes = 1 } = target.vectors ?? {};
  // A GPU's thread has one vector. A processor has two, unless that takes much more padding.
  const isWide = isProcessor(target) && (outputs > 8 * lanes || outputs % (2 * lanes) === 0);
  const tileSize = Math.max(2, isWide ? 2 * lanes : lanes);
  const tiles = Math.ceil(outputs / tileSize);
  return { groups, inputs, outputs, kernel, quarter: Math.ceil(inputs / 4), tiles, tileSize };
}

/** The position of an output among those of all the tiles. */
export const placeOf = ({ outputs, tiles, tileSize }: WordSizes, output: number): number =>
  Math.floor(output / outputs) * tiles * tileSize + (output % outputs);

/** A weight's words, with `raise` added to each integer, and the sum of each output's own integers. */
export function inWords(
  { elements, isTransposed }: Stored,
  sizes: WordSizes,
  raise: number,
): { words: Int32Array; sums: Int32Array } {
  const { groups, inputs, outputs, kernel, quarter, tiles, tileSize } = sizes;
  // A cast, since the elements are 8-bit integers.
  const data = elements.elements as Int8Array | Uint8Array;
  const taps = elementsOf(kernel);
  const step = isTransposed ? outputs : taps;
  const bytes = new Uint8Array(4 * groups * tiles * taps * quarter * tileSize);
  const sums = new Int32Array(groups * outputs);
  for (let output = 0; output < groups * outputs; output++) {
    const place = placeOf(sizes, output);
    for (let tap = 0; tap < taps; tap++) {
      const first = (Math.floor(place / tileSize) * taps + tap) * quarter * tileSize + (place % tileSize);
      let from = isTransposed ? output : output * inputs * taps + tap;
      let sum = 0;
      for (let byte = 0; byte < 4; byte++) {
        const count = Math.min(quarter, inputs - byte * quarter);
        for (let word = 0; word < count; word++, from += step) {
          bytes[4 * (first + word * tileSize) + byte] = data[from] + raise;
          sum += data[from];
        }
      }
      sums[output] += sum;
    }
  }
  return { words: new Int32Array(bytes.buffer), sums };
}

/** The first bytes of each word, brought down to the lowest place, on a new axis before the last. */
const shifted = (words: Tensor, count: number): Tensor =>
  words.unsqueeze(-2).bitwiseRightShift(arange(count, { dtype: "int32", device: words.device }).mul(8).unsqueeze(1));

/** The inverse of `inWords`, as `[groups * outputs, inputs, ...kernel]`. Each integer is still raised, and in a low byte. */
export function fromWords(words: Tensor, sizes: WordSizes): Tensor {
  const { groups, inputs, outputs, kernel, quarter, tiles, tileSize } = sizes;
  return shifted(words.reshape([groups, tiles, -1, quarter, tileSize]), 4)
    .permute([0, 1, 5, 4, 3, 2])
    .reshape([groups, tiles * tileSize, 4 * quarter, -1])
    .narrow(1, 0, outputs)
    .narrow(2, 0, inputs)
    .reshape([groups * outputs, inputs, ...kernel]);
}

// A pair is two integers as `low + high * 2^16`. Pairs add and subtract as their integers do, while those fit 16 bits.

/** Each word's even bytes and its odd ones as two pairs, on a new axis before the last. */
export const pairsIn = (words: Tensor): Tensor => shifted(words, 2).bitwiseAnd(0x00ff00ff);

/** The pair with one integer twice. */
export const twice = (value: Tensor | number): Tensor | number =>
  typeof value === "number" ? Math.imul(value, 0x10001) : value.mul(0x10001);

/** Pairs less another, as words of two int16. The low half is raised meanwhile, so that it borrows nothing. */
export function inHalves(pairs: Tensor, less: Tensor | number = 0): Tensor {
  return pairs.add(typeof less === "number" ? 0x8000 - less : less.neg().add(0x8000)).bitwiseXor(0x8000);
}

/** Activations `[..., inputs]` as the sums of `count` fields each, in the order that a weight's words have. */
export function joined(integers: Tensor, count: number, quarter: number): Tensor {
  return lengthened(integers, 4 * quarter)
    .chunk(count, { dim: -1 })
    .map((field, position) => (position > 0 ? field.bitwiseLeftShift((32 / count) * position) : field))
    .reduce((low, high) => low.add(high));
}

/**
 * The sums of the dot products of a weight, `[groups, tiles, ...kernel, quarter, halves, tileSize]`, with each window of
 * some activations, `[...image, groups, halves * quarter]`. They are `[...windows, groups, tiles * tileSize]`.
 */
export function sumsOfDots(op: DotOp, weight: Tensor, activations: Tensor, slides: readonly Slide<SizeLike>[]): Tensor {
  const [groups, tiles, ...depth] = weight.shape.slice(0, -1);
  const [quarter, halves] = depth.slice(-2);
  const rank = activations.shape.length - 2;
  const windows = patches(activations.reshape([...activations.size().slice(0, -1), halves, quarter]), slides);
  const outer = windows.size().slice(0, rank);
  const factor = windows
    .permute([...upTo(rank + 1), ...slides.map((_, i) => rank + 3 + i), rank + 2, rank + 1])
    .reshape([...outer, groups, 1, ...depth, 1]);
  const summed = depth.map((_, i) => rank + 2 + i);
  return packedDot(op, weight, factor, summed).reshape([...outer, groups, tiles * Number(weight.size(-1))]);
}
