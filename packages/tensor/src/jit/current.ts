// Which trace is running. It is apart from `Trace`, which makes tensors, so that what tensors are made of can ask too.
import type { Device, Target } from "@weft/codegen";
import type { Trace } from "./trace.js";

let active: Trace | undefined;

/** The trace that is running, if any. */
export const currentTrace = (): Trace | undefined => active;

/** Whether a jitted function or the body of a loop is being traced. Its tensors then have no elements, so nothing can wait for them. */
export const isInsideJit = (): boolean => active !== undefined;

/** Says that a trace has begun to run, or that it has ended. */
export function setCurrentTrace(trace: Trace | undefined): void {
  active = trace;
}

/** Reads some state that a jitted function's behaviour depends on, so that it is traced again when that changes. */
export function guarded<T>(read: () => T): T {
  const seen = read();
  active?.ofJit?.guards.push(() => Object.is(read(), seen));
  return seen;
}

/** Gives an object whose fields a jitted function that reads or writes them now is to watch. */
export function watched<T extends object>(object: T): T {
  active?.ofJit?.watch.reach(object);
  return object;
}

/** Runs a search of modules for their tensors and children. A jitted function does not depend on what else it meets. */
export const surveying = <Result>(search: () => Result): Result =>
  active?.ofJit ? active.ofJit.watch.survey(search) : search();

let destination: Target | undefined;

/** The target on which the work that is being built on a device will run: its own, unless the work is being exported. */
export const targetOf = (device: Device): Target => destination ?? device.renderer.target;

/** Runs a trace whose work is to run on another target than that of its tensors. */
export function tracingFor<Result>(target: Target, body: () => Result): Result {
  destination = target;
  try {
    return body();
  } finally {
    destination = undefined;
  }
}
