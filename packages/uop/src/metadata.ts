// Notes on nodes. They are kept beside the graph, so they change no hash, no comparison and no rule.
import { setCarry } from "./hooks.js";
import { assertNode, UOp } from "./uop.js";

/** Notes by key. A key has several values where nodes with different ones have become one node. */
export type Metadata = Readonly<Record<string, readonly string[]>>;

const notes = /* @__PURE__ */ new WeakMap<UOp, Metadata>();

function merge(node: UOp, added: Metadata): void {
  const known = notes.get(node);
  if (known === added) return;
  const merged = new Map(Object.entries(known ?? {}));
  for (const [key, values] of Object.entries(added))
    merged.set(key, [...new Set([merged.get(key) ?? [], values].flat())]);
  notes.set(node, known ? Object.fromEntries(merged) : added);
}

function carry(from: UOp, to: unknown): void {
  const known = notes.get(from);
  // Unrelated expressions share their constants, where notes would only pile up.
  if (known && to instanceof UOp && to.op !== "CONST") merge(to, known);
}

/**
 * Adds notes to a node, such as `{ op: "matmul" }`, and returns it. They pass to whatever takes the node's place in a
 * rewrite, a substitution, `replace` or `withSources`, unless that is a constant.
 */
export function annotate<Node extends UOp>(node: Node, metadata: Readonly<Record<string, string>>): Node {
  assertNode(node, "annotate");
  if (typeof metadata !== "object" || !metadata || Object.values(metadata).some((value) => typeof value !== "string")) {
    throw new TypeError('annotate: the metadata must be an object of strings, such as { op: "matmul" }');
  }
  setCarry(carry);
  merge(node, Object.fromEntries(Object.entries(metadata).map(([key, value]) => [key, [value]])));
  return node;
}

/** The notes on a node: its own, and those of the nodes that it has replaced. */
export function metadataOf(node: UOp): Metadata {
  assertNode(node, "metadataOf");
  return notes.get(node) ?? {};
}
