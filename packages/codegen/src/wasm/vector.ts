// Arithmetic on vectors of four 32-bit lanes. A bool lane is all ones or all zeros, so it orders as an unsigned one.
import { type DType, dtypes, isInteger, vectorOf } from "@weft/dtype";
import type { Op } from "@weft/uop";
import type { Expression } from "../program.js";
import { BITSELECT, CONVERT, PMAX, PMIN, RELAXED_MADD, SELECT, TRUNC_SAT, V128 } from "./codes.js";
import { type Code, constant, get, LANES, set, simd, type Temporary, tee } from "./encoding.js";
import { extractLane, replaceLane, uniform } from "./lanes.js";
import { logical, opcode } from "./scalar.js";

type Opcodes = Partial<Record<Op, number>>;

// biome-ignore format: a table
const floatOpcodes: Opcodes = {
  EQ: 65, NE: 66, LT: 67, LE: 69, FLOOR: 104, TRUNC: 105, ROUND: 106, ABS: 224, NEG: 225, SQRT: 227,
  ADD: 228, SUB: 229, MUL: 230, DIV: 231, MIN: 232, MAX: 233,
};
// biome-ignore format: a table
const integerOpcodes: Opcodes = {
  EQ: 55, NE: 56, LT: 57, LE: 61, NOT: 77, AND: 78, OR: 80, XOR: 81, ABS: 160, NEG: 161, SHL: 171, SHR: 172,
  ADD: 174, SUB: 177, MUL: 181, MIN: 182, MAX: 184,
};
const unsignedOpcodes: Opcodes = { LT: 58, LE: 62, SHR: 173, MIN: 183, MAX: 185 };

function vectorOpcode(op: Op, { kind }: DType): number | undefined {
  if (kind === "float") return floatOpcodes[op];
  const plain = (kind === "bool" && logical[op]) || op;
  return (kind === "signed" ? undefined : unsignedOpcodes[plain]) ?? integerOpcodes[plain];
}

const instruction = (op: Op, type: DType): Code => simd(vectorOpcode(op, type) ?? 0);

function cast(from: DType, to: DType): Code {
  if (from === to) return [];
  if (to.kind === "bool") return [constant(from, 0), instruction("NE", from)];
  if (from.kind === "bool") return [constant(to, 1), instruction("AND", from)];
  if (from.kind === "float") return simd(TRUNC_SAT + Number(to.kind === "unsigned"));
  return to.kind === "float" ? simd(CONVERT + Number(from.kind === "unsigned")) : [];
}

function where([condition, then, otherwise]: readonly Expression[]): Code {
  if (condition.dtype.lanes === 1) return [then, otherwise, condition, SELECT];
  if (condition.is("LT") && then.dtype.kind === "float") {
    const [left, right] = condition.src;
    if (otherwise.equals(left) && then.equals(right)) return [otherwise, then, simd(PMAX)];
    if (otherwise.equals(right) && then.equals(left)) return [otherwise, then, simd(PMIN)];
  }
  return [then, otherwise, condition, simd(BITSELECT)];
}

// On x86 a true max takes eight instructions and pmax one. Against a constant they differ only in the sign of zero.
function clamp({ op, dtype, src }: Expression): Code | undefined {
  const [value, bound] = uniform(src[0])?.is("CONST") ? [src[1], src[0]] : src;
  const limit = uniform(bound);
  if (!limit?.is("CONST") || Number.isNaN(limit.arg)) return undefined;
  if (op === "MIN") return Object.is(limit.arg, -0) ? undefined : [value, bound, simd(PMIN)];
  return [value, bound, simd(PMAX), Object.is(limit.arg, 0) ? [bound, instruction("ADD", dtype)] : []];
}

// pmin and pmax give their first operand if either is NaN or both are zeros, so the two orders show both operands.
function extreme({ op, dtype, src }: Expression, temporary: Temporary): Code {
  const [x, y] = [temporary(V128, 0), temporary(V128, 1)];
  const pick = simd(op === "MIN" ? PMIN : PMAX);
  const both = [src, set(y), tee(x), get(y), pick, get(y), get(x), pick];
  const [and, or] = [instruction("AND", dtypes.int32), instruction("OR", dtypes.int32)];
  return op === "MIN" ? [both, or] : [both, set(y), tee(x), get(y), and, get(x), get(y), instruction("NE", dtype), or];
}

// One count serves all the lanes of a SIMD shift.
function shift({ op, dtype, src: [value, counts] }: Expression, temporary: Temporary): Code {
  const count = uniform(counts);
  if (count) return [value, count, instruction(op, dtype)];
  const [x, y] = [temporary(V128, 0), temporary(V128, 1)];
  const shiftLane = (lane: number): Code => [
    [x, y].map((local) => [get(local), extractLane(dtypes.int32, lane)]),
    opcode(op, dtype.element),
    replaceLane(dtype, lane),
  ];
  return [value, counts, set(y), tee(x), LANES.map(shiftLane)];
}

/** The code of an arithmetic node of a vector type, or undefined if the target has no such operation. */
export function vectorAlu(node: Expression, temporary: Temporary, relaxedSimd: boolean): Code | undefined {
  const [a, b, c] = node.src;
  const type = a.dtype;
  const isFloat = type.kind === "float";
  switch (node.op) {
    case "CAST":
      // A narrow integer was widened as it was loaded.
      return [a, cast(isInteger(type) && type.bits < 32 ? vectorOf(dtypes.int32, type.lanes) : type, node.dtype)];
    case "BITCAST": {
      if (!isFloat || node.arg) return a;
      // As for scalars, every NaN has the same bits.
      const x = temporary(V128, 0);
      return [a, tee(x), constant(type, Number.NaN), get(x), get(x), instruction("EQ", type), simd(BITSELECT)];
    }
    case "WHERE":
      return where(node.src);
    case "MUL_ADD":
      if (isFloat && relaxedSimd) return [a, b, c, simd(RELAXED_MADD)];
      return [a, b, instruction("MUL", type), c, instruction("ADD", type)];
    case "SHL":
    case "SHR":
      return shift(node, temporary);
    case "MAX":
    case "MIN":
      if (isFloat) return clamp(node) ?? extreme(node, temporary);
      break;
    case "ABS":
      if (type.kind === "unsigned") return a;
  }
  const code = vectorOpcode(node.op, type);
  return code === undefined ? undefined : [node.src, simd(code)];
}
