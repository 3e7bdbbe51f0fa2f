// PICK_BYTES as a swizzle, which picks from the sixteen bytes of a whole vector and gives 0 for any index past them.
import { dtypes } from "@weft/dtype";
import type { Expression } from "../program.js";
import { ADD_BYTES_SATURATING, AND, OR, SWIZZLE, V128, XOR } from "./codes.js";
import { type Code, get, LANES, set, simd, type Temporary, vectorConstant } from "./encoding.js";
import { extractLane, splat } from "./lanes.js";

/** Gives the code that reads a vector constant, which is built only once. */
type Hoist = (constant: Code) => Code;

const EACH_BYTE = 0x01010101;

const wordsOf = (words: readonly number[]): Code => vectorConstant(dtypes.int32, words);
const inEachByte = (value: number): Code => wordsOf(LANES.map(() => Math.imul(value, EACH_BYTE)));

/** The two words that a node picks from, if it is a PICK_BYTES and they are constants. */
function tableOf({ op, src }: Expression): number[] | undefined {
  const words = src.slice(1).map(({ value }) => Number(value));
  return op === "PICK_BYTES" && !words.some(Number.isNaN) ? words : undefined;
}

/** One swizzle for the two picks that look up a table of sixteen: by some indices, and by those with 8 flipped. */
function wholeTable([low, high]: readonly Expression[], hoist: Hoist): Code | undefined {
  const [first, second] = [tableOf(low), tableOf(high)];
  if (!first || !second) return undefined;
  const [[indices], [flipped]] = [low.src, high.src];
  const isPair = flipped.op === "XOR" && flipped.src[0].equals(indices) && flipped.src[1].value === 8 * EACH_BYTE;
  return isPair ? [hoist(wordsOf([...first, ...second])), indices, simd(SWIZZLE)] : undefined;
}

/** With the three operands on the stack, where each lane has a table of its own. */
function byLanes(temporary: Temporary, hoist: Hoist): Code {
  const [indices, low, high] = [0, 1, 2].map((slot) => temporary(V128, slot));
  // An index from 4 up gets its top bit, and any other moves into its own lane.
  const inLane = [
    [hoist(inEachByte(0x7c)), simd(ADD_BYTES_SATURATING), hoist(inEachByte(0x83)), simd(AND)],
    [hoist(wordsOf(LANES.map((lane) => 4 * lane * EACH_BYTE))), simd(OR), simd(SWIZZLE)],
  ];
  return [
    [set(high), set(low), set(indices)],
    [get(low), get(indices), inLane],
    [get(high), get(indices), hoist(inEachByte(4)), simd(XOR), inLane, simd(OR)],
  ];
}

/** The code of a PICK_BYTES or of a pair of them, or undefined if the node is neither. */
export function pickBytes({ op, dtype, src }: Expression, temporary: Temporary, hoist: Hoist): Code | undefined {
  const isScalar = dtype.lanes === 1;
  if (op === "OR" && !isScalar) return wholeTable(src, hoist) ?? wholeTable(src.toReversed(), hoist);
  if (op !== "PICK_BYTES") return undefined;
  const code = [src.map((source): Code => (isScalar ? [source, splat(dtype)] : source)), byLanes(temporary, hoist)];
  return isScalar ? [code, extractLane(dtype, 0)] : code;
}
