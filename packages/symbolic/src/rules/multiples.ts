// Integers that are known to be multiples of a number: quotients that are exact, and low bits that are 0.
import { type Rule, UOp, UPat } from "@weft/uop";
import { bounds } from "../bounds/bounds.js";
import { factorOf, lowZerosOf } from "../divisibility.js";
import { exact } from "./exact.js";
import { a, b, integer, whole, wholeTypes } from "./operands.js";

const isMultiple = (x: UOp, { value }: UOp<"CONST">): boolean =>
  value > 0 && BigInt(factorOf(x)) % BigInt(value) === 0n;

/** Whether a mask keeps every bit of `x` but some of the `low` ones. */
export function keepsAllAbove(mask: UOp<"CONST">, low: bigint, x: UOp): boolean {
  const kept = BigInt.asIntN(x.dtype.bits || 64, BigInt(mask.value)) | low;
  // The run of ones from the lowest bit, which is -1 if all are set.
  const run = kept & ~(kept + 1n);
  return run === -1n || (bounds(x).min >= 0 && bounds(x).max <= run);
}

/** Remainders, quotients and masks of multiples. */
export const multipleRules = (): Rule[] => [
  exact(
    "remainder-of-multiple",
    UPat.op(["MOD", "FLOOR_MOD"], { src: [whole, a] }),
    ({ x, a }) => isMultiple(x, a) && UOp.const(x.dtype, 0),
  ),
  exact(
    "undo-exact-quotient",
    UPat.op(["IDIV", "FLOOR_DIV"], { src: [whole, a] }).mul(b),
    ({ x, a, b }) =>
      isMultiple(x, a) && BigInt(b.value) % BigInt(a.value) === 0n && x.mul(BigInt(b.value) / BigInt(a.value)),
  ),
  // The quotient of each operand is exact too, and so usually goes.
  exact(
    "exact-quotient-of-choice",
    UPat.op(["IDIV", "FLOOR_DIV"], { src: [UPat.op(["MAX", "MIN", "WHERE"], { name: "x", dtype: wholeTypes }), a] }),
    ({ node, x, a }) => {
      const first = x.op === "WHERE" ? 1 : 0;
      return isMultiple(x, a) && x.withSources(x.src.map((arm, i) => (i < first ? arm : arm.alu(node.op, a))));
    },
  ),
  exact(
    "mask-of-multiple",
    whole.and(a),
    ({ x, a }) => (BigInt(a.value) & ~lowZerosOf(x)) === 0n && UOp.const(x.dtype, 0),
  ),
  exact("mask-keeps-all", whole.and(a), ({ x, a }) => keepsAllAbove(a, lowZerosOf(x), x) && x),
  exact(
    "mask-before-shift",
    integer.and(a).shr(b),
    ({ x, a, b }) => keepsAllAbove(a, (1n << (BigInt(b.value) & BigInt(x.dtype.bits - 1))) - 1n, x) && x.shr(b),
  ),
  exact("mask-before-quotient", UPat.op(["IDIV", "FLOOR_DIV"], { src: [whole.and(a), b] }), ({ node, x, a, b }) => {
    const divisor = BigInt(b.value);
    const isFloored = node.op === "FLOOR_DIV" || bounds(x).min >= 0;
    return divisor > 0n && isFloored && keepsAllAbove(a, (divisor & -divisor) - 1n, x) && x.alu(node.op, b);
  }),
];
