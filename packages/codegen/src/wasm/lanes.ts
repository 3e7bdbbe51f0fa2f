// Between scalars and vectors: taking a lane out, and the quickest way to put four together.
import { type DType, dtypes } from "@weft/dtype";
import { UOp } from "@weft/uop";
import type { Expression } from "../program.js";
import { LOAD32_LANE, LOAD32_SPLAT, LOAD32_ZERO, SHUFFLE, V128 } from "./codes.js";
import { type Code, get, i32, LANES, simd, type Temporary, tee, vectorConstant } from "./encoding.js";
import { opcode } from "./scalar.js";

/** Where an access goes: the code of its address, and the alignment and offset that follow its opcode. */
export interface Place {
  readonly address: Code;
  readonly immediate: Code;
}

/** Makes a vector of the scalar on the stack. */
export const splat = ({ kind }: DType): Code => simd(kind === "float" ? 19 : 17);

/** Takes a lane from the vector on the stack. */
export const extractLane = ({ kind }: DType, lane: number): Code => [
  simd(kind === "float" ? 31 : 27),
  lane,
  kind === "bool" ? [i32(1), opcode("AND", dtypes.int32)] : [],
];

/** Puts the scalar on the stack into a lane of the vector below it. */
export const replaceLane = ({ kind }: DType, lane: number): Code => [simd(kind === "float" ? 32 : 28), lane];

/** Picks sixteen bytes from the two vectors on the stack. */
export const shuffleBytes = (bytes: Code): Code => [simd(SHUFFLE), bytes];

/** The scalar that every lane of a vector is known to hold, if there is one. */
export function uniform(node: Expression): Expression | undefined {
  if (node.is("CONST")) return UOp.const(node.dtype.element, node.arg);
  return node.is("VECTOR") && node.src.every((source) => source.equals(node.src[0])) ? node.src[0] : undefined;
}

function shuffle(lanes: readonly UOp<"LANE">[], temporary: Temporary): Code | undefined {
  const vectors = lanes.map((lane) => lane.src[0]);
  const [first] = vectors;
  const second = vectors.find((vector) => !vector.equals(first));
  if (second && !vectors.every((vector) => vector.equals(first) || vector.equals(second))) return undefined;
  const bytes = lanes.map(({ arg }, i) => LANES.map((byte) => (vectors[i].equals(first) ? 0 : 16) + 4 * arg + byte));
  const copy = temporary(V128, 0);
  return [first, second ?? [tee(copy), get(copy)], shuffleBytes(bytes)];
}

/** The code of a VECTOR. `placeOf` gives the place that a LOAD reads. */
export function buildVector(node: Expression, temporary: Temporary, placeOf: (load: Expression) => Place): Code {
  const { dtype, src } = node;
  const values = src.flatMap((source) => (source.is("CONST") ? [source.arg] : []));
  if (values.length === src.length) return vectorConstant(dtype, values);
  const shuffled = src.every((source) => source.is("LANE")) && shuffle(src, temporary);
  if (shuffled) return shuffled;

  const isBool = dtype.kind === "bool";
  const isUniform = uniform(node) !== undefined;
  let code: Code = [];
  for (const lane of isUniform ? [0] : LANES) {
    const source = src[lane];
    if (source.op === "LOAD" && source.src.length === 2 && !isBool) {
      const { address, immediate } = placeOf(source);
      // A lane load takes its address before its vector.
      if (lane > 0) code = [address, code, simd(LOAD32_LANE), immediate, lane];
      else code = [address, simd(isUniform ? LOAD32_SPLAT : LOAD32_ZERO), immediate];
    } else {
      const value = isBool ? [i32(0), source, opcode("SUB", dtypes.int32)] : source;
      code = [code, value, lane > 0 ? replaceLane(dtype, lane) : splat(dtype)];
    }
  }
  return code;
}
