// The dot products of packed integers, which Wasm has only on vectors.
import { dtypes } from "@weft/dtype";
import type { Expression } from "../program.js";
import { DOT_I16, RELAXED_DOT_ADD } from "./codes.js";
import { type Code, simd, vectorConstant } from "./encoding.js";
import { extractLane, splat } from "./lanes.js";

/** The code of a dot product, or undefined if the node is none that this engine has. */
export function dot({ op, dtype, src }: Expression, relaxedSimd: boolean): Code | undefined {
  if (op !== "DOT_I16" && !(op === "DOT_U7" && relaxedSimd)) return undefined;
  const isScalar = dtype.lanes === 1;
  const [a, b] = src.map((source): Code => (isScalar ? [source, splat(dtype)] : source));
  const zeros = vectorConstant(dtypes.int32, [0, 0, 0, 0]);
  const code = op === "DOT_I16" ? [a, b, simd(DOT_I16)] : [b, a, zeros, simd(RELAXED_DOT_ADD)];
  return isScalar ? [code, extractLane(dtype, 0)] : code;
}

/** The code of a sum of vectors of which one is a dot product of bytes, since that instruction also adds. */
export function dotAndAdd({ op, dtype, src }: Expression, relaxedSimd: boolean): Code | undefined {
  const position = src.findLastIndex((source) => source.op === "DOT_U7");
  if (op !== "ADD" || dtype.lanes === 1 || position < 0 || !relaxedSimd) return undefined;
  const [a, b] = src[position].src;
  return [b, a, src[1 - position], simd(RELAXED_DOT_ADD)];
}
