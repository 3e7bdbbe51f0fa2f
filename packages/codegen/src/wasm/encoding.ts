// The binary format's building blocks: numbers, value types, constants and the instructions that have no arithmetic.
import { type DType, type Scalar, toStorage } from "@weft/dtype";
import type { Expression } from "../program.js";
import { F32, F64, I32, I64, V128 } from "./codes.js";

/** Instructions in order: bytes, and expressions that are still to be encoded, nested in any way. */
export type Code = number | Expression | readonly Code[];

/** The lanes of every vector. */
export const LANES: readonly number[] = [0, 1, 2, 3];

/** Gives a local for brief use. No expression may be encoded between setting it and its last use, as all share it. */
export type Temporary = (type: number, slot: number) => number;

/** The value type that holds a dtype. Narrow integers are kept extended to i32, and a scalar bool is 0 or 1. */
export function valueType({ lanes, kind, bits }: DType): number {
  if (lanes > 1) return V128;
  if (kind === "float") return bits === 64 ? F64 : F32;
  return bits === 64 ? I64 : I32;
}

/** Unsigned LEB128, for a number below 2^32. */
export function unsigned(value: number): number[] {
  const bytes: number[] = [];
  let rest = value;
  for (; rest > 0x7f; rest >>>= 7) bytes.push((rest & 0x7f) | 0x80);
  bytes.push(rest);
  return bytes;
}

/** Signed LEB128. */
export function signed(value: bigint): number[] {
  const bytes: number[] = [];
  let rest = value;
  for (; rest > 63n || rest < -64n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  bytes.push(Number(rest & 0x7fn));
  return bytes;
}

/** `local.get`. */
export const get = (local: number): Code => [0x20, unsigned(local)];

/** `local.set`. */
export const set = (local: number): Code => [0x21, unsigned(local)];

/** `local.tee`. */
export const tee = (local: number): Code => [0x22, unsigned(local)];

/** A SIMD instruction, by its number. */
export const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];

/** `i32.const`, which takes the low 32 bits. */
export const i32 = (value: number): Code => [0x41, signed(BigInt(value | 0))];

const bytesOf = (dtype: DType, values: readonly Scalar[]): number[] => [
  ...new Uint8Array(toStorage(dtype, values).buffer),
];

/** `v128.const`. A true lane has every bit set. */
export function vectorConstant({ element }: DType, values: readonly Scalar[]): Code {
  if (element.kind !== "bool") return [simd(12), bytesOf(element, values)];
  return [simd(12), values.map((value) => LANES.map(() => (value ? 0xff : 0)))];
}

/** A constant of any type. */
export function constant(dtype: DType, value: Scalar): Code {
  const type = valueType(dtype);
  if (type === V128) return vectorConstant(dtype, [value, value, value, value]);
  if (type === I32) return i32(Number(value));
  if (type === I64) return [0x42, signed(BigInt.asIntN(64, BigInt(value)))];
  return [type === F32 ? 0x43 : 0x44, bytesOf(dtype, [value])];
}

/** The bytes of some code. `expand` gives an expression's code; a stack stands in for recursion. */
export function flatten(code: Code, expand: (expression: Expression) => Code = () => []): number[] {
  const bytes: number[] = [];
  const pending = [code];
  for (let item = pending.pop(); item !== undefined; item = pending.pop()) {
    if (typeof item === "number") bytes.push(item);
    else if ("op" in item) pending.push(expand(item));
    else for (let i = item.length - 1; i >= 0; i--) pending.push(item[i]);
  }
  return bytes;
}
