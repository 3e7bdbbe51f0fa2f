// Times every kernel that a function launches.
import type { Device } from "@weft/codegen";
import { type Cost, costOf, type Kernel } from "@weft/codegen/internal";
import { originalOf } from "../device/devices.js";
import { clockOf, startTimed, type Timing } from "./clock.js";
import { kernelsOf, type ProfiledKernel, type Sample, tableOf, traceOf } from "./report.js";
import { opsOfStep } from "./sources.js";
import { type Watched, watch } from "./watch.js";

/** What `profile` found. */
export interface Profile<Result = unknown> {
  /** What the function returned. */
  readonly result: Result;
  /** The kernels that ran, with the one that took longest first. */
  readonly kernels: readonly ProfiledKernel[];
  /** The milliseconds of the whole call, with its JavaScript and any compiling. */
  readonly wallMs: number;
  /** The kernels as a table of text. */
  table(): string;
  /** Every launch, as JSON in Chrome's trace event format, which browser dev tools and Perfetto open. */
  trace(): string;
}

interface Batch {
  readonly device: Device;
  readonly launches: readonly Watched[];
  readonly timings: Promise<readonly Timing[]>;
}

/** `costOf`, done once for all the launches of one step at one size. */
function costCounter(): (launch: Watched) => Cost {
  const known = new Map<Kernel, Map<string, Cost>>();
  return ({ kernel, variables, buffers }) => {
    const costs = known.get(kernel) ?? new Map<string, Cost>();
    const key = String(Object.values(variables));
    const cost = costs.get(key) ?? costOf(kernel, variables, (name) => buffers[name]);
    known.set(kernel, costs.set(key, cost));
    return cost;
  };
}

/**
 * Calls `fn`, which may be async, and times every kernel that any device launches until it has ended and the tensors
 * that it returns are computed. A first call also pays for compiling and runs cold code, so profile a later one.
 */
export async function profile<Result>(fn: () => Result | PromiseLike<Result>): Promise<Profile<Result>> {
  const batches: Batch[] = [];
  const began = performance.now();
  const result = await watch("profile", fn, (device, launches) => {
    const plain = launches.map(({ launch }) => launch);
    startTimed(device, plain, (timings) => {
      // Nobody awaits them if `fn` throws.
      timings.catch(() => {});
      batches.push({ device: originalOf(device), launches, timings });
    });
  });
  const wallMs = performance.now() - began;

  // The counting is left until now, so that it is no part of any time.
  const countCost = costCounter();
  const samples: Sample[] = [];
  for (const { device, launches, timings } of batches) {
    const clock = clockOf(device.runtime);
    for (const [i, timing] of (await timings).entries()) {
      const { kernel, executable, position } = launches[i];
      const about = { name: kernel.name, hash: kernel.root.hash, ops: opsOfStep(executable, position) };
      samples.push({ ...about, device, clock, ...timing, ...countCost(launches[i]) });
    }
  }
  const kernels = kernelsOf(samples);
  return {
    result,
    kernels,
    wallMs,
    table: () => tableOf(kernels, wallMs),
    trace: () => traceOf(samples, began, wallMs),
  };
}
