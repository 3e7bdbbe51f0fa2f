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
  return (root) => {
    let result = results.get(root);
    if (result) return result;
    const pending = [root];
    for (;;) {
      const waiting = pending.length;
      const node = pending[waiting - 1];
      const known: T[] = [];
      for (const source of sourcesOf(node)) {
        const found = results.get(source);
        if (found) known.push(found);
        else pending.push(source);
      }
      if (pending.length > waiting) continue;
      result = results.get(node) ?? step(node, known);
      results.set(node, result);
      if (waiting === 1) return result;
      pending.pop();
    }
  };
}
