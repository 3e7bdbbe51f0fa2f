// Notes on nodes, as users add and read them.
import { addNotes, type Metadata, notesOn } from "./notes.js";
import { assertNode, type UOp } from "./uop.js";

/**
 * Adds notes to a node, such as `{ op: "matmul" }`, and returns it. They pass to whatever takes the node's place in a
 * rewrite, a substitution, `replace` or `withSources`, unless that is a constant.
 */
export function annotate<Node extends UOp>(node: Node, metadata: Readonly<Record<string, string>>): Node {
  assertNode(node, "annotate");
  if (typeof metadata !== "object" || !metadata || Object.values(metadata).some((value) => typeof value !== "string")) {
    throw new TypeError('annotate: the metadata must be an object of strings, such as { op: "matmul" }');
  }
  addNotes(node, Object.fromEntries(Object.entries(metadata).map(([key, value]) => [key, [value]])));
  return node;
}

/** The notes on a node: its own, and those of the nodes that it has replaced. */
export function metadataOf(node: UOp): Metadata {
  assertNode(node, "metadataOf");
  return notesOn(node) ?? {};
}
