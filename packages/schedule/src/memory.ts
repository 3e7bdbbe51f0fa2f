// The memory plan: when each value is last needed, and which values that are never needed together share a buffer.
import { UOp } from "@weft/uop";
import { elementsOf, sameArg } from "@weft/uop/internal";
import type { Content, LooseStep } from "./emit.js";
import type { Graph, Plan, PlannedBuffer } from "./plan.js";

const bufferFor = ({ dtype, shape }: UOp): PlannedBuffer => ({ dtype, length: elementsOf(shape) });

/** How many elements one buffer has to spare for another's contents: negative if it would have to grow. */
function slack(free: PlannedBuffer, wanted: PlannedBuffer): number | undefined {
  if (free.dtype !== wanted.dtype) return undefined;
  if (typeof free.length === "number" && typeof wanted.length === "number") return free.length - wanted.length;
  return sameArg(free.length, wanted.length) ? 0 : undefined;
}

interface Copies {
  readonly kept: readonly LooseStep[];
  /** The node in whose buffer each source of a dropped copy lies. */
  readonly shared: ReadonlyMap<Content, UOp>;
  /** The spare input in which each of some outputs lies. */
  readonly taken: ReadonlyMap<UOp, UOp>;
}

/** Drops each copy whose source is not needed afterwards. */
function dropCopies(graph: Graph, outputOf: ReadonlyMap<UOp, number>, steps: readonly LooseStep[]): Copies {
  const { spare = [], inPlace } = graph;
  const mayTake = (node: UOp): boolean => {
    const position = outputOf.get(node);
    return position !== undefined && (!inPlace || inPlace.includes(position));
  };
  const shared = new Map<Content, UOp>();
  const taken = new Map<UOp, UOp>();
  const neededLater = new Set<Content>(outputOf.keys());
  const kept = steps.toReversed().filter(({ copies, contents }) => {
    if (copies && !neededLater.has(copies.from)) {
      const { from } = copies;
      const last = shared.get(copies.to) ?? copies.to;
      if (from.op !== "INPUT" || (spare.includes(from) && mayTake(last))) {
        neededLater.add(from);
        if (from.op === "INPUT") taken.set(last, from);
        else shared.set(from, last);
        return false;
      }
    }
    for (const content of contents.values()) neededLater.add(content);
    return true;
  });
  return { kept: kept.reverse(), shared, taken };
}

/**
 * Gives every buffer of every step a slot. `outputOf` has the stored nodes that are outputs. Values of unlike sizes
 * share one only if all the memory `isHeld` for the whole plan, and not just between the steps that use it.
 */
export function planMemory(
  graph: Graph,
  outputOf: ReadonlyMap<UOp, number>,
  loose: readonly LooseStep[],
  isHeld: boolean,
): Plan {
  const first = graph.inputs.length;
  const buffers = graph.outputs.map(bufferFor);
  const slots = new Map<Content, number>(graph.inputs.map((input, slot) => [input, slot]));
  for (const [node, number] of outputOf) slots.set(node, first + number);
  const { kept, shared, taken } = dropCopies(graph, outputOf, loose);
  for (const [output, input] of taken) buffers[slotOf(output) - first] = { ...bufferFor(output), takes: slotOf(input) };
  const ownerOf = (content: Content): Content => shared.get(content) ?? content;
  const free = new Set<number>();

  function take(wanted: PlannedBuffer): number {
    let best: { index: number; spare: number } | undefined;
    for (const index of free) {
      const spare = slack(buffers[index], wanted);
      const fits = spare === 0 || (isHeld && spare !== undefined);
      if (fits && (!best || Math.abs(spare) < Math.abs(best.spare))) best = { index, spare };
      if (spare === 0) break;
    }
    if (!best) return first + buffers.push(wanted) - 1;
    free.delete(best.index);
    if (best.spare < 0) buffers[best.index] = wanted;
    return first + best.index;
  }

  function slotOf(content: Content): number {
    if (typeof content === "number") return first + content;
    if (content instanceof UOp && content.is("INPUT") && !slots.has(content)) {
      throw new RangeError(`schedule: the graph uses the input ${content.arg.name}, which is not among its inputs`);
    }
    const slot = slots.get(content) ?? take(content instanceof UOp ? bufferFor(content) : content);
    slots.set(content, slot);
    return slot;
  }

  const lastStepOf = new Map<Content, LooseStep>();
  for (const step of kept) for (const content of step.contents.values()) lastStepOf.set(ownerOf(content), step);
  const steps = kept.map((step) => {
    const { kernel, variables, contents } = step;
    const named = Object.fromEntries([...contents].map(([name, content]) => [name, slotOf(ownerOf(content))]));
    const ended = [...contents.values()].map(ownerOf).filter((content) => lastStepOf.get(content) === step);
    const frees = ended.map(slotOf).filter((slot) => slot >= first + graph.outputs.length);
    for (const slot of frees) free.add(slot - first);
    return { kernel, buffers: named, variables, frees };
  });
  return { buffers, outputs: graph.outputs.length, steps };
}
