// Factors that are decoded on their way into a contraction. A weight in 16 bits or fewer is worth its small size only
// while nothing stores it widened, so the work that decodes one stays in the kernel that multiplies by it.
import type { UOp } from "@weft/uop";
import { isAlu, isDot, isView, postorder } from "@weft/uop/internal";
import { estimateElements } from "./sizes.js";

/** What a graph's contractions do beyond multiplying two loads. */
export interface Decoding {
  /** The nodes on the way from inputs to a decoded factor, the factor included. */
  readonly decoders: ReadonlySet<UOp>;
  /** Each float sum, over blocks, of scaled integer dot products, with what its terms are made from. */
  readonly blockedSums: ReadonlyMap<UOp, readonly UOp[]>;
  /** The nodes between those sums and what they are made from. */
  readonly terms: ReadonlySet<UOp>;
}

// A factor counts as decoded if its inputs take at most this share of its bytes, and not so little that it is a pattern.
const MOST_SHARE = 0.75;
const LEAST_SHARE = 1 / 64;

// biome-ignore format: one list
const DECODING_OPS: readonly string[] = [
  "CAST", "BITCAST", "NEG", "ADD", "SUB", "MUL", "MIN", "MAX", "AND", "OR", "XOR", "SHL", "SHR", "LT", "LE", "WHERE",
  "PICK_BYTES",
];

const bytesOf = ({ shape, dtype }: UOp): number => (estimateElements(shape) * dtype.bits) / 8;
const isSum = (node: UOp): boolean => node.is("REDUCE") && node.arg.reducer === "sum";

/** Whether a node is a reshape that only adds or drops axes of size 1. Past any other, blocks are no longer axes. */
function keepsAxes({ op, shape, src }: UOp): boolean {
  const countOf = (sizes: UOp["shape"]): number => sizes.filter((size) => size !== 1).length;
  return op === "RESHAPE" && countOf(shape) === countOf(src[0].shape);
}

/** A factor beneath its views, and whether those include windows. */
function beneathViews(factor: UOp): { base: UOp; hasWindows: boolean } {
  let base = factor;
  let hasWindows = false;
  for (; isView(base.op); base = base.src[0]) hasWindows ||= base.op === "WINDOW";
  return { base, hasWindows };
}

const repeats = (factor: UOp): boolean =>
  estimateElements(beneathViews(factor).base.shape) < estimateElements(factor.shape);

/** For each node that is cheap to work out from inputs alone, the bytes of the largest of them that it reads. */
function bulksOf(nodes: readonly UOp[]): Map<UOp, number> {
  const bulks = new Map<UOp, number>();
  for (const node of nodes) {
    if (node.op === "INPUT") bulks.set(node, bytesOf(node));
    else if (node.op === "CONST" || node.op === "IOTA") bulks.set(node, 0);
    else if ((isView(node.op) || DECODING_OPS.includes(node.op)) && node.src.every((source) => bulks.has(source))) {
      const bulk = Math.max(...node.src.map((source) => bulks.get(source) ?? 0));
      bulks.set(node, node.op === "SHRINK" ? (bulk * bytesOf(node)) / (bytesOf(node.src[0]) || 1) : bulk);
    }
  }
  return bulks;
}

/**
 * The factor of a float product that is to be decoded. Only one is, since a register tile reads the other an element at a
 * time. Weights usually stand second, and are never windows.
 */
function decodedFactorOf({ src: [first, second] }: UOp, bulks: ReadonlyMap<UOp, number>): UOp | undefined {
  const isNarrow = (factor: UOp): boolean => {
    const { base, hasWindows } = beneathViews(factor);
    const share = (bulks.get(base) ?? 0) / bytesOf(base);
    return !hasWindows && share <= MOST_SHARE && share >= LEAST_SHARE;
  };
  const sizeOf = (factor: UOp): number => bytesOf(beneathViews(factor).base);
  const candidates = sizeOf(first) > sizeOf(second) && !isNarrow(second) ? [first, second] : [second, first];
  return isNarrow(candidates[0]) && repeats(candidates[1]) ? candidates[0] : undefined;
}

/** The integer dot product that a node sums, if that has a weight as its first source. */
function weightedDotIn(node: UOp, bulks: ReadonlyMap<UOp, number>): UOp | undefined {
  const [dot] = node.src;
  return isSum(node) && isDot(dot.op) && (bulks.get(dot.src[0]) ?? 0) > 0 && repeats(dot.src[1]) ? dot : undefined;
}

/** Finds the decoded factors among some nodes, each of which comes after its sources. */
export function findDecoding(nodes: readonly UOp[]): Decoding {
  const bulks = bulksOf(nodes);
  const factors: UOp[] = [];
  const blockedSums = new Map<UOp, UOp[]>();
  const terms = new Set<UOp>();
  /** The sum of dot products that a node is pointwise work on. */
  const dots = new Map<UOp, UOp>();
  for (const node of nodes) {
    const dot = weightedDotIn(node, bulks);
    const [source] = node.src;
    if (dot) {
      dots.set(node, node);
      factors.push(dot.src[0]);
    } else if (isAlu(node.op) || keepsAxes(node)) {
      const beneath = new Set(node.src.flatMap((each) => dots.get(each) ?? []));
      if (beneath.size === 1) dots.set(node, [...beneath][0]);
    } else if (isSum(node) && dots.has(source) && node.dtype.kind === "float") {
      // Whatever is smaller than a term comes in through a view that repeats it.
      const isTerm = (each: UOp): boolean =>
        dots.has(each) || (isAlu(each.op) && !bulks.has(each) && each.shape.length > 0);
      const reached = postorder([source], (each) => (isTerm(each) ? each.src : []));
      const operands = reached.filter((each) => !isTerm(each));
      for (const term of reached.filter(isTerm)) terms.add(term);
      blockedSums.set(node, operands);
      factors.push(...operands.filter((operand) => bulks.has(operand)));
    } else if (isSum(node) && source.op === "MUL" && source.dtype.kind === "float") {
      const factor = decodedFactorOf(source, bulks);
      if (factor) factors.push(factor);
    }
  }
  return { decoders: new Set(postorder(factors, ({ src }) => src)), blockedSums, terms };
}
