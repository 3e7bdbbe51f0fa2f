// What fusion needs to know of each node from the graph beneath it.
import type { UOp } from "@weft/uop";
import { isDot, isView } from "@weft/uop/internal";
import { type Decoding, findDecoding } from "../decoding.js";
import { estimateElements } from "../sizes.js";
import { tapsOf } from "../views.js";

/** What is known of a node before any kernel is. */
export interface Traits {
  /** The nodes that it may have to read from memory: itself, or what is beneath it if it is never stored. */
  readonly bases: readonly UOp[];
  /** About how many instructions recomputing it would take, back to what is likely to be in memory. */
  readonly cost: number;
  /** The fold that it is the only use of, with nothing but pointwise work and rearranging between them. */
  readonly follows: "contraction" | "reduction" | undefined;
  /** Whether computing it reads something that a scatter could otherwise update in place. */
  readonly readsScattered?: boolean;
}

/** Whether a node is worked out from its coordinates alone. */
export const isLeaf = ({ op }: UOp): boolean => op === "CONST" || op === "VARIABLE" || op === "IOTA";

/** Whether a node's elements each come from a loop. */
export const isFold = (node: UOp): boolean =>
  node.op === "REDUCE" || node.op === "COMBINE" || (node.is("UNWINDOW") && tapsOf(node).some((taps) => taps !== 1));

const COSTS: Readonly<Record<string, number>> = {
  EXP: 16,
  EXP2: 24,
  LOG: 20,
  LOG2: 40,
  LOG10: 40,
  LOG1P: 24,
  SIN: 40,
  COS: 40,
  POW: 80,
  TANH: 24,
  ERF: 24,
  SQRT: 4,
  DIV: 4,
  PAD: 4,
  GATHER: 6,
};

/** About how many instructions one element of the node takes, once its sources are known. */
export const ownCost = (node: UOp): number => (isView(node.op) || isLeaf(node) ? 0 : (COSTS[node.op] ?? 1));

/** The node beneath any views. */
export function viewed(node: UOp): UOp {
  let base = node;
  while (isView(base.op)) base = base.src[0];
  return base;
}

/** The node beneath any reshapes, whose memory it has. */
export const unreshaped = (node: UOp): UOp => (node.op === "RESHAPE" ? unreshaped(node.src[0]) : node);

/** The traits of a graph's nodes. */
export class Survey {
  readonly decoding: Decoding;
  readonly #traits = new Map<UOp, Traits>();
  readonly #users = new Map<UOp, Set<UOp>>();
  readonly #products = new Set<UOp>();

  /** `nodes` has each node after its sources. */
  constructor(nodes: readonly UOp[]) {
    this.decoding = findDecoding(nodes);
    for (const node of nodes) {
      for (const source of node.src) this.#users.set(source, (this.#users.get(source) ?? new Set()).add(node));
    }
    const scattered = new Set(nodes.filter(({ op }) => op === "SCATTER").map(({ src }) => viewed(src[0])));
    for (const node of nodes) {
      if (this.#looksLikeProduct(node)) this.#products.add(node);
      const readsScattered = node.src.some(
        (source) => (scattered.has(source) && !isLeaf(source)) || (!isFold(source) && this.of(source).readsScattered),
      );
      this.#traits.set(node, { ...this.#derive(node), readsScattered: readsScattered && node.op !== "SCATTER" });
    }
  }

  of(node: UOp): Traits {
    // A cast, since every node of the graph was surveyed.
    return this.#traits.get(node) as Traits;
  }

  /** Whether it is the product inside a contraction, which is far too large ever to store. */
  isProduct(node: UOp): boolean {
    return this.#products.has(node);
  }

  /** Whether it is a matmul or a convolution: a sum of products that uses each element of both factors many times. */
  isContraction(node: UOp): boolean {
    const { blockedSums, terms } = this.decoding;
    return node.op === "REDUCE" && (blockedSums.has(node) || (this.isProduct(node.src[0]) && !terms.has(node)));
  }

  #looksLikeProduct(node: UOp): boolean {
    if (node.op !== "MUL" && !isDot(node.op)) return false;
    // A block of a large tensor may be repeated, and still be smaller than that.
    const repeats = (factor: UOp): boolean => {
      const size = estimateElements(factor.shape);
      let source = factor;
      while (isView(source.op) && estimateElements(source.shape) >= size) source = source.src[0];
      return estimateElements(source.shape) < size && this.of(factor).bases.length > 0;
    };
    const users = [...(this.#users.get(node) ?? [])];
    // A weight of packed integers has a planner of its own even for one row of activations.
    const isPacked = isDot(node.op) && this.decoding.decoders.has(node.src[0]);
    return (
      (isPacked || node.src.every(repeats)) && users.every((user) => user.is("REDUCE") && user.arg.reducer === "sum")
    );
  }

  #derive(node: UOp): Traits {
    // Arithmetic on sizes is never stored, since memory cannot hold an index.
    if (isLeaf(node) || node.dtype.kind === "index") return { bases: [], cost: 0, follows: undefined };
    if (["INPUT", "OUTPUT", "SCAN", "SCATTER", "CONCAT"].includes(node.op)) {
      return { bases: [node], cost: 1, follows: undefined };
    }
    // The sums inside a blocked sum go wherever it does.
    if (isFold(node) && this.decoding.terms.has(node)) return { bases: [node], cost: 1, follows: undefined };
    if (isFold(node))
      return { bases: [node], cost: 1, follows: this.isContraction(node) ? "contraction" : "reduction" };

    const beneath = node.src.flatMap((source) => this.of(source).bases);
    // Like a view, the decoding of one input takes no buffer of its own, however many steps it has.
    const decodesOne = this.decoding.decoders.has(node) && new Set(beneath).size <= 1;
    const isTransparent = isView(node.op) || this.isProduct(node);
    const size = estimateElements(node.shape);
    const followed = node.src
      .filter((source) => this.#users.get(source)?.size === 1 && estimateElements(source.shape) >= size)
      .map((source) => this.of(source).follows);
    const cost = [...new Set(node.src)].reduce((sum, source) => sum + this.of(source).cost, ownCost(node));
    return {
      bases: decodesOne ? beneath.slice(0, 1) : isTransparent ? beneath : [node],
      cost: Math.min(cost, 2 ** 20),
      follows: followed.includes("contraction") ? "contraction" : followed.find(Boolean),
    };
  }
}
