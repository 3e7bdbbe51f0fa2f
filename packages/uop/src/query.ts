// Questions about a graph.
import type { Op } from "./ops.js";
import { postorder } from "./traverse.js";
import { assertNode, type UOp } from "./uop.js";

/** One graph, or several that may share nodes. */
export type Roots = UOp | readonly UOp[];

/** Which nodes `toposort` gives, and in which order. */
export interface ToposortOptions {
  /** Keeps only the nodes that pass. The walk still goes through the others. */
  readonly filter?: (node: UOp) => boolean;
  /** A gate: the walk does not go on to the sources of a node that fails. */
  readonly enter?: (node: UOp) => boolean;
  /** Puts each node before its sources. */
  readonly reverse?: boolean;
}

function listOf(roots: Roots, caller: string): readonly UOp[] {
  const list = [roots].flat();
  for (const root of list) assertNode(root, caller);
  return list;
}

const nodesOf = (roots: Roots, caller: string): UOp[] => postorder(listOf(roots, caller), ({ src }) => src);

function testOf(wanted: Op | ((node: UOp) => boolean)): (node: UOp) => boolean {
  return typeof wanted === "string" ? ({ op }) => op === wanted : wanted;
}

/** Every node once, each after its sources unless `reverse` is set. */
export function toposort(roots: Roots, { filter, enter, reverse }: ToposortOptions = {}): UOp[] {
  const all = postorder(listOf(roots, "toposort"), (node) => (!enter || enter(node) ? node.src : []));
  const kept = filter ? all.filter((node) => filter(node)) : all;
  return reverse ? kept.reverse() : kept;
}

/** For every node, the nodes that have it as a source, once each. Keys and lists are in `toposort`'s order. */
export function consumerMap(roots: Roots): Map<UOp, UOp[]> {
  const consumers = new Map<UOp, UOp[]>();
  for (const node of nodesOf(roots, "consumerMap")) {
    consumers.set(node, []);
    for (const source of new Set(node.src)) consumers.get(source)?.push(node);
  }
  return consumers;
}

/** The node nearest a root that has an operation or passes a test. The search stops there. */
export function find<O extends Op>(roots: Roots, op: O): UOp<O> | undefined;
export function find(roots: Roots, test: (node: UOp) => boolean): UOp | undefined;
export function find(roots: Roots, wanted: Op | ((node: UOp) => boolean)): UOp | undefined {
  const test = testOf(wanted);
  const reached = new Set(listOf(roots, "find"));
  for (const node of reached) {
    if (test(node)) return node;
    for (const source of node.src) reached.add(source);
  }
  return undefined;
}

/** Every node that has an operation or passes a test, sources first. */
export function collect<O extends Op>(roots: Roots, op: O): UOp<O>[];
export function collect(roots: Roots, test: (node: UOp) => boolean): UOp[];
export function collect(roots: Roots, wanted: Op | ((node: UOp) => boolean)): UOp[] {
  const test = testOf(wanted);
  return nodesOf(roots, "collect").filter((node) => test(node));
}

/** How many nodes there are. A shared node counts once; equal nodes that are separate objects count separately. */
export const countNodes = (roots: Roots): number => nodesOf(roots, "countNodes").length;
