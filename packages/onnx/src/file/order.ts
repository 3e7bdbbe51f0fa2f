// Puts a graph's nodes in an order in which they can run, which a file should have done but need not.
import { postorder } from "@weft/uop";
import { OnnxError } from "../errors.js";
import type { Node } from "../graph.js";

/** What a message calls a node. */
export const describeNode = ({ operator, name }: Node): string => `${operator} node ${JSON.stringify(name)}`;

/** The node that gives each name. Throws if a name is given twice. */
export function producersOf(nodes: readonly Node[], given: ReadonlySet<string>): Map<string, Node> {
  const producers = new Map<string, Node>();
  for (const node of nodes) {
    for (const name of node.outputs.filter(Boolean)) {
      if (producers.has(name) || given.has(name)) {
        throw new OnnxError(
          `loadOnnx: the ${describeNode(node)} gives ${JSON.stringify(name)}, which is defined twice`,
        );
      }
      producers.set(name, node);
    }
  }
  return producers;
}

/** The nodes that the outputs need, each after those that it uses, and otherwise in the file's order. */
export function ordered(
  all: readonly Node[],
  producers: ReadonlyMap<string, Node>,
  outputs: readonly string[],
): Node[] {
  const producing = (names: readonly string[]): Node[] => names.flatMap((name) => producers.get(name) ?? []);
  const sources = new Map(all.map((node) => [node, producing(node.uses)]));
  const sourcesOf = (node: Node): Node[] => sources.get(node) ?? [];
  const order = postorder(all, sourcesOf);
  const placed = new Set<Node>();
  for (const node of order) {
    const later = sourcesOf(node).find((source) => !placed.has(source));
    if (later) {
      const through = later === node ? "" : `, through the ${describeNode(later)}`;
      throw new OnnxError(`loadOnnx: the graph has a cycle: the ${describeNode(node)} needs its own output${through}`);
    }
    placed.add(node);
  }
  const needed = new Set(postorder(producing(outputs), sourcesOf));
  return order.filter((node) => needed.has(node));
}
