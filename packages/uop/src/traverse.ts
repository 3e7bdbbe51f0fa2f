// Walks over graphs. They keep their own stack, since a graph can be far deeper than the call stack.
import { carry } from "./hooks.js";
import type { UOp } from "./uop.js";

/** Everything that the roots reach through `sourcesOf`, once each, and each after its sources. */
export function postorder<T>(roots: Iterable<T>, sourcesOf: (item: T) => readonly T[]): T[] {
  const order: T[] = [];
  const seen = new Set<T>();
  const path: { readonly item: T; readonly sources: readonly T[]; next: number }[] = [];
  const enter = (item: T): void => {
    if (seen.has(item)) return;
    seen.add(item);
    path.push({ item, sources: sourcesOf(item), next: 0 });
  };
  for (const root of roots) {
    enter(root);
    while (path.length > 0) {
      const top = path[path.length - 1];
      if (top.next < top.sources.length) enter(top.sources[top.next++]);
      else {
        order.push(top.item);
        path.pop();
      }
    }
  }
  return order;
}

/**
 * Gives every node a result, sources first, and returns the root's. Where `enter` says no, the node's sources are
 * not visited, and `visit` gets no results for them. A result that is a node takes on the visited node's metadata.
 */
export function mapGraph<T>(
  root: UOp,
  visit: (node: UOp, sources: T[]) => T,
  enter: (node: UOp) => boolean = () => true,
): T {
  const results = new Map<UOp, T>();
  const sourcesOf = (node: UOp): readonly UOp[] => (enter(node) ? node.src : []);
  // A cast, since every source was visited earlier.
  const resultOf = (node: UOp): T => results.get(node) as T;
  for (const node of postorder([root], sourcesOf)) {
    const result = visit(node, sourcesOf(node).map(resultOf));
    carry?.(node, result);
    results.set(node, result);
  }
  return resultOf(root);
}
