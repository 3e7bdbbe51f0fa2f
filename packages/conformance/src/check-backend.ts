// The order of the checks, in which each leans only on those before it, so that the first to fail is nearest the cause.
import { type Device, verifyTarget } from "@weft/codegen";
import type { Check } from "./case.js";
import { atomicChecks } from "./checks/atomics.js";
import { fusedChecks } from "./checks/fused.js";
import { memoryChecks } from "./checks/memory.js";
import {
  intrinsicChecks,
  loweredChecks,
  scalarChecks,
  shortcutChecks,
  vectorOperationChecks,
} from "./checks/operations.js";
import { methodChecks, printChecks } from "./checks/optional.js";
import { bufferChecks, launchChecks } from "./checks/runtime.js";
import { firstChecks, statementChecks } from "./checks/statements.js";
import { subgroupChecks } from "./checks/subgroups.js";
import { typeChecks } from "./checks/types.js";
import { vectorChecks } from "./checks/vectors.js";
import { workgroupChecks } from "./checks/workgroups.js";
import { errorFor } from "./error.js";
import { findFailure } from "./search.js";

/** Options for `checkBackend`. */
export interface CheckBackendOptions {
  /** Picks the checks to run, by names such as "operations: int32". It is asked just before each would run. */
  readonly filter?: (name: string) => boolean;
  /** How many programs each of the two random checks draws. By default 50. */
  readonly runs?: number;
  /** The seed of the random programs. By default 1. */
  readonly seed?: number;
  /** For a target that `prints`: gives all that the device has printed since the last call, so that it can be checked. */
  readonly printed?: () => string | Promise<string>;
}

/** What `checkBackend` did. */
export interface BackendReport {
  /** The names of the checks that passed, in order. */
  readonly passed: readonly string[];
  /** The checks that need something which the target or the runtime does not have. */
  readonly skipped: readonly { readonly name: string; readonly lacks: string }[];
}

function checksFor(device: Device, seed: number, runs: number, printed: CheckBackendOptions["printed"]): Check[] {
  const { target } = device.renderer;
  return [
    ...bufferChecks(target),
    ...firstChecks(),
    ...scalarChecks(target),
    ...statementChecks(target),
    ...typeChecks(target),
    ...printChecks(target, printed),
    ...launchChecks(target),
    ...methodChecks(device),
    ...memoryChecks(target),
    ...shortcutChecks(target),
    ...vectorChecks(target),
    ...vectorOperationChecks(target),
    ...intrinsicChecks(target),
    ...workgroupChecks(target),
    ...atomicChecks(target),
    ...subgroupChecks(target),
    ...loweredChecks(target),
    ...fusedChecks(target, seed, runs),
  ];
}

function deviceProblem(device: Device): string | undefined {
  const { renderer, runtime } = device ?? {};
  if (!renderer?.target || !runtime) {
    return `expected a device, which has a renderer with a target, and a runtime${device instanceof Promise ? "; await it first" : ""}`;
  }
  const method = (["alloc", "free", "write", "read", "compile", "run"] as const).find(
    (name) => typeof runtime[name] !== "function",
  );
  if (typeof renderer.render !== "function") return "the renderer has no method render";
  if (method) return `the runtime has no method ${method}`;
  if (!(runtime.maxBufferBytes > 0)) return "the runtime's maxBufferBytes must be a positive number";
  return undefined;
}

/**
 * Checks that a device does all that its target declares: its buffers, each operation against `execAlu`, statements,
 * memory, vectors and workgroups, then all that weft lowers for it, and random fused programs. At the first failure it
 * rejects with a `ConformanceError`, which shows the smallest program that it found, its source, and both results.
 */
export async function checkBackend(device: Device, options: CheckBackendOptions = {}): Promise<BackendReport> {
  const { filter = () => true, runs = 50, seed = 1, printed } = options;
  const problem = deviceProblem(device);
  if (problem) throw new TypeError(`checkBackend: ${problem}`);
  verifyTarget(device.renderer.target, "checkBackend");
  if (printed !== undefined && typeof printed !== "function")
    throw new TypeError("checkBackend: printed must be a function");
  if (typeof filter !== "function") throw new TypeError("checkBackend: filter must be a function of a check's name");
  if (!Number.isInteger(runs) || runs < 1) {
    throw new RangeError(`checkBackend: runs must be a whole number of at least 1, but is ${runs}`);
  }
  if (!Number.isInteger(seed)) throw new RangeError(`checkBackend: seed must be a whole number, but is ${seed}`);

  const passed: string[] = [];
  const skipped: { name: string; lacks: string }[] = [];
  for (const check of checksFor(device, seed, runs, printed)) {
    const { name } = check;
    if (!filter(name)) continue;
    const cases = check.lacks ? [] : check.cases(device.renderer.target);
    const lacks = check.lacks || (Array.isArray(cases) && cases.length === 0 && "the types, operations or locals");
    const failure = await findFailure(device, cases);
    if (failure) throw errorFor(device, name, failure);
    if (lacks) skipped.push({ name, lacks });
    else passed.push(name);
  }
  if (passed.length + skipped.length === 0) throw new RangeError("checkBackend: the filter picks no check");
  return { passed, skipped };
}
