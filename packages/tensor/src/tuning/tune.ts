// Finds the kernels that a function launches, and shares a budget of time among the searches for them.

import type { Device, Launch } from "@weft/codegen";
import { isPlain } from "@weft/codegen/internal";
import type { HostArray } from "@weft/dtype";
import { originalOf, perDevice } from "../device/devices.js";
import { inOrder } from "../device/queue.js";
import { download } from "../device/storage.js";
import { readOptions, realNumber, show } from "../ops/arguments.js";
import { provenanceOf } from "../plan/compile.js";
import { sources } from "../plan/sources.js";
import { type Watched, watch } from "../profile/watch.js";
import { choicesOf, choose, keyOf } from "./choices.js";
import type { Subject } from "./rig.js";
import { searchKernel } from "./search.js";

/** How far a search has come. */
export interface TuneProgress {
  /** The name of the kernel that is being searched, and how many of its candidates have been tried. */
  readonly kernel: string;
  readonly tried: number;
  /** How many kernels are finished, of how many. */
  readonly done: number;
  readonly total: number;
  readonly elapsedMs: number;
}

/** Options for `tune`. */
export interface TuneOptions {
  /** How long to search, in milliseconds: by default 10,000. It is passed by the time that a candidate takes. */
  readonly budgetMs?: number;
  /** Called after each candidate, and after each kernel. */
  readonly onProgress?: (progress: TuneProgress) => void;
  /** Ends the search, which then rejects. The kernels that were finished stay tuned. */
  readonly signal?: AbortSignal;
}

/** How the search for one kernel went. */
export interface TunedKernel {
  readonly name: string;
  readonly device: Device;
  /** The milliseconds of one launch as the planner has it, and as it is now. They are equal if nothing was quicker. */
  readonly plannedMs: number;
  readonly tunedMs: number;
  /** How many candidates were run, and how many of those were rejected for failing or for giving another result. */
  readonly tried: number;
  readonly rejected: number;
}

/** What `tune` did. */
export interface Tuning<Result = unknown> {
  /** What the function returned. */
  readonly result: Result;
  /** The kernels that were searched, with the one that does the most work first. */
  readonly kernels: readonly TunedKernel[];
  /** How many more the budget did not reach. */
  readonly unreached: number;
}

interface Found extends Omit<Subject, "integers"> {
  readonly key: string;
  readonly integers: Promise<[string, HostArray][]>;
  /** That of all its launches. */
  work: number;
}

// With less than this a search tries next to nothing, so the kernels that matter least get no time at all.
const LEAST_SHARE_MS = 400;

/** Notes a kernel at its first launch, which must not have started, since it may overwrite what it reads. */
function note(device: Device, key: string, { kernel, constants, variables, buffers: all }: Watched): Found {
  const nodes = kernel.root.toposort();
  const namesIn = (some: typeof nodes): string[] => [
    ...new Set(some.flatMap((node) => (node.is("BUFFER") ? [node.arg.name] : []))),
  ];
  const loaded = namesIn(nodes.flatMap(({ op, src }) => (op === "LOAD" ? [src[0], ...src[0].src] : [])));
  const integers = Promise.all(
    loaded.flatMap((name) => {
      const buffer = all[name];
      if (buffer.dtype.kind === "float" || !("device" in buffer)) return [];
      return download(buffer).then((data): [string, HostArray] => [name, data]);
    }),
  );
  // Nobody awaits them if the budget ends first.
  integers.catch(() => {});
  const buffers = new Map(namesIn(nodes).map((name) => [name, all[name]]));
  return { device, key, kernel, constants, variables, buffers, integers, work: 0 };
}

async function findKernels<Result>(fn: () => Result | PromiseLike<Result>): Promise<[Result, Found[]]> {
  const found: Found[] = [];
  const knownOn = perDevice(() => new Map<string, Found>());
  const result = await watch("tune", fn, (device, launches) => {
    const start = (launch: Launch): void => inOrder(device, (runtime) => runtime.run([launch]));
    for (const each of launches) {
      // A custom kernel or a nest has no loops to plan, and one that folds or packs runs just once.
      if (isPlain(each.kernel) && sources.has(provenanceOf(each.executable.plan).graph)) {
        const [key, known] = [keyOf(each.kernel, each.constants), knownOn(originalOf(device))];
        const kernel = known.get(key) ?? note(originalOf(device), key, each);
        if (!known.has(key)) found.push(kernel);
        known.set(key, kernel);
        kernel.work += Math.max(1, each.launch.work);
      }
      start(each.launch);
    }
  });
  return [result, found.sort((a, b) => b.work - a.work)];
}

/**
 * Calls `fn` once, as `profile` does, and then searches for quicker loops for the kernels that it launched. Candidates
 * run on buffers of their own, and one is taken only if it agrees with the planner's kernel and clearly beats it. From
 * then on the device uses it everywhere, in functions that are traced already too. `saveTuning` keeps the choices.
 */
export async function tune<Result>(
  fn: () => Result | PromiseLike<Result>,
  options?: TuneOptions,
): Promise<Tuning<Result>> {
  const { budgetMs = 10_000, onProgress, signal } = readOptions("tune", options, ["budgetMs", "onProgress", "signal"]);
  realNumber("tune", "budgetMs", budgetMs, 0);
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw new TypeError(`tune: onProgress must be a function, but is ${show(onProgress)}`);
  }
  if (signal !== undefined && typeof signal.throwIfAborted !== "function") {
    throw new TypeError(`tune: signal must be an AbortSignal, but is ${show(signal)}`);
  }
  signal?.throwIfAborted();
  const [result, found] = await findKernels(fn);

  const began = performance.now();
  const kernels: TunedKernel[] = [];
  let workLeft = found.reduce((sum, { work }) => sum + work, 0);
  for (const { key, work, integers, ...subject } of found) {
    const { device, kernel } = subject;
    const report = (tried: number): void => {
      const elapsedMs = performance.now() - began;
      onProgress?.({ kernel: kernel.name, tried, done: kernels.length, total: found.length, elapsedMs });
    };
    signal?.throwIfAborted();
    const left = began + budgetMs - performance.now();
    if (left <= 0) break;
    // What a search does not use goes to the later ones.
    const deadline = performance.now() + Math.min(left, Math.max(LEAST_SHARE_MS, (left * work) / workLeft));
    workLeft -= work;
    const earlier = choicesOf(device).get(key)?.transforms;
    const complete = { ...subject, integers: new Map(await integers) };
    const { transforms, ...finding } = await searchKernel(complete, earlier, deadline, (tried) => {
      report(tried);
      signal?.throwIfAborted();
    });
    choose(device, key, transforms && { name: kernel.name, transforms });
    kernels.push({ name: kernel.name, device, ...finding });
    report(finding.tried);
  }
  return { result, kernels, unreached: found.length - kernels.length };
}
