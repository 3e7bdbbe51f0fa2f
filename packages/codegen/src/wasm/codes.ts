// The numbers that the Wasm renderer knows by name. Bundlers inline them, as long as this file imports nothing.

/** The value types, by their encodings. */
export const I32 = 0x7f;
export const I64 = 0x7e;
export const F32 = 0x7d;
export const F64 = 0x7c;
export const V128 = 0x7b;

/** The type of a block that leaves no value. */
export const VOID = 0x40;

/** Control and variable instructions, by their encodings. */
export const LOOP = 0x03;
export const IF = 0x04;
export const ELSE = 0x05;
export const END = 0x0b;
export const BR = 0x0c;
export const BR_IF = 0x0d;
export const SELECT = 0x1b;

/** SIMD instructions that load and store, by their numbers. */
export const V128_LOAD = 0;
export const LOAD16X4_SIGNED = 3;
export const LOAD16X4_UNSIGNED = 4;
export const LOAD32_SPLAT = 9;
export const V128_STORE = 11;
export const LOAD8_LANE = 84;
export const LOAD32_LANE = 86;
export const STORE8_LANE = 88;
export const STORE32_LANE = 90;
export const LOAD32_ZERO = 92;

/** Other SIMD instructions, by their numbers. */
export const SHUFFLE = 13;
export const SWIZZLE = 14;
export const AND = 78;
export const OR = 80;
export const XOR = 81;
export const BITSELECT = 82;
export const ADD_BYTES_SATURATING = 112;
export const EXTEND_SIGNED_BYTES = 135;
export const EXTEND_BYTES = 137;
export const NEGATE = 161;
export const BITMASK = 164;
export const EXTEND_SIGNED_HALVES = 167;
export const EXTEND_HALVES = 169;
export const DOT_I16 = 186;
export const PMIN = 234;
export const PMAX = 235;
export const TRUNC_SAT = 248;
export const CONVERT = 250;
export const RELAXED_MADD = 261;
export const RELAXED_DOT_ADD = 275;

/** The parameters of a kernel's function, and the first local that is no parameter. */
export const ARGUMENTS = 0;
export const POINT = 1;
export const LAST = 2;
export const SCRATCH = 3;
export const FIRST_LOCAL = 4;
