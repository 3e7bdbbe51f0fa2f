// Gathers what a plan has made once: its folded constants, and the packed copies that its kernels read.
import type { Target } from "@weft/codegen";
import type { Plan, Step } from "@weft/schedule";
import type { FoldedPlan } from "@weft/schedule/internal";
import { pack } from "./packing.js";

/** A plan whose slots number its inputs, then the outputs of each of its packs, and then its buffers. */
export interface WithPacks {
  readonly plan: Plan;
  readonly packs: FoldedPlan["folds"];
}

const slotsFrom = (first: number, count: number): number[] => Array.from({ length: count }, (_, i) => first + i);

/** A step on other slots. A buffer for which there is none is left out. */
function moved(step: Step, slotFor: (slot: number) => number | undefined): Step {
  const buffers = Object.entries(step.buffers).flatMap(([name, slot]): [string, number][] => {
    const to = slotFor(slot);
    return to === undefined ? [] : [[name, to]];
  });
  return { ...step, buffers: Object.fromEntries(buffers), frees: step.frees.flatMap((slot) => slotFor(slot) ?? []) };
}

/** A step that reads a packed copy still lists the original, which its kernel may no longer load. */
function slotsReadBy({ kernel, buffers }: Step): number[] {
  if (!kernel.constants) return Object.values(buffers);
  return kernel.root.toposort().flatMap((node) => (node.is("BUFFER") ? (buffers[node.arg.name] ?? []) : []));
}

/**
 * A fold that goes on to pack some of its outputs. It gives those that are `kept`, and then the copies. `copies` has
 * the plan for each, and the output that it takes.
 */
function withPacking(
  { inputs, plan }: FoldedPlan["folds"][number],
  kept: readonly number[],
  copies: readonly { readonly output: number; readonly plan: Plan }[],
): Plan {
  const first = inputs.length;
  const own = slotsFrom(0, plan.buffers.length);
  const made = slotsFrom(own.length, copies.length);
  const order = [...kept, ...made, ...own.filter((buffer) => !kept.includes(buffer))];
  const buffers = [...plan.buffers, ...copies.map((copy) => copy.plan.buffers[0])];
  const packing = copies.map(({ output, plan: { steps } }, i) => {
    const isNeeded = kept.includes(output) || copies.some((later, j) => j > i && later.output === output);
    const step = moved(steps[0], (slot) => first + (slot === 0 ? output : made[i]));
    return { ...step, frees: isNeeded ? [] : [first + output] };
  });
  const slotFor = (slot: number): number => (slot < first ? slot : first + order.indexOf(slot - first));
  return {
    ...plan,
    buffers: order.map((buffer) => buffers[buffer]),
    outputs: kept.length + copies.length,
    steps: [...plan.steps, ...packing].map((step) => moved(step, slotFor)),
  };
}

/**
 * Packs a plan's weights wherever that pays: its folded constants, and the inputs that have `lengths`. A folded
 * constant that is read only in packed form is not kept in any other.
 */
export function withPacks(
  { folds, ...scheduled }: FoldedPlan,
  inputCount: number,
  target: Target,
  lengths: ReadonlyMap<number, number>,
): WithPacks {
  const folded = folds.flatMap(({ plan }) => plan.buffers.slice(0, plan.outputs));
  const firstCopy = inputCount + folded.length;
  const own = folded.map(({ length }, i): [number, number] => [inputCount + i, Number(length)]);
  const packed = pack(scheduled, firstCopy, target, new Map(lengths.size > 0 ? [...lengths, ...own] : []));
  const copies = packed.packs.map((copy, i) => ({ ...copy, slot: firstCopy + i }));
  const ofInputs = copies.filter(({ input }) => input < inputCount);
  const packs = ofInputs.map(({ input, plan }) => ({ inputs: [input], plan }));
  if (ofInputs.length === copies.length) return { plan: packed.plan, packs: [...folds, ...packs] };

  const read = new Set(packed.plan.steps.flatMap(slotsReadBy));
  // The slots that stay, in their new order.
  const order = [...slotsFrom(0, inputCount), ...ofInputs.map(({ slot }) => slot)];
  let next = inputCount;
  for (const fold of folds) {
    const outputs = slotsFrom(next, fold.plan.outputs);
    const mine = copies.filter(({ input }) => outputs.includes(input));
    const kept = outputs.filter((slot) => read.has(slot) || !mine.some(({ input }) => input === slot));
    const packing = mine.map(({ input, plan }) => ({ output: input - next, plan }));
    const keptOutputs = kept.map((slot) => slot - next);
    packs.push({ inputs: [...fold.inputs], plan: withPacking(fold, keptOutputs, packing) });
    order.push(...kept, ...mine.map(({ slot }) => slot));
    next += outputs.length;
  }
  order.push(...slotsFrom(firstCopy + copies.length, packed.plan.buffers.length));
  const slots = new Map(order.map((slot, position) => [slot, position]));
  const steps = packed.plan.steps.map((step) => moved(step, (slot) => slots.get(slot)));
  return { plan: { ...packed.plan, steps }, packs };
}
