// The reference semantics of arithmetic. Every rule and every back end is checked against this file.
import { arrayTypeOf, convert, type DType, DTypeError, dtypes, isInteger, limits, type Scalar } from "@weft/dtype";
import { decode, encode, type IfIndex, isBigInt, resolveDType } from "@weft/dtype/internal";
import { erf } from "./erf.js";
import { type AluOp, arityOf, isAlu, isComparison } from "./ops.js";

/** One operation on one type. It trusts that it gets as many values as the operation takes, each of the right type. */
export type AluFunction = (...values: Scalar[]) => Scalar;

/** Exact results, which are yet to be rounded or wrapped. */
type Table<T> = { readonly [O in AluOp]?: (a: T, b: T, c: T) => T };

function roundToEven(a: number): number {
  const nearest = Math.round(a);
  return nearest - a === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

const numbers = (): Table<number> => ({
  NEG: (a) => -a,
  ABS: Math.abs,
  ADD: (a, b) => a + b,
  SUB: (a, b) => a - b,
  MUL: (a, b) => a * b,
  MAX: Math.max,
  MIN: Math.min,
});

const floats = (): Table<number> => ({
  ...numbers(),
  DIV: (a, b) => a / b,
  POW: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  SQRT: Math.sqrt,
  EXP: Math.exp,
  EXP2: (a) => 2 ** a,
  LOG: Math.log,
  LOG2: Math.log2,
  LOG10: Math.log10,
  LOG1P: Math.log1p,
  SIN: Math.sin,
  COS: Math.cos,
  TANH: Math.tanh,
  ERF: erf,
  FLOOR: Math.floor,
  TRUNC: Math.trunc,
  ROUND: roundToEven,
});

/** Whether flooring takes the quotient one lower than truncating does. */
const floorsLower = (remainder: Scalar, divisor: Scalar): boolean => (divisor < 0 ? remainder > 0 : remainder < 0);

const wholeNumbers = (): Table<number> => ({
  ...numbers(),
  IDIV: (a, b) => (b ? (a - (a % b)) / b : a),
  MOD: (a, b) => (b ? a % b : b),
  FLOOR_DIV: (a, b) => (b ? (a - (a % b)) / b - (floorsLower(a % b, b) ? 1 : 0) : a),
  FLOOR_MOD: (a, b) => (b ? (floorsLower(a % b, b) ? (a % b) + b : a % b) : b),
});

const indices = (): Table<number> => ({
  ...wholeNumbers(),
  AND: (a, b) => Number(BigInt(a) & BigInt(b)),
  OR: (a, b) => Number(BigInt(a) | BigInt(b)),
});

const narrowIntegers = ({ bits, kind }: DType): Table<number> => ({
  ...wholeNumbers(),
  MUL: Math.imul,
  NOT: (a) => ~a,
  AND: (a, b) => a & b,
  OR: (a, b) => a | b,
  XOR: (a, b) => a ^ b,
  SHL: (a, b) => a << (b & (bits - 1)),
  SHR: (a, b) => (kind === "signed" ? a >> (b & (bits - 1)) : a >>> (b & (bits - 1))),
});

/** The dot product of the integers in two words. Those of the second are signed. */
const dot =
  (bits: number, isSigned: boolean) =>
  (a: number, b: number): number => {
    const spare = 32 - bits;
    let sum = 0;
    for (let above = 0; above < 32; above += bits) {
      sum += (isSigned ? (a << above) >> spare : (a << above) >>> spare) * ((b << above) >> spare);
    }
    return sum;
  };

function pickBytes(indices: number, low: number, high: number): number {
  let picked = 0;
  for (let start = 0; start < 32; start += 8) {
    const index = (indices >> start) & 255;
    if (index < 8) picked |= (((index < 4 ? low : high) >> (8 * (index % 4))) & 255) << start;
  }
  return picked;
}

function widenHalf(word: number): number {
  const sign = (word & 0x8000) << 16;
  const size = decode(dtypes.float16, word & 0x7fff);
  if (Number.isNaN(size)) return sign | 0x7fc00000 | ((word & 0x3ff) << 13);
  return sign | new Int32Array(Float32Array.of(Number(size)).buffer)[0];
}

const packedWords = (): Table<number> => ({
  ...narrowIntegers(dtypes.int32),
  DOT_I16: dot(16, true),
  DOT_I8: dot(8, true),
  DOT_U8: dot(8, false),
  DOT_U7: dot(8, false),
  PICK_BYTES: pickBytes,
  WIDEN_HALF: widenHalf,
});

const wideIntegers = (): Table<bigint> => ({
  NEG: (a) => -a,
  ABS: (a) => (a < 0n ? -a : a),
  ADD: (a, b) => a + b,
  SUB: (a, b) => a - b,
  MUL: (a, b) => a * b,
  MAX: (a, b) => (a - b > 0n ? a : b),
  MIN: (a, b) => (a - b < 0n ? a : b),
  IDIV: (a, b) => (b ? a / b : a),
  MOD: (a, b) => (b ? a % b : b),
  FLOOR_DIV: (a, b) => (b ? a / b - (floorsLower(a % b, b) ? 1n : 0n) : a),
  FLOOR_MOD: (a, b) => (b ? (floorsLower(a % b, b) ? (a % b) + b : a % b) : b),
  NOT: (a) => ~a,
  AND: (a, b) => a & b,
  OR: (a, b) => a | b,
  XOR: (a, b) => a ^ b,
  SHL: (a, b) => a << (b & 63n),
  SHR: (a, b) => a >> (b & 63n),
});

const booleans = (): Table<number> => ({
  ADD: (a, b) => a + b,
  MUL: (a, b) => a * b,
  MAX: Math.max,
  MIN: Math.min,
  NOT: (a) => 1 - a,
  AND: (a, b) => a & b,
  OR: (a, b) => a | b,
  XOR: (a, b) => a ^ b,
});

const onEveryType: { readonly [O in AluOp]?: AluFunction } = {
  LT: (a, b) => (a < b ? 1 : 0),
  LE: (a, b) => (a <= b ? 1 : 0),
  EQ: (a, b) => (a <= b && a >= b ? 1 : 0),
  NE: (a, b) => (a <= b && a >= b ? 0 : 1),
  WHERE: (condition, then, otherwise) => (condition ? then : otherwise),
};

const tables = /* @__PURE__ */ new Map<DType, Table<number> | Table<bigint>>();

function tableOf(type: DType): Table<number> | Table<bigint> {
  let table = tables.get(type);
  if (!table) {
    if (type.kind === "float") table = floats();
    else if (type.kind === "bool") table = booleans();
    else if (type.kind === "index") table = indices();
    else if (type === dtypes.int32) table = packedWords();
    else table = isBigInt(type) ? wideIntegers() : narrowIntegers(type);
    tables.set(type, table);
  }
  return table;
}

/** Whether the operation has a meaning on a type, or on a vector's lanes. For a comparison that is its operands'. */
export function isDefinedOn(op: AluOp, dtype: DType): boolean {
  if (dtype.kind === "void" || dtype.kind === "pointer") return false;
  if (op === "BITCAST") return dtype.kind !== "index";
  return op === "CAST" || op === "MUL_ADD" || op in onEveryType || op in tableOf(dtype.element);
}

function casting(to: DType, from: DType): AluFunction {
  if (from.kind !== "float" || !isInteger(to)) return (a) => convert(to, a);
  const { min, max } = limits(to);
  return (a) => (a <= min ? min : a >= max ? max : convert(to, Number.isNaN(a) ? 0 : a));
}

function bitcasting(to: DType, from: DType): AluFunction {
  if (to.bits !== from.bits) throw new DTypeError(`BITCAST: ${from} and ${to} differ in width`);
  const source = new (arrayTypeOf(from))(1);
  const target = new (arrayTypeOf(to))(source.buffer);
  // A cast, since the union of arrays cannot say that it gets bigints just where it takes them.
  const slot = source as { [index: number]: Scalar };
  return (a) => {
    // Engines differ on which payloads survive, so every NaN has the bits of the plain quiet one.
    slot[0] = encode(from, Number.isNaN(a) ? NaN : a);
    return convert(to, decode(to, target[0]));
  };
}

/** The function that `execAlu` applies, for a caller that applies it many times. A vector type stands for a lane. */
export function aluFunction(op: AluOp, dtype: DType, from = dtype): AluFunction {
  const type = dtype.element;
  if (!isDefinedOn(op, dtype)) throw new DTypeError(`${op} is not defined on ${dtype}`);
  if (op === "CAST") return casting(type, from.element);
  if (op === "BITCAST") return bitcasting(type, from.element);
  if (op === "MUL_ADD") {
    const multiply = aluFunction("MUL", type);
    const add = aluFunction("ADD", type);
    return (a, b, c) => add(multiply(a, b), c);
  }
  // A cast, since a type's table takes bigints just when the type's values are bigints.
  const exact = tableOf(type)[op] as AluFunction;
  if (op === "PICK_BYTES") return exact;
  return onEveryType[op] ?? ((a, b) => convert(type, exact(a, b)));
}

/**
 * The exact result of an arithmetic operation on values, which are first rounded or wrapped to their type.
 * `from` is the source type of CAST and BITCAST. For a comparison, `dtype` is the operands' type, or bool to compare
 * the values as they are. Throws a `DTypeError` where the operation has no meaning on the type.
 */
export function execAlu<Type extends DType>(
  op: AluOp,
  dtype: Type,
  values: readonly (Scalar | boolean)[],
  from?: DType,
): IfIndex<Type, number, Scalar>;
export function execAlu(op: AluOp, dtype: DType, values: readonly (Scalar | boolean)[], from?: DType): Scalar {
  if (!isAlu(op)) throw new TypeError(`execAlu: ${op} is not an arithmetic operation`);
  const converts = op === "CAST" || op === "BITCAST";
  if (converts && from && !isDefinedOn(op, from)) throw new DTypeError(`${op} is not defined on ${from}`);
  const apply = aluFunction(op, resolveDType(dtype, "execAlu"), from);
  if (converts && !from) throw new DTypeError(`${op} to ${dtype} needs the type that its value comes from`);
  if (values.length !== arityOf(op) || values.some((value) => !/^(number|bigint|boolean)/.test(typeof value))) {
    throw new TypeError(`execAlu: ${op} takes ${arityOf(op)} numbers, but got [${values.map(String).join(", ")}]`);
  }
  const asGiven = isComparison(op) && dtype.kind === "bool";
  const type = converts || asGiven ? from : dtype;
  return apply(
    ...values.map((value, position) => {
      if (op === "WHERE" && position === 0) return convert(dtypes.bool, value);
      return type ? convert(type, value) : typeof value === "boolean" ? Number(value) : value;
    }),
  );
}
