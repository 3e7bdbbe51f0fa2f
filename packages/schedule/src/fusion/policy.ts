// Decides whether a node is computed inside the kernels that use it, or stored.
import type { Target } from "@weft/codegen";
import { MANY_THREADS, MAX_THREADS, matrixConfiguration, sureTurnsOf } from "@weft/codegen/internal";
import { linearForm, type Term } from "@weft/symbolic/internal";
import type { Range, UOp } from "@weft/uop";
import { isView, sizeNode } from "@weft/uop/internal";
import { estimateElements } from "../sizes.js";
import { type Group, turnsOf, type Use } from "./group.js";
import { isFold, ownCost, type Survey, viewed } from "./traits.js";

// In instructions for each element.
const MAX_KERNEL_COST = 512;
const MAX_KERNEL_WASTE = 96;
const CHEAP = 4;
// In instructions for a whole kernel: about what a launch costs.
const NEGLIGIBLE = 2048;
const MAX_USES = 4;
// With fewer rows than this, a larger reduction gets a kernel of its own, which threads can share.
const LEAST_ROWS = 4;
const MAX_SERIAL_ELEMENTS = 2 ** 18;
// On a GPU that goes for any reduction whose rows have few threads, if it has so many elements in all and for each.
const LEAST_SPREAD_ELEMENTS = 2 ** 13;
const LEAST_FOR_EACH_THREAD = 16;
const SHARERS_ACROSS = 32;
// In instructions for a whole kernel: the most that one with so few rows may repeat.
const MAX_SERIAL_WASTE = 2 ** 20;

/** The uses of one node, by the group that has them. */
export type Uses = ReadonlyMap<Group, readonly Use[]>;

/** The rules of fusion, for one graph and one target. */
export class Policy {
  constructor(
    private readonly survey: Survey,
    private readonly target: Target,
  ) {}

