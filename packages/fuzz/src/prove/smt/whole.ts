// Integers, in two ways. Bit-vectors suit masks and shifts, but stall on wide products and quotients, where the
// solver's arithmetic is quick. Both wrap as `execAlu` does.
import { type DType, limits, type Scalar } from "@weft/dtype";
import { binary, bitVector, call, ite, type Operations, type Term, type Theory } from "./theory.js";

/** How many bits hold a value. An index takes 64, of which it may use 54. */
export const widthOf = ({ bits }: DType): number => bits || 64;

function ordered(less: string, atMost: string): Theory["operations"] {
  return {
    LT: binary(less),
    LE: binary(atMost),
    EQ: binary("="),
    MAX: (a, b) => ite(call(less, a, b), b, a),
    MIN: (a, b) => ite(call(less, b, a), b, a),
  };
}

/** An integer type as bit-vectors. */
export function bitVectors(dtype: DType): Theory {
  const width = widthOf(dtype);
  const sign = dtype.kind === "unsigned" ? "u" : "s";
  const constant = (value: Scalar): Term => bitVector(value, width);
  const zero = constant(0);
  const order = ordered(`bv${sign}lt`, `bv${sign}le`);
  const quotient = (a: Term, b: Term): Term => ite(call("=", b, zero), a, call(`bv${sign}div`, a, b));
  const remainder = (a: Term, b: Term): Term => ite(call("=", b, zero), zero, call(`bv${sign}rem`, a, b));
  const floorsLower = (a: Term, b: Term): Term =>
    ite(order.LT(b, zero), order.LT(zero, remainder(a, b)), order.LT(remainder(a, b), zero));
  const shift = (name: string) => (a: Term, b: Term) => call(name, a, call("bvand", b, constant(width - 1)));
  return {
    sort: `(_ BitVec ${width})`,
    constant,
    operations: {
      ...order,
      NEG: (a) => call("bvneg", a),
      ABS: (a) => ite(order.LT(a, zero), call("bvneg", a), a),
      NOT: (a) => call("bvnot", a),
      ADD: binary("bvadd"),
      SUB: binary("bvsub"),
      MUL: binary("bvmul"),
      IDIV: quotient,
      MOD: remainder,
      FLOOR_DIV: (a, b) => ite(floorsLower(a, b), call("bvsub", quotient(a, b), constant(1)), quotient(a, b)),
      FLOOR_MOD: (a, b) => ite(floorsLower(a, b), call("bvadd", remainder(a, b), b), remainder(a, b)),
      AND: binary("bvand"),
      OR: binary("bvor"),
      XOR: binary("bvxor"),
      SHL: shift("bvshl"),
      SHR: shift(sign === "s" ? "bvashr" : "bvlshr"),
    },
    toBits: (value) => value,
    fromBits: (bits) => bits,
  };
}

const integer = (value: Scalar): Term => (value < 0 ? call("-", String(-BigInt(value))) : String(BigInt(value)));
const numberIn = (term: Term): bigint | undefined =>
  /^(\d+|\(- \d+\))$/.test(term) ? BigInt(term.replace(/[( )]/g, "")) : undefined;
const minus = (a: Term): Term => call("-", a);

/** A mathematical integer, wrapped into a type. */
export function wrapped(dtype: DType, value: Term): Term {
  if (dtype.kind === "index") return value;
  const [min, max] = [integer(limits(dtype).min), integer(limits(dtype).max)];
  const around = call("+", min, call("mod", call("-", "w", min), integer(1n << BigInt(dtype.bits))));
  // Most values need no wrapping, which the solver sees sooner if it is a case of its own.
  return `(let ((w ${value})) ${ite(call("<=", min, "w", max), "w", around)})`;
}

/** An integer type as mathematical integers within its limits. */
export function integers(dtype: DType): Theory {
  const width = widthOf(dtype);
  const wrap = (value: Term): Term => wrapped(dtype, value);
  const toBits = (value: Term): Term => call(`(_ int2bv ${width})`, value);
  const fromBits = (bits: Term): Term => {
    const natural = call("bv2nat", bits);
    if (dtype.kind === "unsigned") return natural;
    return ite(call("bvslt", bits, bitVector(0, width)), call("-", natural, integer(1n << BigInt(width))), natural);
  };
  const onBits = (op: keyof Operations) => (a: Term, b: Term) =>
    fromBits(bitVectors(dtype).operations[op]?.(toBits(a), toBits(b)) ?? "");
  const shift = (op: "SHL" | "SHR", name: string) => (a: Term, b: Term) => {
    const count = numberIn(b);
    if (count === undefined) return onBits(op)(a, b);
    const shifted = call(name, a, integer(1n << (count & BigInt(width - 1))));
    return op === "SHL" ? wrap(shifted) : shifted;
  };
  // A mask of the low bits takes a remainder, and one of the high bits takes it away.
  const masked = (a: Term, b: Term): Term | undefined => {
    const mask = numberIn(b);
    if (mask === undefined) return undefined;
    const [low, high] = [mask, ~BigInt.asIntN(width, mask)].map((bits) =>
      bits >= 0n && (bits & (bits + 1n)) === 0n ? call("mod", a, integer(bits + 1n)) : undefined,
    );
    return low ?? (high && call("-", a, high));
  };
  // The solver's remainder is never negative: it floors for a positive divisor, and truncates a natural numerator.
  const unlessZero = (b: Term, atZero: Term, otherwise: Term): Term => ite(call("=", b, "0"), atZero, otherwise);
  const truncated = (name: string, a: Term, b: Term): Term =>
    ite(call("<", a, "0"), minus(call(name, minus(a), b)), call(name, a, b));
  // Only MIN / -1 leaves the type.
  const quotient = (a: Term, b: Term, otherwise: Term): Term =>
    unlessZero(b, a, ite(call("=", b, integer(-1)), wrap(minus(a)), otherwise));
  return {
    sort: "Int",
    constant: integer,
    operations: {
      ...ordered("<", "<="),
      NEG: (a) => wrap(minus(a)),
      ABS: (a) => wrap(call("abs", a)),
      NOT: (a) => call("-", integer(dtype.kind === "unsigned" ? limits(dtype).max : -1), a),
      ADD: (a, b) => wrap(call("+", a, b)),
      SUB: (a, b) => wrap(call("-", a, b)),
      MUL: (a, b) => wrap(call("*", a, b)),
      IDIV: (a, b) => quotient(a, b, truncated("div", a, b)),
      MOD: (a, b) => unlessZero(b, "0", truncated("mod", a, b)),
      FLOOR_DIV: (a, b) => quotient(a, b, ite(call("<", b, "0"), call("div", minus(a), minus(b)), call("div", a, b))),
      FLOOR_MOD: (a, b) =>
        unlessZero(b, "0", ite(call("<", b, "0"), minus(call("mod", minus(a), minus(b))), call("mod", a, b))),
      AND: (a, b) => masked(a, b) ?? masked(b, a) ?? onBits("AND")(a, b),
      OR: onBits("OR"),
      XOR: onBits("XOR"),
      SHL: shift("SHL", "*"),
      SHR: shift("SHR", "div"),
    },
    toBits,
    fromBits,
  };
}
