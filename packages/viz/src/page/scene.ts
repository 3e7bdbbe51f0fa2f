// Chooses what to draw. Layout is slow and a picture of thousands of nodes says nothing, so a scene holds only so many:
// the change, the way from it to the root, and then whatever is nearest.
import type { Nodes, Snapshot } from "./graph.js";

/** How a node differs between two graphs. */
export type Mark = "removed" | "added" | "kept";

/** A graph to show, of any size. */
export interface Subject {
  /** The nodes that matter most, first. The view is centred on the first. */
  readonly focus: readonly number[];
  /** Every node, nearest the roots first, with a consumer that leads to a root. */
  readonly parents: ReadonlyMap<number, number | undefined>;
  readonly markOf: (node: number) => Mark;
  /** For a rewrite. The consumers of `before` get an edge to `after` as well. */
  readonly change?: Snapshot;
}

/** A stage's result, with the nodes marked that the stage before it did not have. */
export function stageSubject(nodes: Nodes, roots: readonly number[], earlier: readonly number[]): Subject {
  const [parents, old] = [nodes.reach(roots), nodes.reach(earlier)];
  const markOf = (node: number): Mark => (earlier.length > 0 && !old.has(node) ? "added" : "kept");
  return { focus: roots.slice(0, 1), parents, markOf };
}

/** The graph before a rewrite, with what the rewrite puts in. */
export function rewriteSubject(nodes: Nodes, change: Snapshot): Subject {
  const { before, after, oldRoot, newRoot } = change;
  const [parents, remaining] = [nodes.reach([oldRoot]), nodes.reach([newRoot])];
  const [replaced, replacement] = [nodes.reach([before]), nodes.reach([after])];
  const marks = new Map<number, Mark>();
  for (const node of replaced.keys()) if (!remaining.has(node)) marks.set(node, "removed");
  for (const [node, parent] of replacement) {
    if (parents.has(node)) continue;
    marks.set(node, "added");
    parents.set(node, parent ?? parents.get(before));
  }
  const changed = [...marks.keys()].filter((node) => nodes.kindOf(node).short === undefined);
  return { focus: [before, after, ...changed], parents, markOf: (node) => marks.get(node) ?? "kept", change };
}

/** Whether a node gets a box, or is only written within its consumers. */
export function hasBox(nodes: Nodes, { parents, change }: Subject, node: number): boolean {
  return (
    nodes.kindOf(node).short === undefined ||
    parents.get(node) === undefined ||
    node === change?.before ||
    node === change?.after
  );
}

/** At most `limit` of the subject's boxes, round `centre` if the reader has picked a node. */
export function selectNodes(nodes: Nodes, subject: Subject, limit: number, centre: number | undefined): Set<number> {
  const chosen = new Set<number>();
  const choose = (node: number): void => {
    if (chosen.size < limit && hasBox(nodes, subject, node)) chosen.add(node);
  };
  const focus = centre === undefined ? subject.focus : [centre];
  focus.forEach(choose);
  for (const node of [...chosen]) nodes.sourcesOf(node).forEach(choose);
  let ancestor = subject.parents.get(focus[0]);
  for (let steps = 0; ancestor !== undefined && steps < limit / 5; steps++) {
    choose(ancestor);
    ancestor = subject.parents.get(ancestor);
  }
  for (const node of chosen) nodes.sourcesOf(node).forEach(choose);
  // Room is left only if all that lies below is in, so the rest of the graph comes next.
  for (const [root, parent] of subject.parents) {
    if (parent === undefined && chosen.size < limit) for (const node of nodes.reach([root]).keys()) choose(node);
  }
  return chosen;
}
