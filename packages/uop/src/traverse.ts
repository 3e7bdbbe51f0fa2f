// Walks over graphs. They keep their own stack, since a graph can be far deeper than the call stack.
import { inheritMetadata, notesOn } from "./notes.js";
import type { UOp } from "./uop.js";

/** Everything that the roots reach through `sourcesOf`, once each, and each after its sources. */
export function postorder<T>(roots: Iterable<T>, sourcesOf: (item: T) => readonly T[]): T[] {
  const order: T[] = [];
  const seen = new Set<T>();
  const path: { readonly item: T; readonly sources: readonly T[]; next: number }[] = [];
  for (const root of roots) {
    if (seen.has(root)) continue;
    seen.add(root);
    path.push({ item: root, sources: sourcesOf(root), next: 0 });
    while (path.length > 0) {
      const top = path[path.length - 1];
      if (top.next === top.sources.length) {
        order.push(top.item);
        path.pop();
        continue;
      }
      const item = top.sources[top.next++];
      if (seen.has(item)) continue;
      seen.add(item);
      path.push({ item, sources: sourcesOf(item), next: 0 });
    }
  }
  return order;
}

// The class is reached through a node, since its own file is built on this one.
const isNodeLike = (node: UOp, value: unknown): value is UOp => value instanceof node.constructor;

/**
 * Gives every node a result, sources first, and returns the root's. Where `enter` says no, the node's sources are
 * not visited, and `visit` gets no results for them. A result that is a node takes on the visited node's metadata.
 */
export function mapGraph<T>(root: UOp, visit: (node: UOp, sources: T[]) => T, enter?: (node: UOp) => boolean): T {
  const results = new Map<UOp, T>();
  const path: { readonly node: UOp; readonly count: number; readonly first: number }[] = [];
  // The results for the sources so far, of all the nodes on the path.
  const found: T[] = [];
  let next: UOp | undefined = root;
  for (;;) {
    if (next) path.push({ node: next, count: !enter || enter(next) ? next.src.length : 0, first: found.length });
    const { node, count, first } = path[path.length - 1];
    next = undefined;
    while (!next && found.length - first < count) {
      const source = node.src[found.length - first];
      const known = results.get(source);
      // A cast, since a result may itself be undefined.
      if (known !== undefined || results.has(source)) found.push(known as T);
      else next = source;
    }
    if (next) continue;
    const result = visit(node, found.splice(first));
    if (notesOn(node) && isNodeLike(node, result)) inheritMetadata(node, result);
    path.pop();
    if (path.length === 0) return result;
    results.set(node, result);
    found.push(result);
  }
}
