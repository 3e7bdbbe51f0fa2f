// IEEE floats. SMT-LIB has one NaN and two zeros, so its `=` is the very sameness that rules must keep.
import { type DType, dtypes, type Scalar } from "@weft/dtype";
import { type AluOp, execAlu } from "@weft/uop";
import { arityOf } from "@weft/uop/internal";
import { bitsTypeOf } from "../../generate/values.js";
import { TRANSCENDENTALS } from "../../latitude.js";
import { binary, bitVector, call, ite, type Term, type Theory } from "./theory.js";

const FORMATS: Readonly<Record<string, string>> = {
  float16: "5 11",
  bfloat16: "8 8",
  float32: "8 24",
  float64: "11 53",
};

/** The type that arithmetic on a float type is done in, before it is rounded to that type. */
export const workingTypeOf = (dtype: DType): DType => (dtype.bits === 16 ? dtypes.float32 : dtype);

/** The nearest float to a float or a signed bit-vector, or with `unsigned` to an unsigned one. */
export const rounded = (to: DType, value: Term, unsigned = false): Term =>
  call(`(_ to_fp${unsigned ? "_unsigned" : ""} ${FORMATS[to.name]})`, "RNE", value);

/** A float type. `declare` is given the declaration of each function of which the solver knows nothing else. */
export function floats(dtype: DType, declare: (line: string) => void): Theory {
  const sort = `(_ FloatingPoint ${FORMATS[dtype.name]})`;
  const bitsOf = (value: Scalar): Term => bitVector(execAlu("BITCAST", bitsTypeOf(dtype), [value], dtype), dtype.bits);
  const fromBits = (bits: Term): Term => call(`(_ to_fp ${FORMATS[dtype.name]})`, bits);
  const constant = (value: Scalar): Term => fromBits(bitsOf(value));
  const unary = (name: string) => (a: Term) => call(name, a);
  const notNumber = (a: Term): Term => call("fp.isNaN", a);
  // The solver's own maximum drops NaN, and leaves open which of two zeros it gives.
  const isBelow = (a: Term, b: Term): Term =>
    call("or", call("fp.lt", a, b), call("and", call("fp.eq", a, b), call("fp.isNegative", a)));
  const unlessNaN = (a: Term, b: Term, value: Term): Term =>
    ite(call("or", notNumber(a), notNumber(b)), constant(Number.NaN), value);
  const opaque = (op: AluOp) => (a: Term, b: Term) => {
    const terms = [a, b].slice(0, arityOf(op));
    declare(`(declare-fun ${op}_${dtype} (${terms.map(() => sort).join(" ")}) ${sort})`);
    return call(`${op}_${dtype}`, ...terms);
  };
  return {
    sort,
    constant,
    operations: {
      ...Object.fromEntries(TRANSCENDENTALS.map((op) => [op, opaque(op)])),
      NEG: (a) => call("fp.neg", a),
      ABS: (a) => call("fp.abs", a),
      SQRT: unary("fp.sqrt RNE"),
      FLOOR: unary("fp.roundToIntegral RTN"),
      TRUNC: unary("fp.roundToIntegral RTZ"),
      ROUND: unary("fp.roundToIntegral RNE"),
      ADD: binary("fp.add RNE"),
      MUL: binary("fp.mul RNE"),
      DIV: binary("fp.div RNE"),
      MAX: (a, b) => unlessNaN(a, b, ite(isBelow(a, b), b, a)),
      MIN: (a, b) => unlessNaN(a, b, ite(isBelow(a, b), a, b)),
      LT: binary("fp.lt"),
      LE: binary("fp.leq"),
      EQ: binary("fp.eq"),
    },
    toBits: (value) => ite(notNumber(value), bitsOf(Number.NaN), call("fp.to_ieee_bv", value)),
    fromBits,
  };
}
