// Loads and stores. No address is touched where a mask is false.
import { type DType, dtypes } from "@weft/dtype";
import type { Expression, Statement } from "../program.js";
import {
  BITMASK,
  ELSE,
  END,
  EXTEND_BYTES,
  EXTEND_HALVES,
  EXTEND_SIGNED_BYTES,
  EXTEND_SIGNED_HALVES,
  I32,
  IF,
  LOAD8_LANE,
  LOAD16X4_SIGNED,
  LOAD16X4_UNSIGNED,
  LOAD32_LANE,
  LOAD32_ZERO,
  NEGATE,
  STORE8_LANE,
  STORE32_LANE,
  V128,
  V128_LOAD,
  V128_STORE,
  VOID,
} from "./codes.js";
import { type Code, constant, get, i32, LANES, set, simd, type Temporary, unsigned, valueType } from "./encoding.js";
import { type Place, shuffleBytes } from "./lanes.js";
import { opcode, scalarCast } from "./scalar.js";

const onI32 = (op: "ADD" | "SHL" | "AND" | "EQ"): number => opcode(op, dtypes.int32);

/** The place of an element. `base` is the local that points at the first. */
export function place(base: number, { bits }: DType, index: Expression, masked = false): Place {
  const size = bits / 8;
  // An offset does not wrap, so the rest of the index must not be negative, which only an unmasked access promises.
  const last = index.op === "ADD" ? index.src[1] : index;
  const bytes = last.is("CONST") && !masked ? Number(last.arg) * size : -1;
  const folds = bytes >= 0 && bytes < 2 ** 32 && (bytes > 0 || last === index);
  const immediate = [0, unsigned(folds ? bytes : 0)];
  if (folds && last === index) return { address: get(base), immediate };
  const scale = size > 1 ? [i32(Math.log2(size)), onI32("SHL")] : [];
  const elements = [folds ? index.src[0] : index, scalarCast(index.dtype, dtypes.int32)];
  return { address: [get(base), elements, scale, onI32("ADD")], immediate };
}

// Four bools take four bytes, which are the first lane of a vector while they are loaded or stored.
const isPacked = ({ kind, lanes }: DType): boolean => kind === "bool" && lanes > 1;

const unpack = (dtype: DType): Code => (isPacked(dtype) ? [EXTEND_BYTES, EXTEND_HALVES, NEGATE].map(simd) : []);

function pack(value: Expression): Code {
  if (!isPacked(value.dtype)) return value;
  return [value, simd(NEGATE), constant(value.dtype, 0), shuffleBytes(LANES.map(() => [0, 4, 8, 12]))];
}

/** Loads four narrow integers, each into a lane of 32 bits. */
function loadWidened({ kind, bits }: DType, immediate: Code): Code {
  const isSigned = kind === "signed";
  if (bits === 16) return [simd(isSigned ? LOAD16X4_SIGNED : LOAD16X4_UNSIGNED), immediate];
  const extensions = isSigned ? [EXTEND_SIGNED_BYTES, EXTEND_SIGNED_HALVES] : [EXTEND_BYTES, EXTEND_HALVES];
  return [simd(LOAD32_ZERO), immediate, extensions.map(simd)];
}

function loadWhole(dtype: DType, immediate: Code): Code {
  if (dtype.lanes > 1 && dtype.bits < 32 && !isPacked(dtype)) return loadWidened(dtype, immediate);
  if (dtype.lanes > 1) return [simd(isPacked(dtype) ? LOAD32_ZERO : V128_LOAD), immediate];
  if (dtype.bits >= 32) return [0x28 + I32 - valueType(dtype), immediate];
  return [(dtype.bits === 8 ? 0x2c : 0x2e) + Number(dtype.kind !== "signed"), immediate];
}

function storeWhole(dtype: DType, immediate: Code): Code {
  if (dtype.lanes > 1) return isPacked(dtype) ? [simd(STORE32_LANE), immediate, 0] : [simd(V128_STORE), immediate];
  return [dtype.bits >= 32 ? 0x36 + I32 - valueType(dtype) : dtype.bits === 8 ? 0x3a : 0x3b, immediate];
}

// With an address, a vector and a mask on the stack: runs `whole` if every lane is on, else `each` for those that are.
function underMask(
  dtype: DType,
  temporary: Temporary,
  whole: (address: Code, vector: number) => Code,
  each: (address: Code, vector: number, lane: number) => Code,
): Code {
  const [start, bits, vector] = [temporary(I32, 0), temporary(I32, 1), temporary(V128, 0)];
  const lanes = LANES.map((lane) => {
    // An addition and not an offset, since the address of a masked first lane may have wrapped below 0.
    const address = [get(start), i32((lane * dtype.bits) / 8), onI32("ADD")];
    return [get(bits), i32(1 << lane), onI32("AND"), IF, VOID, each(address, vector, lane), END];
  });
  return [
    [simd(BITMASK), set(bits), set(vector), set(start)],
    [get(bits), i32(15), onI32("EQ"), IF, VOID, whole(get(start), vector), ELSE, lanes, END],
  ];
}

/** The code of a LOAD from the memory that the local `base` points at. */
export function load({ dtype, src }: Expression, base: number, temporary: Temporary): Code {
  const mask = src.at(2);
  const { address, immediate } = place(base, dtype, src[1], mask !== undefined);
  const whole = loadWhole(dtype, immediate);
  if (!mask) return [address, whole, unpack(dtype)];
  if (mask.dtype.lanes === 1) {
    return [mask, IF, valueType(dtype), address, whole, unpack(dtype), ELSE, constant(dtype, 0), END];
  }
  const loadLane = simd(isPacked(dtype) ? LOAD8_LANE : LOAD32_LANE);
  const access = underMask(
    dtype,
    temporary,
    (at, vector) => [at, whole, set(vector)],
    (at, vector, lane) => [at, get(vector), loadLane, immediate, lane, set(vector)],
  );
  return [address, constant(dtype, 0), mask, access, get(temporary(V128, 0)), unpack(dtype)];
}

/** The code of a store to the memory that the local `base` points at. */
export function store({ index, value, mask }: Statement & { kind: "store" }, base: number, temporary: Temporary): Code {
  const { dtype } = value;
  const { address, immediate } = place(base, dtype, index, mask !== undefined);
  const whole = storeWhole(dtype, immediate);
  if (mask && mask.dtype.lanes > 1) {
    const storeLane = simd(isPacked(dtype) ? STORE8_LANE : STORE32_LANE);
    const access = underMask(
      dtype,
      temporary,
      (at, vector) => [at, get(vector), whole],
      (at, vector, lane) => [at, get(vector), storeLane, immediate, lane],
    );
    return [address, pack(value), mask, access];
  }
  const code =
    value.is("LANE") && dtype.bits === 32
      ? [address, value.src[0], simd(STORE32_LANE), immediate, value.arg]
      : [address, pack(value), whole];
  return mask ? [mask, IF, VOID, code, END] : code;
}

/** Reads a scalar from a fixed distance past the pointer on the stack. */
export const loadAt = (dtype: DType, bytes: number): Code => loadWhole(dtype, [0, unsigned(bytes)]);
