// Starts launches and finds how long each takes, in the best way that their runtime allows.
import { type Device, DeviceError, type Launch, type Runtime } from "@weft/codegen";
import { inOrder, later } from "../device/queue.js";

/**
 * How a device's kernels were timed.
 * - "runtime": by the runtime itself, as WebGPU does with timestamp queries.
 * - "call": around each call, on a device that works within its calls.
 * - "wait": by waiting for the device after each launch, so each time includes the way there and back.
 */
export type Clock = "runtime" | "call" | "wait";

/** When a launch was started, by `performance.now()`, and how many milliseconds it took. */
export interface Timing {
  readonly at: number;
  readonly ms: number;
}

/** The way in which a runtime's launches are timed. */
export const clockOf = ({ time, finish }: Runtime): Clock => (time ? "runtime" : finish ? "wait" : "call");

/** Waits for the work so far. A failure of the device belongs to the buffers that it spoilt, and shows when they are read. */
export async function finishDespiteFailures(runtime: Runtime): Promise<void> {
  try {
    await runtime.finish?.();
  } catch (error) {
    if (!(error instanceof DeviceError)) throw error;
  }
}

async function timeByWaiting(runtime: Runtime, launches: readonly Launch[]): Promise<Timing[]> {
  const timings: Timing[] = [];
  await finishDespiteFailures(runtime);
  for (const launch of launches) {
    const at = performance.now();
    runtime.run([launch]);
    await finishDespiteFailures(runtime);
    timings.push({ at, ms: performance.now() - at });
  }
  return timings;
}

/** Starts launches in their turn, as a plan would. `report` gets a timing for each before the device's next answer. */
export function startTimed(
  device: Device,
  launches: readonly Launch[],
  report: (timings: Promise<readonly Timing[]>) => void,
): void {
  if (clockOf(device.runtime) === "wait") {
    // The device's later calls wait for the promise.
    later(device, (runtime) => {
      const timings = timeByWaiting(runtime, launches);
      report(timings);
      return timings;
    });
    return;
  }
  inOrder(device, (runtime) => {
    const timeCall = (launch: Launch): Timing => {
      const at = performance.now();
      runtime.run([launch]);
      return { at, ms: performance.now() - at };
    };
    const at = performance.now();
    const times = runtime.time?.(launches);
    report(times?.then((all) => all.map((ms) => ({ at, ms }))) ?? Promise.resolve(launches.map(timeCall)));
  });
}
