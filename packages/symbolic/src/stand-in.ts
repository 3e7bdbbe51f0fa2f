// Simplifying with a fresh name in the place of a subexpression. The rules then see what is said of the name, and not
// how the subexpression is built; whatever they find holds for any value that the name may have.
import type { PatternMatcher, UOp } from "@weft/uop";
import { isAlu, rewriter } from "@weft/uop/internal";

/** Nodes, each with the node that takes its place. */
export type Exchanges = readonly (readonly [UOp, UOp])[];

/** A name that no caller's variable has. */
export const nameFor = (node: UOp, position = 0): string => `stand-in ${position} for ${node.hash}`;

/** Replaces nodes within the arithmetic at the top of a graph. Loads, folds and extents stay as they are. */
export const exchange = (root: UOp, exchanges: Exchanges): UOp =>
  root.substitute(new Map(exchanges), { enter: isArithmetic });

/** Whether the node's value comes from those of its sources alone, so that it is safe on any of them. */
export const isArithmetic = ({ op }: UOp): boolean => isAlu(op) || op === "VECTOR" || op === "LANE";

/** Rewrites a graph with stand-ins in it, and puts back what they stand for. Rules may have simplified their extents. */
export function rewriteAndRestore(root: UOp, rules: PatternMatcher, meanings: Exchanges): UOp {
  const back = meanings.map(([standIn, meaning]) => [rewriter(rules)(standIn), meaning] as const);
  // A stand-in with one value has become a constant, and is gone.
  return exchange(
    rewriter(rules)(root),
    back.filter(([standIn]) => standIn.op !== "CONST"),
  );
}
