// Keeps a device's calls in order behind data that is still on its way from another device. A runtime knows nothing of
// that, and one that works within its calls could not wait for it.
import type { Device, Runtime } from "@weft/codegen";
import { perDevice } from "./devices.js";

interface Queue {
  /** Settles when the calls that are waiting have been made. Undefined while none is. */
  tail?: Promise<void>;
  /** Set if a waiting call threw, after which no buffer of the device can be trusted. */
  failure?: unknown;
}

const queueOf = /* @__PURE__ */ perDevice((): Queue => ({}));

function append(queue: Queue, step: () => unknown): void {
  const tail: Promise<void> = (queue.tail ?? Promise.resolve())
    .then(step)
    .catch((error) => {
      queue.failure ??= error;
    })
    .then(() => {
      if (queue.tail === tail) queue.tail = undefined;
    });
  queue.tail = tail;
}

/** Whether a call on the device would have to wait. */
export const isWaiting = (device: Device): boolean => queueOf(device).tail !== undefined;

/** Makes a call on a device's runtime: now, or else after those that are waiting. */
export function inOrder(device: Device, call: (runtime: Runtime) => void): void {
  const queue = queueOf(device);
  if (queue.tail) append(queue, () => call(device.runtime));
  else call(device.runtime);
}

/** Like `inOrder`, for a call whose result is wanted. Later calls do not wait for that result. */
export function askInOrder<T>(device: Device, call: (runtime: Runtime) => Promise<T> | T): Promise<T> {
  return new Promise((resolve, reject) =>
    inOrder(device, (runtime) => {
      const { failure } = queueOf(device);
      if (failure) reject(failure);
      else (async () => call(runtime))().then(resolve, reject);
    }),
  );
}

/** Makes a call when something has arrived, and has all later calls on the device wait for it. */
export function onArrival<T>(device: Device, arrival: Promise<T>, call: (runtime: Runtime, arrived: T) => void): void {
  append(queueOf(device), async () => call(device.runtime, await arrival));
}
