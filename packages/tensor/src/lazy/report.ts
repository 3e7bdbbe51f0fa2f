// Sees to it that each failed step is reported by a read, and by no more reads than it must be.
import type { Device } from "@weft/codegen";
import { perDevice } from "../device/devices.js";
import type { Step } from "./step.js";

/** A list of the steps that wrote a tensor, the latest first. Tensors that have the same history share one. */
export interface Notice {
  readonly step: Step;
  earlier: Notice | undefined;
}

let clock = 0;
/** How many steps may yet need a report. While there is none, a read has nothing to do here. */
let openSteps = 0;
/** When the latest read that rejected with each error was called. */
const delivered = /* @__PURE__ */ new WeakMap<Error, number>();
/** The failed steps that each error would report. A cached plan can keep an error, so only their tensors keep them. */
const unreported = /* @__PURE__ */ new WeakMap<Error, WeakRef<Step>[]>();
const outcomesOn = /* @__PURE__ */ perDevice((): { all?: Promise<unknown> } => ({}));
let allOutcomes: Promise<unknown> | undefined;
let allReads: Promise<unknown> | undefined;

const ignore = (): void => {};

/** Resolves when both have settled, and holds on to neither's result. */
const join = (earlier: Promise<unknown> | undefined, next: Promise<unknown>): Promise<unknown> =>
  Promise.allSettled([earlier, next]).then(ignore);

/** Notes a new step, and gives the time at which it began. */
export function openStep(): number {
  openSteps++;
  return ++clock;
}

/** Notes that a step has succeeded, or that its failure has been reported. */
export function closeStep(): void {
  openSteps--;
}

/** Has reads wait for the outcome of a step that has started on some devices. */
export function awaitOutcome(devices: Iterable<Device>, outcome: Promise<unknown>): void {
  allOutcomes = join(allOutcomes, outcome);
  for (const device of devices) outcomesOn(device).all = join(outcomesOn(device).all, outcome);
}

/** Notes a step's failure. A read that was called after it began, and has rejected with that error, has reported it. */
export function noteFailure(step: Step, error: Error): void {
  if (step.began < (delivered.get(error) ?? 0)) step.report();
  else if (unreported.has(error)) unreported.get(error)?.push(new WeakRef(step));
  else unreported.set(error, [new WeakRef(step)]);
}

/** Notes that a call, made at the time `asked`, is giving the user an error. */
export function deliver(error: unknown, asked = ++clock): void {
  if (!(error instanceof Error)) return;
  delivered.set(error, Math.max(asked, delivered.get(error) ?? 0));
  const steps = (unreported.get(error) ?? []).flatMap((step) => step.deref() ?? []).sort((a, b) => a.began - b.began);
  for (const step of steps) if (step.began < asked) step.report();
  unreported.set(
    error,
    steps.filter(({ isClosed }) => !isClosed).map((step) => new WeakRef(step)),
  );
}

/** A notice without the steps at its head that need no report. */
export function pruned(notice: Notice | undefined): Notice | undefined {
  let head = notice;
  while (head?.step.isClosed) head = head.earlier;
  return head;
}

/** The steps in a notice that have failed and are not reported, the earliest first. */
function failuresIn(notice: Notice | undefined): Step[] {
  const failed: Step[] = [];
  for (let each = pruned(notice); each; each = each.earlier) {
    each.earlier = pruned(each.earlier);
    if (each.step.error) failed.push(each.step);
  }
  return failed.reverse();
}

/**
 * Runs a read of a value that has the given notice. It settles after the steps that came before it have their outcomes,
 * and rejects if one in the notice has failed and no earlier read has said so.
 */
export function reporting<Result>(
  device: Device,
  notice: Notice | undefined,
  read: () => Promise<Result>,
): Promise<Result> {
  if (openSteps === 0) return read();
  const [asked, earlierReads] = [++clock, allReads];
  const result = read().then(
    async (value) => {
      await outcomesOn(device).all;
      if (!pruned(notice)) return value;
      await allOutcomes;
      if (failuresIn(notice).length > 0) await earlierReads;
      const errors = failuresIn(notice).map(({ error }) => error);
      for (const error of errors) deliver(error, asked);
      if (errors.length > 0) throw errors[0];
      return value;
    },
    async (error) => {
      await allOutcomes;
      deliver(error, asked);
      throw error;
    },
  );
  allReads = join(earlierReads, result);
  return result;
}
