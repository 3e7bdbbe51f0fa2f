// A fold with several results is a COMBINE node for each. Fusion settles them together, so that they share one loop.
import type { UOp } from "@weft/uop";

/** For each COMBINE among some interned nodes, all those that are results of its fold, in the nodes' order. */
export function resultsByNode(nodes: readonly UOp[]): Map<UOp, readonly UOp[]> {
  const byFold = new Map<UOp, UOp[]>();
  const byNode = new Map<UOp, readonly UOp[]>();
  for (const node of nodes) {
    if (!node.is("COMBINE")) continue;
    const fold = node.replace({ dtype: node.src[0].dtype, arg: { ...node.arg, result: 0 } });
    const results = byFold.get(fold) ?? [];
    results.push(node);
    byFold.set(fold, results);
    byNode.set(node, results);
  }
  return byNode;
}
