// What plans make of inputs that seldom change: packed weights, and folded constants. A copy belongs to the memory of
// its sources, so every plan that needs it finds it, and it goes when any of them is freed or written.

import type { CompiledPlan, CompiledStep } from "@weft/run/internal";
import { sameArg } from "@weft/uop/internal";
import { inOrder } from "./queue.js";
import { type Allocation, type Copy, discard, free } from "./storage.js";

/** What the run of a plan that makes copies is told by the run that wants them. */
export interface Nesting {
  /** The copies that the outermost run has needed so far. */
  readonly used: Set<Copy>;
  /** Whether the copies that this plan itself reads are worth keeping. */
  readonly keeps: boolean;
}

/** Runs the plan of the pack at a position. */
type Make = (position: number, sources: readonly Allocation[], nesting: Nesting) => Allocation[];

// Other sizes of the other operand want other tiles, but few of them at a time.
const COPIES_KEPT = 2;

/** A plan that has to run a second time has a source that does change, and will run again. */
const plansThatRan = /* @__PURE__ */ new WeakSet<CompiledPlan>();

const areAlike = <T>(a: readonly T[], b: readonly T[], isLike: (p: T, q: T) => boolean): boolean =>
  a.length === b.length && a.every((each, i) => isLike(each, b[i]));

/** One kernel serves many offsets and constants, so the kernel alone does not say what a step makes. */
const isSameStep = (a: CompiledStep, b: CompiledStep): boolean =>
  a.kernel === b.kernel && sameArg(a.slots, b.slots) && sameArg(a.variables, b.variables);

const isSameWork = (a: CompiledPlan, b: CompiledPlan): boolean =>
  a === b ||
  (a.outputs === b.outputs &&
    areAlike(a.steps, b.steps, isSameStep) &&
    sameArg(a.buffers, b.buffers) &&
    sameArg(a.loops, b.loops) &&
    areAlike(a.packs, b.packs, (p, q) => sameArg(p.inputs, q.inputs) && isSameWork(p.plan, q.plan)));

const find = (plan: CompiledPlan, sources: readonly Allocation[]): Copy | undefined =>
  sources[0].copies?.find(
    (copy) =>
      areAlike(copy.sources, sources, Object.is) &&
      isSameWork(copy.madeBy, plan) &&
      !copy.outputs.some(({ error }) => error),
  );

function keep(copy: Copy): void {
  for (const source of new Set(copy.sources)) source.copies = [...(source.copies ?? []), copy];
  const { device } = copy.sources[0];
  if (!device.runtime.confirm) return;
  // A failure that is learnt of late must not spoil later calls too.
  const buffers = copy.outputs.map(({ buffer }) => buffer);
  inOrder(device, (runtime) => void runtime.confirm?.(buffers).catch(() => discard(copy)));
}

/** A copy counts against its first source alone, since a small constant may have a part in very many. */
function evict(used: ReadonlySet<Copy>): void {
  for (const { sources } of used) {
    const { copies = [] } = sources[0];
    if (copies.length <= COPIES_KEPT) continue;
    const own = copies.filter((copy) => copy.sources[0] === sources[0]);
    const oldest = own.length > COPIES_KEPT ? own.find((copy) => !used.has(copy)) : undefined;
    if (oldest) discard(oldest);
  }
}

/** Calls `work` with the outputs of all of a plan's packs, having made those that the inputs lack. */
export function withCopies<Result>(
  { packs }: CompiledPlan,
  inputs: readonly Allocation[],
  nesting: Nesting | undefined,
  make: Make,
  work: (copies: readonly Allocation[]) => Result,
): Result {
  const used = nesting?.used ?? new Set<Copy>();
  const keeps = nesting?.keeps ?? true;
  const temporaries: Allocation[] = [];
  try {
    const copies: Allocation[] = [];
    for (let position = 0; position < packs.length; position++) {
      const { inputs: positions, plan } = packs[position];
      const sources = positions.map((input) => inputs[input]);
      let copy = find(plan, sources);
      if (!copy) {
        copy = { madeBy: plan, sources, outputs: make(position, sources, { used, keeps: plansThatRan.has(plan) }) };
        plansThatRan.add(plan);
        if (keeps && !sources.some(({ isBorrowed }) => isBorrowed)) keep(copy);
        else temporaries.push(...copy.outputs);
      }
      used.add(copy);
      for (const output of copy.outputs) copies.push(output);
    }
    return work(copies);
  } finally {
    for (const allocation of temporaries) free(allocation);
    if (!nesting) evict(used);
  }
}