  /** Whether every group that uses the node should compute it for itself. */
  inlinesEverywhere(node: UOp, uses: Uses): boolean {
    if (uses.size > 1 && !this.survey.decoding.decoders.has(node)) {
      const { cost, follows } = this.survey.of(node);
      if (follows || cost > CHEAP || uses.size > MAX_USES) return false;
    }
    return [...uses].every(([group, own]) => this.#fits(node, group, own, 0));
  }

  /** The use at which a node that has to be stored can be, by the first kernel to need it, as more `outputs`. */
  hostFor(node: UOp, uses: Uses, outputs = 1): Use | undefined {
    if (this.target.writes === "own-element" || uses.size === 0) return undefined;
    const [group, own] = [...uses].reduce((first, next) => (next[0].rank > first[0].rank ? next : first));
    if (group.anchor === "ordered" || !this.#fits(node, group, own, outputs)) return undefined;
    return own.find((use) => !use.isGuarded && !group.isFolded(use) && visitsEachElementOnce(use));
  }

  /** Charges a group for computing a node. */
  commit(node: UOp, group: Group, uses: readonly Use[]): void {
    group.cost += ownCost(node) * uses.length;
    group.waste += ownCost(node) * (uses.length - 1);
    if (isFold(node)) group.anchor = this.survey.isContraction(node) ? "contraction" : (group.anchor ?? "reduction");
    if (this.#isPerRow(node)) for (const use of uses) group.putOutermost(group.rowOf(use));
  }

  #isPerRow(node: UOp): boolean {
    return !isView(node.op) && this.survey.of(node).follows !== undefined;
  }

  #fits(node: UOp, group: Group, uses: readonly Use[], extraOutputs: number): boolean {
    const { decoders, blockedSums } = this.survey.decoding;
    const read = (blockedSums.get(node) ?? node.src).flatMap((source) => this.survey.of(source).bases);
    // What a gather reads is in memory, even if it would otherwise be computed from nothing, as positions are.
    if (node.op === "GATHER") read.push(viewed(node.src[0]));
    const added = new Set(read.filter((base) => !group.frontier.has(base)));
    const buffers = group.writes.length + extraOutputs + group.frontier.size - 1 + added.size;
    if (buffers > this.target.maxBuffers || uses.length > MAX_USES) return false;
    if (decoders.has(node)) return true;
    if (group.cost + ownCost(node) * uses.length > MAX_KERNEL_COST) return false;
    if (group.waste + ownCost(node) * (uses.length - 1) > MAX_KERNEL_WASTE) return false;
    // Moved to a later kernel, the read could come after the scatter, which would then need a copy.
    if (isFold(node) && this.survey.of(node).readsScattered) return false;
    if (this.#isPerRow(node)) return uses.length === 1 && this.#hostsFold(node, group, uses[0]);

    const size = estimateElements(node.shape);
    const isSerial = (use: Use): boolean => group.isFolded(use) && turnsOf(group.rowOf(use)) < LEAST_ROWS;
    if (ownCost(node) * (uses.length - 1) * size > MAX_SERIAL_WASTE && uses.some(isSerial)) return false;
    const { cost } = this.survey.of(node);
    return uses.every((use) => {
      const evaluations = group.evaluations(use);
      if (evaluations <= size) return true;
      // Subgroup matrices take their factors as they are before widening.
      if (use.isFactor && node.op === "CAST" && matrixConfiguration(this.target, node.src[0].dtype, node.dtype))
        return true;
      // A contraction wants its factors as plain strided loads.
      return !use.isFactor && (cost <= CHEAP || cost * evaluations <= NEGLIGIBLE);
    });
  }

  // A fold is never repeated, and the work that follows it goes wherever the fold can.
  #hostsFold(node: UOp, group: Group, use: Use): boolean {
    const row = group.rowOf(use);
    const isWhole = row.length === group.ranges.length;
    if (use.isGuarded || group.anchor === "ordered" || group.anchor === "contraction") return false;
    if (turnsOf(group.rangesAround(use)) > estimateElements(node.shape)) return false;
    if (this.survey.of(node).follows === "contraction") {
      return isWhole && !group.anchor && !group.isFolded(use) && !use.coordinates.some(cutsUnevenly);
    }
    const elements = Math.max(turnsOf(group.ranges), ...node.src.map(({ shape }) => estimateElements(shape)));
    // Only a fold that has a kernel to itself can be cut into parts, for more threads.
    const needsParts = !!this.target.workgroups && hasFewThreads(node, group, row, elements);
    if (needsParts && (!isWhole || (isFold(node) && group.anchor))) return false;
    if (isWhole) return elements <= NEGLIGIBLE || !use.coordinates.some(cutsUnevenly);
    if (this.target.writes === "own-element" || !group.canPutOutermost(row)) return false;
    return turnsOf(row) >= LEAST_ROWS || elements <= MAX_SERIAL_ELEMENTS;
  }
}

/** Whether a fold over so many elements would leave a GPU short of threads, if each `row` had its own. */
function hasFewThreads(node: UOp, group: Group, row: readonly Range[], elements: number): boolean {
  const isLastFolded = ({ shape, src }: UOp): boolean => shape[src[0].shape.findLastIndex((size) => size !== 1)] === 1;
  // A row has a workgroup, unless rows lie side by side in memory and share one.
  const isAcross = isFold(node) ? !isLastFolded(node) : row.includes(group.ranges[group.ranges.length - 1]);
  const threads = isAcross ? Math.max(MAX_THREADS, sureTurnsOf(row) * SHARERS_ACROSS) : sureTurnsOf(row) * MAX_THREADS;
  return threads < MANY_THREADS && elements >= Math.max(LEAST_SPREAD_ELEMENTS, threads * LEAST_FOR_EACH_THREAD);
}

/** Whether a coordinate is a remainder that no split of a loop can make plain, and so would cost a fold its lanes. */
function cutsUnevenly({ op, src }: UOp): boolean {
  if (op !== "FLOOR_MOD" || !src[1].is("CONST")) return false;
  const divisor = Number(src[1].arg);
  const { terms, constant } = linearForm(src[0]);
  const isUneven = ({ atom, factor }: Term): boolean =>
    atom.is("RANGE") &&
    atom.src[0].is("CONST") &&
    factor === 1 &&
    Number(atom.src[0].arg) > divisor &&
    (Number(atom.src[0].arg) % divisor !== 0 || constant !== 0);
  return terms.some(isUneven);
}

/** Whether a use's loops visit every element of its node, and each just once. */
function visitsEachElementOnce({ node, group, coordinates }: Use): boolean {
  const moving = coordinates.filter((_, axis) => node.shape[axis] !== 1);
  const sizes = node.shape.filter((size) => size !== 1);
  const isWholeRange = (coordinate: UOp, i: number): boolean =>
    coordinate.is("RANGE") && coordinate.src[0] === group.simplify(sizeNode(sizes[i]));
  const row = group.ranges.filter((each) => moving.includes(each));
  return row.length === moving.length && moving.every(isWholeRange) && group.canPutOutermost(row);
}
