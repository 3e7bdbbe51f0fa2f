// The memory plan: values that are never needed at the same time share a buffer.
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

/** Gives every buffer of every step a slot. `outputOf` has the stored nodes that are outputs. */
export function planMemory(graph: Graph, outputOf: ReadonlyMap<UOp, number>, loose: readonly LooseStep[]): Plan {
  const first = graph.inputs.length;
  const buffers = graph.outputs.map(bufferFor);
  const slots = new Map<Content, number>(graph.inputs.map((input, slot) => [input, slot]));
  for (const [node, number] of outputOf) slots.set(node, first + number);
  const free = new Set<number>();

  function take(wanted: PlannedBuffer): number {
    let best: { index: number; spare: number } | undefined;
    for (const index of free) {
      const spare = slack(buffers[index], wanted);
      if (spare !== undefined && (!best || Math.abs(spare) < Math.abs(best.spare))) best = { index, spare };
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
  for (const step of loose) for (const content of step.contents.values()) lastStepOf.set(content, step);
  const steps = loose.map((step) => {
    const { kernel, variables, contents } = step;
    const named = Object.fromEntries([...contents].map(([name, content]) => [name, slotOf(content)]));
    for (const content of contents.values()) {
      const index = slotOf(content) - first;
      if (lastStepOf.get(content) === step && index >= graph.outputs.length) free.add(index);
    }
    return { kernel, buffers: named, variables };
  });
  return { buffers, outputs: graph.outputs.length, steps };
}
