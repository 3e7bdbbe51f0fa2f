// Arithmetic on scalars. Nothing here may trap, and a narrow integer is wrapped after whatever can overflow it.
import { type DType, dtypes, limits } from "@weft/dtype";
import type { Op } from "@weft/uop";
import type { Expression } from "../program.js";
import { SELECT } from "./codes.js";
import { type Code, constant, get, i32, set, type Temporary, tee, valueType } from "./encoding.js";

type Opcodes = Partial<Record<Op, number>>;

// Each table has the 32-bit opcodes. The 64-bit ones follow at a fixed distance.
// biome-ignore format: a table
const floatOpcodes: Opcodes = {
  EQ: 0x5b, NE: 0x5c, LT: 0x5d, LE: 0x5f, ABS: 0x8b, NEG: 0x8c, FLOOR: 0x8e, TRUNC: 0x8f, ROUND: 0x90, SQRT: 0x91,
  ADD: 0x92, SUB: 0x93, MUL: 0x94, DIV: 0x95, MIN: 0x96, MAX: 0x97,
};
// biome-ignore format: a table
const integerOpcodes: Opcodes = {
  EQ: 0x46, NE: 0x47, LT: 0x48, LE: 0x4c,
  ADD: 0x6a, SUB: 0x6b, MUL: 0x6c, IDIV: 0x6d, MOD: 0x6f, AND: 0x71, OR: 0x72, XOR: 0x73, SHL: 0x74, SHR: 0x75,
};
const unsignedOpcodes: Opcodes = { LT: 0x49, LE: 0x4d, IDIV: 0x6e, MOD: 0x70, SHR: 0x76 };

/** The bitwise operation that arithmetic on bool comes to. */
export const logical: Partial<Record<Op, Op>> = { ADD: "OR", MAX: "OR", MUL: "AND", MIN: "AND" };

/** The opcode of an operation on a scalar type, or -1 if Wasm has none. */
export function opcode(op: Op, { kind, bits }: DType): number {
  const isFloat = kind === "float";
  const code = isFloat
    ? floatOpcodes[op]
    : ((kind === "signed" ? undefined : unsignedOpcodes[op]) ?? integerOpcodes[op]);
  if (code === undefined) return -1;
  if (bits < 64) return code;
  const compares = code < 0x67;
  return code + (isFloat ? (compares ? 6 : 14) : compares ? 11 : 18);
}

function wrap({ kind, bits }: DType): Code {
  if (bits >= 32 || kind === "bool") return [];
  if (kind === "signed") return bits === 8 ? 0xc0 : 0xc1;
  return [i32(2 ** bits - 1), opcode("AND", dtypes.int32)];
}

/** Converts the scalar on the stack. */
export function scalarCast(from: DType, to: DType): Code {
  const [fromWide, toWide] = [Number(from.bits === 64), Number(to.bits === 64)];
  if (to.kind === "bool") return [constant(from, 0), opcode("NE", from)];
  if (from.kind === "float") {
    if (to.kind === "float") return fromWide === toWide ? [] : toWide ? 0xbb : 0xb6;
    const truncate = [0xfc, 4 * toWide + 2 * fromWide + Number(to.kind === "unsigned")];
    if (to.bits >= 32) return truncate;
    // NaN passes through the clamp, and then truncates to 0.
    const { min, max } = limits(to);
    return [constant(from, min), opcode("MAX", from), constant(from, max), opcode("MIN", from), truncate];
  }
  const isUnsigned = Number(from.kind !== "signed");
  if (to.kind === "float") return 0xb2 + 5 * toWide + 2 * fromWide + isUnsigned;
  return [fromWide === toWide ? [] : toWide ? 0xac + isUnsigned : 0xa7, wrap(to)];
}

function bitcast(from: DType, to: DType, temporary: Temporary): Code {
  if ((from.kind === "float") === (to.kind === "float")) return scalarCast(from, to);
  const wide = Number(to.bits === 64);
  if (to.kind === "float") return 0xbe + wide;
  // Processors differ in the sign and payload of the NaNs they make, and `execAlu` gives them all the same bits.
  const x = temporary(valueType(from), 0);
  return [tee(x), constant(from, Number.NaN), get(x), get(x), opcode("EQ", from), SELECT, 0xbc + wide];
}

// Dividing by 1 instead gives the defined result in each case that would trap.
function division({ op, dtype, src: [a, b] }: Expression, temporary: Temporary): Code {
  const divide = [opcode(op, dtype), wrap(dtype)];
  if (b.is("CONST") && (b.arg > 0 || b.arg < -1)) return [a, b, divide];
  const [x, y] = [0, 1].map((slot) => temporary(valueType(dtype), slot));
  const is = (local: number, value: number | bigint): Code => [get(local), constant(dtype, value), opcode("EQ", dtype)];
  const overflows =
    op === "IDIV" && dtype.kind === "signed"
      ? [is(x, limits(dtype).min), is(y, -1), opcode("AND", dtypes.bool), opcode("OR", dtypes.bool)]
      : [];
  return [a, b, set(y), tee(x), constant(dtype, 1), get(y), is(y, 0), overflows, SELECT, divide];
}

/** The code of an arithmetic node of a scalar type, or undefined if the target has no such operation. */
export function scalarAlu(node: Expression, temporary: Temporary): Code | undefined {
  const [a, b, c] = node.src;
  const type = a.dtype;
  const isBool = type.kind === "bool";
  const on = (op: Op): number => opcode((isBool && logical[op]) || op, type);
  switch (node.op) {
    case "CAST":
      return [a, scalarCast(type, node.dtype)];
    case "BITCAST":
      return [a, bitcast(type, node.dtype, temporary)];
    case "WHERE":
      return [b, c, a, SELECT];
    case "MUL_ADD":
      return [a, b, on("MUL"), c, on("ADD"), wrap(type)];
  }
  if (type.kind !== "float") {
    const local = (slot: number): number => temporary(valueType(type), slot);
    const zero = constant(type, 0);
    switch (node.op) {
      case "NEG":
        return [zero, a, on("SUB"), wrap(type)];
      case "ABS": {
        if (type.kind !== "signed") return a;
        const x = local(0);
        return [zero, a, tee(x), on("SUB"), get(x), get(x), zero, on("LT"), SELECT, wrap(type)];
      }
      case "NOT":
        return [a, constant(type, isBool ? 1 : -1), on("XOR"), wrap(type)];
      case "MAX":
      case "MIN": {
        if (isBool) break;
        const [x, y] = [local(0), local(1)];
        const otherIsWorse = node.op === "MIN" ? [get(x), get(y)] : [get(y), get(x)];
        return [a, b, set(y), tee(x), get(y), otherIsWorse, on("LT"), SELECT];
      }
      case "IDIV":
      case "MOD":
        return division(node, temporary);
      case "SHL":
      case "SHR":
        return [a, b, type.bits < 32 ? [i32(type.bits - 1), on("AND")] : [], on(node.op), wrap(type)];
    }
  }
  return on(node.op) < 0 ? undefined : [node.src, on(node.op), wrap(node.dtype)];
}
