// Walks over graphs. They keep their own stack, since a graph can be far deeper than the call stack.
import { inheritMetadata, notesOn } from "./notes.js";
import type { UOp } from "./uop.js";

/** Everything that the roots reach through `sourcesOf`, once each, and each after its sources. */
export function postorder<T>(roots: Iterable<T>, sourcesOf: (item: T) => readonly T[]): T[] {
  const order: T[] = [];
  const seen = new Set<T>();
  const path: { readonly item: T; readonly sources: readonly T[]; next: number }[] = [];
  const enter = (item: T): void => {
    if (seen.has(item)) return;
    seen.add(item);
    const sources = sourcesOf(item);
    if (sources.length === 0) order.push(item);
    else path.push({ item, sources, next: 0 });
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

// The class is reached through a node, since its own file is built on this one.
const isNodeLike = (node: UOp, value: unknown): value is UOp => value instanceof node.constructor;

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
  const frameFor = (node: UOp) => ({ node, src: enter(node) ? node.src : [], sources: [] as T[] });
  const path = [frameFor(root)];
  for (;;) {
    const { node, src, sources } = path[path.length - 1];
    if (sources.length < src.length) {
      const next = src[sources.length];
      const known = results.get(next);
      // A cast, since a result may itself be undefined.
      if (known !== undefined || results.has(next)) sources.push(known as T);
      else path.push(frameFor(next));
      continue;
    }
    const result = visit(node, sources);
    if (notesOn(node) && isNodeLike(node, result)) inheritMetadata(node, result);
    path.pop();
    if (path.length === 0) return result;
    results.set(node, result);
    path[path.length - 1].sources.push(result);
  }
}
