// Where nodes' metadata is kept: beside the graph, so that it changes no hash, no comparison and no rule.
import type { UOp } from "./uop.js";

/** Notes by key. A key has several values where nodes with different ones have become one node. */
export type Metadata = Readonly<Record<string, readonly string[]>>;

const notes = /* @__PURE__ */ new WeakMap<UOp, Metadata>();
// Every rebuilt node asks for notes, and most programs never make one.
let hasAny = false;

/** The notes on a node, if it has any. */
export const notesOn = (node: UOp): Metadata | undefined => (hasAny ? notes.get(node) : undefined);

/** Adds notes to those that a node has. */
export function addNotes(node: UOp, added: Metadata): void {
  const known = notes.get(node);
  if (known === added) return;
  const merged = new Map(Object.entries(known ?? {}));
  for (const [key, values] of Object.entries(added))
    merged.set(key, [...new Set([merged.get(key) ?? [], values].flat())]);
  notes.set(node, known ? Object.fromEntries(merged) : added);
  hasAny = true;
}

/** Gives `to` the metadata of `from`, for code that replaces nodes without a rewrite. Returns `to`. */
export function inheritMetadata<Node extends UOp>(from: UOp, to: Node): Node {
  const known = notesOn(from);
  // Unrelated expressions share their constants, where notes would only pile up.
  if (known && to.op !== "CONST") addNotes(to, known);
  return to;
}
