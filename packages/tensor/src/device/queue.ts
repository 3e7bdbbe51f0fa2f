// Keeps a device's calls in order behind data that is still on its way from another device. A runtime knows nothing of
// that, and one that works within its calls could not wait for it.
import type { Device, Runtime } from "@weft/codegen";
import type { HostArray } from "@weft/dtype";
import { asError } from "../errors.js";
import { perDevice } from "./devices.js";
import type { Allocation } from "./storage.js";

interface Queue {
  /** Settles when the calls that are waiting have been made. Undefined while none is. */
  tail?: Promise<void> | undefined;
  /** Set if a waiting call that fills no buffer threw, until a caller has been told. */
  failure?: unknown;
}

const queueOf = /* @__PURE__ */ perDevice((): Queue => ({}));

/** Adds a step to a device's queue. Later calls wait for the promise that it gives, if any. */
export function later(device: Device, step: (runtime: Runtime) => unknown): void {
  const queue = queueOf(device);
  const tail: Promise<void> = (queue.tail ?? Promise.resolve())
    .then(() => step(device.runtime))
    .catch((error) => {
      queue.failure ??= error;
    })
    .then(() => {
      if (queue.tail === tail) queue.tail = undefined;
    });
  queue.tail = tail;
}

/**
 * For a step of the queue whose turn it is: runs `work` as if nothing were waiting behind that step. If `work` itself
 * adds steps, it gives the promise that they are done.
 */
export function inTurn(device: Device, work: () => void): Promise<void> | undefined {
  const queue = queueOf(device);
  const { tail } = queue;
  queue.tail = undefined;
  try {
    work();
    return queue.tail;
  } finally {
    queue.tail = tail;
  }
}

/** Whether a call on the device would have to wait. */
export const isWaiting = (device: Device): boolean => queueOf(device).tail !== undefined;

/** Makes a call on a device's runtime: now, or else after those that are waiting. */
export function inOrder(device: Device, call: (runtime: Runtime) => void): void {
  if (isWaiting(device)) later(device, call);
  else call(device.runtime);
}

/**
 * Like `inOrder`, for a call that fills some buffers from others. If it has to wait, its caller cannot be told of a
 * failure, and so the buffers that it was to fill are.
 */
export function fillInOrder(
  device: Device,
  sources: readonly Allocation[],
  targets: readonly Allocation[],
  call: (runtime: Runtime) => void,
): void {
  const attempt = (runtime: Runtime): void => {
    for (const { error } of sources) if (error) throw error;
    call(runtime);
  };
  if (!isWaiting(device)) attempt(device.runtime);
  else later(device, (runtime) => blaming(targets, () => attempt(runtime)));
}

function blaming(targets: readonly Allocation[], call: () => void): void {
  try {
    call();
  } catch (error) {
    for (const target of targets) target.error ??= asError(error);
  }
}

/** Like `inOrder`, for a call whose result is wanted. Later calls do not wait for that result. */
export function askInOrder<T>(device: Device, call: (runtime: Runtime) => Promise<T> | T): Promise<T> {
  return new Promise((resolve, reject) =>
    inOrder(device, (runtime) => {
      const queue = queueOf(device);
      if (queue.failure) reject(queue.failure);
      else (async () => call(runtime))().then(resolve, reject);
      queue.failure = undefined;
    }),
  );
}

/** Like `askInOrder`, for a call on a buffer. It rejects if the work that was to fill the buffer could not be done. */
export const askAbout = <T>(allocation: Allocation, call: (runtime: Runtime) => Promise<T> | T): Promise<T> =>
  askInOrder(allocation.device, (runtime) => {
    if (allocation.error) throw allocation.error;
    return call(runtime);
  });

/**
 * Fills a buffer when its elements have arrived, and has all later calls on its device wait for that. If they never do,
 * it is left with anything in it, and saying so is the caller's job.
 */
export function onArrival(target: Allocation, arrival: Promise<HostArray>): void {
  if (target.length === 0) return;
  const settled = Promise.allSettled([arrival]);
  later(target.device, async (runtime) => {
    const [outcome] = await settled;
    if (outcome.status === "fulfilled") blaming([target], () => runtime.write(target.buffer, outcome.value));
  });
}

/**
 * Resolves to the error, if the work that was to fill one of the buffers turns out not to have been done. There is no
 * promise if that cannot happen, since their devices have worked, or thrown, within each call.
 */
export function confirm(allocations: readonly Allocation[]): Promise<Error | undefined> | undefined {
  const unsure = allocations.filter(({ device }) => device.runtime.confirm || isWaiting(device));
  if (unsure.length === 0) return undefined;
  const answers = [...new Set(unsure.map(({ device }) => device))].map((device) => {
    const own = allocations.filter((each) => each.device === device && each.length > 0 && !each.waiting);
    return askInOrder(device, (runtime) => {
      for (const { error } of own) if (error) throw error;
      return runtime.confirm?.(own.map(({ buffer }) => buffer));
    });
  });
  return Promise.all(answers).then(
    () => undefined,
    (error: Error) => error,
  );
}
