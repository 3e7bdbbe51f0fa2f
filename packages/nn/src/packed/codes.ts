// Codes of 1 to 8 bits in int32 words, arranged so that a shift and a mask give four of them as a word of bytes.
//
// Every 32 codes of one row are eight such words of bytes. Word `j` of a group of `4 * n` codes has the codes `j`,
// `j + n`, `j + 2 * n` and `j + 3 * n`, so that activations are packed to match from whole vectors. The bits of a code are
// cut into planes of 8, 4, 2 and 1 bits, and a plane of `b` bits keeps its part of the eight words in `b` words.
import { arange, cat, ones, type Tensor } from "@weft/tensor";
import { contract, lookUpBytes } from "@weft/tensor/extend";

/** How many codes of one row are packed together. */
export const RUN = 32;

/** How many runs are in 32 codes. A group of 16 is a run of its own if it fills whole words, so that memory is read in order. */
const runsIn32 = (bits: number, groupSize: number): number => (groupSize === 16 && bits % 2 === 0 ? 2 : 1);

/** The word with a value in each byte. */
export const inEachByte = (value: number): number => Math.imul(value, 0x01010101);

/** The word with a value in each half. */
export const inEachHalf = (value: number): number => Math.imul(value, 0x00010001);

/** `0, step, 2 * step` and so on, with `trailing` dimensions of size 1 after them. */
export function steps({ device }: Tensor, count: number, step: number, trailing: number): Tensor {
  return arange(0, count, { dtype: "int32", device })
    .mul(step)
    .reshape([count, ...Array<number>(trailing).fill(1)]);
}

/** Some of a code's bits. `start` is the lowest of them, and also the first of the plane's words for 32 codes. */
interface Plane {
  readonly start: number;
  readonly width: number;
}

function planesOf(bits: number): Plane[] {
  const widths = [8, 4, 2, 1].filter((width) => bits & width);
  return widths.map((width) => ({ start: bits & -(2 * width), width }));
}

/** Codes `[tiles, blocks, blockSize, tileRows]` as words `[tiles, blocks, runs, words, tileRows]`. */
export function packCodes(codes: Tensor, bits: number, groupSize: number): Tensor {
  const [tiles, blocks, blockSize, tileRows] = codes.size();
  const parts = runsIn32(bits, groupSize);
  const runs = (Number(blockSize) / RUN) * parts;
  const bytes = codes
    .to("int32")
    .reshape([tiles, blocks, -1, 4, groupSize / 4, tileRows])
    .transpose(3, 4);
  const planes = planesOf(bits).map(({ start, width }) => {
    const fields = bytes
      .bitwiseRightShift(start)
      .bitwiseAnd(2 ** width - 1)
      .reshape([tiles, blocks, runs, width / parts, 8 / width, 4, tileRows]);
    const shifts = steps(codes, 8 / width, width, 2).add(steps(codes, 4, 8, 1));
    // The fields do not overlap, so their sum joins them. `sum` would refuse to carry into the sign.
    const one = ones(
      fields.size().map(() => 1),
      { dtype: "int32", device: codes.device },
    );
    return contract(fields.bitwiseLeftShift(shifts), one, [4, 5]).reshape([
      tiles,
      blocks,
      runs,
      width / parts,
      tileRows,
    ]);
  });
  return planes.length === 1 ? planes[0] : cat(planes, { dim: 3 });
}

/** The words of bytes that a table gives for words of codes, raised by 128. */
function lookUp(codes: Tensor, table: readonly number[]): Tensor {
  const raised = table.map((value) => value + 128);
  if (codes.device.renderer.target.ops.includes("PICK_BYTES")) return lookUpBytes(codes, raised);
  // A tree of selects works on all four bytes at once.
  let choices: (Tensor | number)[] = raised.map(inEachByte);
  for (let bit = 0; choices.length > 1; bit++) {
    const bits = codes.bitwiseRightShift(bit).bitwiseAnd(inEachByte(1));
    const isSet = bits.bitwiseLeftShift(8).sub(bits);
    const evens = choices.filter((_, code) => code % 2 === 0);
    const odds = choices.filter((_, code) => code % 2 === 1);
    choices = evens.map((even, pair) => isSet.bitwiseAnd(difference(even, odds[pair])).bitwiseXor(even));
  }
  // A cast, since a table has at least two entries.
  return choices[0] as Tensor;
}

function difference(a: Tensor | number, b: Tensor | number): Tensor | number {
  if (typeof a !== "number") return a.bitwiseXor(b);
  return typeof b === "number" ? a ^ b : b.bitwiseXor(a);
}

/** What the unpacking of codes needs to know. A table is empty if there is none. */
interface Codes {
  readonly codes: Tensor;
  readonly bits: number;
  readonly table: readonly number[];
  readonly groupSize: number;
}

/** One plane's words, each shifted down to each of its fields, as `[tiles, blocks, groups, words, tileRows]`. */
function shiftedPlane({ codes, bits, groupSize }: Codes, { start, width }: Plane, staysInPlace = false): Tensor {
  const [tiles, blocks, , , tileRows] = codes.size();
  const parts = runsIn32(bits, groupSize);
  return codes
    .narrow(3, start / parts, width / parts)
    .unsqueeze(4)
    .bitwiseRightShift(steps(codes, 8 / width, staysInPlace ? 0 : width, 1))
    .reshape([tiles, blocks, -1, groupSize / 4, tileRows]);
}

/** The codes as words of bytes, `[tiles, blocks, groups, words, tileRows]`. A table's values are raised by 128. */
export function inBytes(packed: Codes): Tensor {
  const planes = planesOf(packed.bits).map((plane) => {
    const fields = shiftedPlane(packed, plane).bitwiseAnd(inEachByte(2 ** plane.width - 1));
    return plane.start > 0 ? fields.bitwiseLeftShift(plane.start) : fields;
  });
  const codes = planes.reduce((low, high) => low.bitwiseOr(high));
  return packed.table.length > 0 ? lookUp(codes, packed.table) : codes;
}

/** How far up their fields `inHalves` leaves every second pair of words. Only nibbles gain, by a shift in every four. */
export const slackOf = ({ bits, table }: Codes): number => (bits === 4 && table.length === 0 ? 4 : 0);

/** For each word that `inHalves` gives a group, as `[words, 1]`: `low` for the first two, `high` for the next, and so on. */
export const byPlace = ({ codes, groupSize }: Codes, low: number, high: number): Tensor =>
  steps(codes, 2, high - low, 1)
    .add(low)
    .expand([groupSize / 8, 2, 2])
    .reshape([-1, 1]);

/** The codes with each word of bytes as two words of int16: its even bytes, and then its odd ones. */
export function inHalves(packed: Codes): Tensor {
  const [plane, ...others] = planesOf(packed.bits);
  // With a single plane, one mask takes a code out and also clears the byte above it.
  const isPlain = others.length === 0 && packed.table.length === 0;
  const words = isPlain ? shiftedPlane(packed, plane, slackOf(packed) > 0) : inBytes(packed);
  const mask = inEachHalf(isPlain ? 2 ** plane.width - 1 : 255);
  const masks = slackOf(packed) > 0 ? byPlace(packed, mask, mask << slackOf(packed)) : mask;
  return words
    .unsqueeze(4)
    .bitwiseRightShift(steps(words, 2, 8, 1))
    .flatten(3, 4)
    .bitwiseAnd(masks);
}
