import type { UOp } from "@weft/uop";

/**
 * Makes a function of a node from a step that takes the results for the sources that `sourcesOf` picks. Results last
 * as long as their nodes, and the walk keeps its own stack.
 */
export function memoized<T extends object>(
  sourcesOf: (node: UOp) => readonly UOp[],
  step: (node: UOp, sources: T[]) => T,
): (node: UOp) => T {
  const results = new WeakMap<UOp, T>();
  return (root) => results.get(root) ?? fill(root, results, sourcesOf, step);
}

function fill<T extends object>(
  root: UOp,
  results: WeakMap<UOp, T>,
  sourcesOf: (node: UOp) => readonly UOp[],
  step: (node: UOp, sources: T[]) => T,
): T {
  const pending = [root];
  for (;;) {
    const waiting = pending.length;
    const node = pending[waiting - 1];
    const sources = sourcesOf(node);
    const known: T[] = [];
    for (let i = 0; i < sources.length; i++) {
      const found = results.get(sources[i]);
      if (found) known.push(found);
      else pending.push(sources[i]);
    }
    if (pending.length > waiting) continue;
    const result = results.get(node) ?? step(node, known);
    results.set(node, result);
    if (waiting === 1) return result;
    pending.pop();
  }
}
