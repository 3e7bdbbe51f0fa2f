// A graph with the nodes that its arguments hold: sizes, the bodies of loops, combiners and definitions.
import { mapNodes, nodesIn } from "../held.js";
import { sameArg } from "../structure.js";
import { postorder } from "../traverse.js";
import type { UOp } from "../uop.js";

/** A node's sources, and then the nodes in its argument. */
export const partsOf = ({ src, arg }: UOp): readonly UOp[] =>
  typeof arg === "object" ? [...src, ...nodesIn(arg)] : src;

/** Picks one object for each class of equal nodes. Unlike `interning`, it looks into arguments and builds nothing. */
export class Canonical {
  /** The objects that have been picked, each after those of its parts. */
  readonly nodes: UOp[] = [];
  readonly #picked = new Map<UOp, UOp>();
  readonly #byHash = new Map<number, UOp[]>();

  /** The object that stands for a node. */
  readonly of = (root: UOp): UOp => {
    const known = this.#picked.get(root);
    if (known) return known;
    for (const node of postorder([root], (each) => (this.#picked.has(each) ? [] : partsOf(each)))) {
      if (this.#picked.has(node)) continue;
      const others = this.#byHash.get(node.hash) ?? [];
      const equal = others.find((other) => this.#areEqual(node, other));
      this.#picked.set(node, equal ?? node);
      if (equal) continue;
      this.#byHash.set(node.hash, [...others, node]);
      this.nodes.push(node);
    }
    return this.of(root);
  };

  #areEqual(a: UOp, b: UOp): boolean {
    if (a.op !== b.op || a.dtype !== b.dtype || a.tag !== b.tag || a.src.length !== b.src.length) return false;
    const haveSameSources = a.src.every((source, i) => this.of(source) === this.of(b.src[i]));
    return haveSameSources && sameArg(mapNodes(a.arg, this.of), mapNodes(b.arg, this.of));
  }
}
