// Has kernels read packed copies of the inputs that seldom change, such as the weights of a jitted model.
import type { Target } from "@weft/codegen";
import { isPlain, type Pack, packConstants } from "@weft/codegen/internal";
import type { Graph, Plan, Step } from "@weft/schedule";
import { elementsOf } from "@weft/uop/internal";

/** A plan whose inputs are followed by packed copies of some, and the plan that makes each copy. */
export interface Packed {
  readonly plan: Plan;
  readonly packs: readonly { readonly input: number; readonly plan: Plan }[];
}

function planOfPack({ kernel, dtype, length }: Pack): Plan {
  const step = { kernel, buffers: { in0: 0, out0: 1 }, variables: {}, frees: [] };
  return { buffers: [{ dtype, length }], outputs: 1, steps: [step], loops: [] };
}

/** The lengths of those inputs that may be packed, by position. There are none if they take over `mostBytes`. */
export function packable({ inputs }: Graph, constants: readonly number[], mostBytes: number): Map<number, number> {
  const sized = constants.flatMap((input): [number, number][] => {
    const length = elementsOf(inputs[input].shape);
    return typeof length === "number" ? [[input, length]] : [];
  });
  const bytes = sized.reduce((sum, [input, length]) => sum + (length * inputs[input].dtype.bits) / 8, 0);
  return new Map(bytes <= mostBytes ? sized : []);
}

// A copy costs about as much as reading its source this many times in a poor order.
const LEAST_ITERATIONS = 4;

/** The inputs that a loop reads often enough for a copy to pay within one run, even if they change before the next. */
export function readInLoops({ steps, loops }: Plan, inputCount: number): number[] {
  const long = loops.filter(({ count }) => typeof count !== "number" || count >= LEAST_ITERATIONS);
  const slots = long.flatMap(({ first, end }) =>
    steps.slice(first, end).flatMap(({ buffers }) => Object.values(buffers)),
  );
  return [...new Set(slots)].filter((slot) => slot < inputCount);
}

/** Packs the inputs that have `lengths`, wherever that pays. */
export function pack(plan: Plan, inputCount: number, target: Target, lengths: ReadonlyMap<number, number>): Packed {
  if (lengths.size === 0) return { plan, packs: [] };
  const packs: Packed["packs"][number][] = [];
  // The layers of a model share their kernels.
  const known = new Map<string, [Step, ReturnType<typeof packConstants>]>();
  const steps = plan.steps.map((step) => {
    const own = Object.entries(step.buffers).flatMap(([name, slot]) => {
      const length = lengths.get(slot);
      return length === undefined ? [] : [[name, length] as const];
    });
    if (own.length === 0 || !isPlain(step.kernel)) return { step, copies: [] };
    const key = `${step.kernel.root.hash} ${own}`;
    const [earlier, found] = known.get(key) ?? [];
    const isKnown = earlier?.kernel.root.equals(step.kernel.root);
    const packed = isKnown ? found : packConstants(step.kernel, target, new Map(own));
    known.set(key, [step, packed]);
    const copies = (packed?.packs ?? []).map((copy) => {
      const position = packs.push({ input: step.buffers[copy.from], plan: planOfPack(copy) }) - 1;
      return [copy.name, inputCount + position] as const;
    });
    return { step: { ...step, kernel: packed?.kernel ?? step.kernel }, copies };
  });
  const moved = (slot: number): number => (slot < inputCount ? slot : slot + packs.length);
  const renumbered = steps.map(({ step, copies }) => {
    const own = Object.entries(step.buffers).map(([name, slot]) => [name, moved(slot)] as const);
    return { ...step, frees: step.frees.map(moved), buffers: Object.fromEntries([...own, ...copies]) };
  });
  return { plan: { ...plan, steps: renumbered }, packs };
}
