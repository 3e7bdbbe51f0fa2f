// The memory plan: when each value is last needed, and which values that are never needed together share a buffer.
import { UOp } from "@weft/uop";
import { elementsOf, sameArg } from "@weft/uop/internal";
import type { Content, Loose, LooseLoop } from "./emit.js";
import type { Graph, Plan, PlannedBuffer, PlannedLoop, Step } from "./plan.js";

const bufferFor = ({ dtype, shape }: UOp): PlannedBuffer => ({ dtype, length: elementsOf(shape) });

/** How many elements one buffer has to spare for another's contents: negative if it would have to grow. */
function slack(free: PlannedBuffer, wanted: PlannedBuffer): number | undefined {
  if (free.dtype !== wanted.dtype) return undefined;
  if (typeof free.length === "number" && typeof wanted.length === "number") return free.length - wanted.length;
  return sameArg(free.length, wanted.length) ? 0 : undefined;
}

interface Copies {
  readonly kept: readonly Loose[];
  /** The node in whose buffer each source of a dropped copy lies. */
  readonly shared: ReadonlyMap<Content, UOp>;
  /** The spare input in which each of some outputs lies. */
  readonly taken: ReadonlyMap<UOp, UOp>;
}

const isLoop = (step: Loose): step is LooseLoop => "plan" in step;

/** The loops, each followed by those within it. */
export const withInnerLoops = (loops: readonly PlannedLoop[]): PlannedLoop[] =>
  loops.flatMap((loop) => [loop, ...withInnerLoops(loop.loops)]);

/** Whether the host must wait for a condition, at some depth of a loop. */
const waits = (loop: LooseLoop): boolean =>
  [loop, ...withInnerLoops(loop.plan.loops)].some(({ condition }) => condition !== undefined);

/** What a loop, or one within it, exchanges. Each must have a buffer that is its alone, and as long as its partner's. */
function swappedBy({ swaps, plan, inputs, contents }: LooseLoop): Content[] {
  const inner = withInnerLoops(plan.loops).flatMap((loop) => loop.swaps.flat().map((buffer) => inputs + buffer));
  return [...swaps.flat(), ...inner].flatMap((slot) => contents.get(slot) ?? []);
}

/** A loop in the plan around it, where its steps begin at `first`. `bufferOf` is given the slots of its body. */
function placeLoop(loop: LooseLoop, first: number, bufferOf: (slot: number) => number): PlannedLoop {
  const moved = (each: PlannedLoop, base: number): PlannedLoop => ({
    first: first + each.first,
    end: first + each.end,
    loops: each.loops.map((inner) => moved(inner, loop.inputs)),
    count: each.count,
    iteration: each.iteration,
    swaps: each.swaps.map(([a, b]) => [bufferOf(base + a), bufferOf(base + b)]),
    condition: each.condition === undefined ? undefined : bufferOf(base + each.condition),
  });
  return moved({ ...loop, first: 0, end: loop.plan.steps.length, loops: loop.plan.loops }, 0);
}

/** Drops each copy whose source is not needed afterwards. */
function dropCopies(
  graph: Graph,
  outputOf: ReadonlyMap<UOp, number>,
  steps: readonly Loose[],
  swapped: ReadonlySet<Content>,
): Copies {
  // A plan that waits may fail long after it was started, so it must leave its inputs as they were.
  const { spare = [], inPlace }: Partial<Graph> = steps.filter(isLoop).some(waits) ? {} : graph;
  const mayTake = (node: UOp): boolean => {
    const position = outputOf.get(node);
    return position !== undefined && (!inPlace || inPlace.includes(position));
  };
  const shared = new Map<Content, UOp>();
  const taken = new Map<UOp, UOp>();
  const neededLater = new Set<Content>(outputOf.keys());
  const kept = steps.toReversed().filter((step) => {
    const copies = isLoop(step) ? undefined : step.copies;
    if (copies && !neededLater.has(copies.from) && !swapped.has(copies.from)) {
      const { from } = copies;
      const last = shared.get(copies.to) ?? copies.to;
      if (from.op !== "INPUT" || (spare.includes(from) && mayTake(last))) {
        neededLater.add(from);
        if (from.op === "INPUT") taken.set(last, from);
        else shared.set(from, last);
        return false;
      }
    }
    for (const content of step.contents.values()) neededLater.add(content);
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
  loose: readonly Loose[],
  isHeld: boolean,
): Plan {
  const first = graph.inputs.length;
  const buffers = graph.outputs.map(bufferFor);
  const slots = new Map<Content, number>(graph.inputs.map((input, slot) => [input, slot]));
  for (const [node, number] of outputOf) slots.set(node, first + number);
  const swapped = new Set(loose.filter(isLoop).flatMap(swappedBy));
  const { kept, shared, taken } = dropCopies(graph, outputOf, loose, swapped);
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
    const wanted = (): PlannedBuffer => (content instanceof UOp ? bufferFor(content) : content);
    const slot = slots.get(content) ?? (swapped.has(content) ? first + buffers.push(wanted()) - 1 : take(wanted()));
    slots.set(content, slot);
    return slot;
  }

  const lastStepOf = new Map<Content, Loose>();
  for (const step of kept) for (const content of step.contents.values()) lastStepOf.set(ownerOf(content), step);
  const steps: Step[] = [];
  const loops: PlannedLoop[] = [];
  for (const step of kept) {
    const owners = [...step.contents].map(([key, content]) => [key, ownerOf(content)] as const);
    const named = Object.fromEntries(owners.map(([key, owner]) => [key, slotOf(owner)]));
    const isTemporary = (owner: Content): boolean => slotOf(owner) >= first + graph.outputs.length;
    const ended = owners.flatMap(([, owner]) => (lastStepOf.get(owner) === step && isTemporary(owner) ? owner : []));
    for (const owner of ended) if (!swapped.has(owner)) free.add(slotOf(owner) - first);
    const frees = ended.map(slotOf);
    if (!isLoop(step)) {
      steps.push({ kernel: step.kernel, buffers: named, variables: step.variables, frees });
      continue;
    }
    loops.push(placeLoop(step, steps.length, (slot) => named[slot] - first));
    for (const [i, own] of step.plan.steps.entries()) {
      const moved = Object.entries(own.buffers).map(([name, slot]) => [name, named[slot]]);
      steps.push({ ...own, buffers: Object.fromEntries(moved), frees: i + 1 < step.plan.steps.length ? [] : frees });
    }
  }
  return { buffers, outputs: graph.outputs.length, steps, loops };
}
