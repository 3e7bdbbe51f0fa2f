// Addresses as sums of terms. int32 arithmetic wraps, so regrouping it is exact.
import type { UOp } from "@weft/uop";
import { mapGraph } from "@weft/uop/internal";
import { int } from "../collectives/writer.js";

/** An int32 as a constant plus multiples of other nodes. */
export interface Sum {
  readonly terms: ReadonlyMap<UOp, number>;
  readonly constant: number;
}

/** `a + factor * b`. */
export function addSums(a: Sum, b: Sum, factor = 1): Sum {
  const terms = new Map(a.terms);
  for (const [node, count] of b.terms) {
    const total = ((terms.get(node) ?? 0) + Math.imul(count, factor)) | 0;
    if (total === 0) terms.delete(node);
    else terms.set(node, total);
  }
  return { terms, constant: (a.constant + Math.imul(b.constant, factor)) | 0 };
}

const isLinear = ({ op, src }: UOp): boolean =>
  op === "ADD" || op === "SUB" || (op === "MUL" && src.some((source) => source.op === "CONST"));

/** The sum that an int32 is. */
export function sumOf(root: UOp): Sum {
  const zero: Sum = { terms: new Map(), constant: 0 };
  return mapGraph<Sum>(
    root,
    (node, [a, b]) => {
      if (node.is("CONST")) return { ...zero, constant: Number(node.arg) };
      if (!isLinear(node)) return { ...zero, terms: new Map([[node, 1]]) };
      if (node.op !== "MUL") return addSums(a, b, node.op === "ADD" ? 1 : -1);
      return node.src[0].op === "CONST" ? addSums(zero, b, a.constant) : addSums(zero, a, b.constant);
    },
    isLinear,
  );
}

/** The terms added from the outermost block inward, so that each loop adds only its own. */
export function addTerms({ terms }: Sum, depthOf: (node: UOp) => number): UOp {
  const sorted = [...terms].sort(([a], [b]) => depthOf(a) - depthOf(b) || a.hash - b.hash);
  const [first = int(0), ...rest] = sorted.map(([node, count]) => (count === 1 ? node : node.mul(count)));
  return rest.reduce((sum, term) => sum.add(term), first);
}
