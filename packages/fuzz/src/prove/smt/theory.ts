// What the solver needs to know of a type. Terms are SMT-LIB text.
import type { Scalar } from "@weft/dtype";
import type { AluOp } from "@weft/uop";

/** An SMT-LIB term. */
export type Term = string;

/** Operations on terms of one type. */
export type Operations = { readonly [O in AluOp]?: (a: Term, b: Term) => Term };

/** How the values of one scalar type are terms. */
export interface Theory {
  readonly sort: string;
  readonly constant: (value: Scalar) => Term;
  /** The operations whose sources all have the type. LT, LE and EQ are always among them. */
  readonly operations: Operations & Required<Pick<Operations, "LT" | "LE" | "EQ">>;
  /** The value as a bit-vector of the type's width, which is 64 for `index`. */
  readonly toBits: (value: Term) => Term;
  readonly fromBits: (bits: Term) => Term;
}

/** A graph has something that the encoding cannot express. */
export class Unsupported extends Error {}

/** Applies a function. */
export const call = (name: string, ...terms: readonly Term[]): Term => `(${name} ${terms.join(" ")})`;

/** If, then, else. */
export const ite = (condition: Term, then: Term, otherwise: Term): Term => call("ite", condition, then, otherwise);

/** Whether all hold. */
export const all = (terms: readonly Term[]): Term => call("and", "true", ...terms);

/** The operation that is one function of SMT-LIB. */
export const binary =
  (name: string) =>
  (a: Term, b: Term): Term =>
    call(name, a, b);

/** The low bits of a whole number. */
export const bitVector = (value: Scalar, width: number): Term =>
  `(_ bv${BigInt.asUintN(width, BigInt(value))} ${width})`;

/** The theory of bool. */
export function booleans(): Theory {
  const [and, or] = [binary("and"), binary("or")];
  return {
    sort: "Bool",
    constant: (value) => (value ? "true" : "false"),
    operations: {
      NOT: (a) => call("not", a),
      XOR: binary("xor"),
      AND: and,
      MUL: and,
      MIN: and,
      OR: or,
      ADD: or,
      MAX: or,
      LT: (a, b) => and(call("not", a), b),
      LE: binary("=>"),
      EQ: binary("="),
    },
    toBits: (value) => ite(value, "#x01", "#x00"),
    fromBits: (bits) => call("distinct", bits, "#x00"),
  };
}
