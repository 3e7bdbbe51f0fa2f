// The trace's nodes, and the graphs between a stage's start and its end. A trace keeps only what each rewrite changed,
// so the graph round a change is made again here, by replaying the rewrites before it.
import type { Kind, NodeData, PageData } from "../data.js";
import { Table } from "../table.js";

/** One rewrite in its place. */
export interface Snapshot {
  readonly before: number;
  readonly after: number;
  /** The whole graph just before the rewrite, and just after it. */
  readonly oldRoot: number;
  readonly newRoot: number;
}

/** Nodes by number. Equal nodes have one number. */
export class Nodes {
  private readonly table = new Table<NodeData>();

  constructor(private readonly data: PageData) {
    for (const node of data.nodes) this.table.add(node);
  }

  kindOf(node: number): Kind {
    return this.data.kinds[this.table.items[node][0]];
  }

  sourcesOf(node: number): number[] {
    return this.table.items[node].slice(1);
  }

  noteOf(node: number): string {
    return this.data.notes[node] ?? "";
  }

  /** Each node that the roots reach, nearest first, with the consumer through which it was first reached. */
  reach(roots: readonly number[]): Map<number, number | undefined> {
    const reached = new Map<number, number | undefined>(roots.map((root) => [root, undefined]));
    for (const node of reached.keys()) {
      for (const source of this.sourcesOf(node)) if (!reached.has(source)) reached.set(source, node);
    }
    return reached;
  }

  /** The graphs on either side of the rewrite at a position in the trace. */
  snapshot(position: number): Snapshot {
    const [, before, after, root, pass] = this.data.rewrites[position];
    const changes = new Map<number, number>();
    for (const [, from, to, , other] of this.data.rewrites.slice(0, position))
      if (other === pass) changes.set(from, to);
    const replayed = this.replace(root, changes, true);
    // Rules that loop come back to a node that they have replaced, and there the replay cannot follow them.
    const oldRoot = this.reach([replayed]).has(before) ? replayed : before;
    return { before, after, oldRoot, newRoot: this.replace(oldRoot, new Map([[before, after]]), false) };
  }

  /** The graph with nodes replaced. If `isRepeated`, so are the nodes that this makes, as in a rewriter. */
  private replace(root: number, changes: ReadonlyMap<number, number>, isRepeated: boolean): number {
    const results = new Map<number, number>();
    const resultOf = (node: number): number => results.get(node) ?? node;
    const opened = new Set<number>();
    const stack = [root];
    while (stack.length > 0) {
      const node = stack[stack.length - 1];
      opened.add(node);
      const changed = changes.get(node);
      const waiting = changed === undefined ? this.sourcesOf(node).filter((source) => !opened.has(source)) : [];
      if (waiting.length > 0) {
        stack.push(...waiting);
        continue;
      }
      const next = changed ?? this.rebuild(node, resultOf);
      if (isRepeated && !opened.has(next)) stack.push(next);
      else {
        if (!results.has(node)) results.set(node, isRepeated ? resultOf(next) : next);
        stack.pop();
      }
    }
    return resultOf(root);
  }

  private rebuild(node: number, resultOf: (node: number) => number): number {
    const [kind, ...sources] = this.table.items[node];
    const { declares = 0 } = this.kindOf(node);
    const isRange = (each: number): boolean => this.kindOf(each).op === "RANGE";
    const rebuilt = sources.map((source, i) =>
      i < declares && isRange(source) && !isRange(resultOf(source)) ? this.rebuild(source, resultOf) : resultOf(source),
    );
    return this.table.add([kind, ...rebuilt]);
  }
}
