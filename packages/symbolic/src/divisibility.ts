// The numbers that are known to divide an integer, which a linear form cannot see within its atoms.
import { isInteger } from "@weft/dtype";
import type { Op, UOp } from "@weft/uop";
import { bounds } from "./bounds/bounds.js";
import { holds } from "./bounds/interval.js";
import { gcd } from "./factor.js";
import { isRing, type Term } from "./linear.js";
import { memoized } from "./memo.js";
import { neverWraps } from "./wrapping.js";

// biome-ignore format: one list
const CARRIERS = /* @__PURE__ */ new Set<Op>([
  "ADD", "SUB", "NEG", "ABS", "MUL", "MAX", "MIN", "MOD", "FLOOR_MOD", "AND", "OR", "XOR", "SHL", "CAST",
]);

/** The operands whose factors tell the node's own. */
function carriersOf({ op, src }: UOp): readonly UOp[] {
  if (op === "WHERE") return src.slice(1);
  return CARRIERS.has(op) && isInteger(src[0].dtype) ? src : [];
}

/** The power of two in a factor, which is all of it that wrapping and bitwise operations keep. */
const twosIn = (factor: number): number => factor && gcd(factor, 2 ** 53);

function product(a: number, b: number): number {
  return Number.isSafeInteger(a * b) ? a * b : Math.max(a, b);
}

function unwrappedFactor({ op, dtype, src, value }: UOp, factors: readonly number[]): number {
  const [a, b] = factors;
  if (value !== undefined)
    return Number.isSafeInteger(Number(value))
      ? Math.abs(Number(value))
      : gcd(Number(BigInt(value) % 2n ** 52n), 2 ** 52);
  if (factors.length === 0) return 1;
  switch (op) {
    case "MUL":
      return product(a, b);
    case "SHL":
      return product(a, 2 ** Math.min(Number(BigInt(src[1].value ?? 0) & BigInt(dtype.bits - 1)), 52));
    case "AND":
      return Math.max(twosIn(a), twosIn(b));
    case "OR":
    case "XOR":
      return twosIn(gcd(a, b));
    default:
      return factors.reduce((shared, factor) => gcd(shared, factor));
  }
}

function mayWrap(node: UOp): boolean {
  const { op, dtype, src } = node;
  if (op === "CAST") return !holds(dtype, bounds(src[0]));
  return (isRing(op) || op === "SHL" || op === "ABS") && !neverWraps(node);
}

const known = /* @__PURE__ */ memoized<{ readonly factor: number }>(carriersOf, (node, sources) => {
  const factor = unwrappedFactor(
    node,
    sources.map((source) => source.factor),
  );
  return { factor: factor > 1 && mayWrap(node) ? twosIn(factor) : factor };
});

/** The largest number that is shown to divide every value of an integer. It is 0 for 0, which every number divides. */
export const factorOf = (node: UOp): number => known(node).factor;

/** The same for a term of a form. */
export const factorOfTerm = ({ atom, factor }: Term): number =>
  // Most atoms are names, which need no look.
  atom.op === "RANGE" || atom.op === "VARIABLE" ? Math.abs(factor) : product(Math.abs(factor), factorOf(atom));

/** How many of an integer's lowest bits are shown to be 0, as a mask of them. */
export const lowZerosOf = (node: UOp): bigint => BigInt(twosIn(factorOf(node)) || 1) - 1n;
