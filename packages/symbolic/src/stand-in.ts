// Simplifying with a fresh name in the place of a subexpression. The rules then see what is said of the name, and not
// how the subexpression is built; whatever they find holds for any value that the name may have.
import { graphRewrite, type PatternMatcher, type UOp } from "@weft/uop";
import { isAlu, mapGraph } from "@weft/uop/internal";
import { same } from "./linear.js";

/** Nodes, each with the node that takes its place. */
export type Exchanges = readonly (readonly [UOp, UOp])[];

/** A name that no caller's variable has. */
export const nameFor = (node: UOp, position = 0): string => `stand-in ${position} for ${node.hash}`;

/** Replaces nodes within the arithmetic at the top of a graph. Loads, folds and extents stay as they are. */
export function exchange(root: UOp, exchanges: Exchanges): UOp {
  const replacementOf = (node: UOp): UOp | undefined => exchanges.find(([old]) => same(old, node))?.[1];
  const enters = (node: UOp): boolean => isArithmetic(node) && !replacementOf(node);
  return mapGraph<UOp>(
    root,
    (node, src) => replacementOf(node) ?? (enters(node) ? node.withSources(src) : node),
    enters,
  );
}

/** Whether the node's value comes from those of its sources alone, so that it is safe on any of them. */
export const isArithmetic = ({ op }: UOp): boolean => isAlu(op) || op === "VECTOR" || op === "LANE";

/** Rewrites a graph with stand-ins in it, and puts back what they stand for. Rules may have simplified their extents. */
export function rewriteAndRestore(root: UOp, rules: PatternMatcher, meanings: Exchanges): UOp {
  const back = meanings.map(([standIn, meaning]) => [graphRewrite(standIn, rules), meaning] as const);
  // A stand-in with one value has become a constant, and is gone.
  return exchange(
    graphRewrite(root, rules),
    back.filter(([standIn]) => standIn.op !== "CONST"),
  );
}
