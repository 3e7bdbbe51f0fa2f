// The order of the checks, in which each leans only on those before it, so that the first to fail is nearest the cause.
import type { Device, Target } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import type { Check } from "./case.js";
import { fusedChecks } from "./checks/fused.js";
import { memoryChecks } from "./checks/memory.js";
import { loweredChecks, scalarChecks, vectorOperationChecks } from "./checks/operations.js";
import { bufferChecks, launchChecks } from "./checks/runtime.js";
import { firstChecks, statementChecks } from "./checks/statements.js";
import { subgroupChecks } from "./checks/subgroups.js";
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
}

/** What `checkBackend` did. */
export interface BackendReport {
  /** The names of the checks that passed, in order. */
  readonly passed: readonly string[];
  /** The checks that need something which the target does not declare. */
  readonly skipped: readonly { readonly name: string; readonly lacks: string }[];
}

const checksFor = (target: Target, seed: number, runs: number): Check[] => [
  ...bufferChecks(target),
  ...firstChecks(),
  ...scalarChecks(target),
  ...statementChecks(target),
  ...launchChecks(target),
  ...memoryChecks(target),
  ...vectorChecks(target),
  ...vectorOperationChecks(target),
  ...workgroupChecks(target),
  ...subgroupChecks(target),
  ...loweredChecks(target),
  ...fusedChecks(target, seed, runs),
];

function deviceProblem(device: Device): string | undefined {
  const { renderer, runtime } = device ?? {};
  if (!renderer?.target || !runtime) {
    return `expected a device, which has a renderer with a target, and a runtime${device instanceof Promise ? "; await it first" : ""}`;
  }
  const { target } = renderer;
  const method = (["alloc", "free", "write", "read", "compile", "run"] as const).find(
    (name) => typeof runtime[name] !== "function",
  );
  const dtype = [dtypes.bool, dtypes.int32, dtypes.uint32, dtypes.float32].find(
    (each) => !target.dtypes?.includes(each),
  );
  const op = (["ADD", "MUL", "AND", "LT", "EQ", "WHERE"] as const).find((each) => !target.ops?.includes(each));
  if (typeof renderer.render !== "function") return "the renderer has no method render";
  if (method) return `the runtime has no method ${method}`;
  if (!(runtime.maxBufferBytes > 0)) return "the runtime's maxBufferBytes must be a positive number";
  if (dtype) return `the target's dtypes must have dtypes.${dtype}, from the same copy of @weft/dtype as this package`;
  if (op) return `the target's ops must have ${op}, with which the checks find their elements`;
  if (!(target.maxBuffers >= 4)) return `the target's maxBuffers must be at least 4, but is ${target.maxBuffers}`;
  if (!(target.maxLocalBytes >= 0)) return `the target's maxLocalBytes must be a size, but is ${target.maxLocalBytes}`;
  if (!/^(anywhere|own-element)$/.test(target.writes))
    return 'the target\'s writes must be "anywhere" or "own-element"';
  return undefined;
}

/**
 * Checks that a device does all that its target declares: its buffers, each operation against `execAlu`, statements,
 * memory, vectors and workgroups, then all that weft lowers for it, and random fused programs. At the first failure it
 * rejects with a `ConformanceError`, which shows the smallest program that it found, its source, and both results.
 */
export async function checkBackend(device: Device, options: CheckBackendOptions = {}): Promise<BackendReport> {
  const { filter = () => true, runs = 50, seed = 1 } = options;
  const problem = deviceProblem(device);
  if (problem) throw new TypeError(`checkBackend: ${problem}`);
  if (typeof filter !== "function") throw new TypeError("checkBackend: filter must be a function of a check's name");
  if (!Number.isInteger(runs) || runs < 1) {
    throw new RangeError(`checkBackend: runs must be a whole number of at least 1, but is ${runs}`);
  }
  if (!Number.isInteger(seed)) throw new RangeError(`checkBackend: seed must be a whole number, but is ${seed}`);

  const passed: string[] = [];
  const skipped: { name: string; lacks: string }[] = [];
  for (const check of checksFor(device.renderer.target, seed, runs)) {
    const { name, lacks } = check;
    if (!filter(name)) continue;
    const failure = lacks ? undefined : await findFailure(device, check);
    if (failure) throw errorFor(device, name, failure);
    if (lacks) skipped.push({ name, lacks });
    else passed.push(name);
  }
  if (passed.length + skipped.length === 0) throw new RangeError("checkBackend: the filter picks no check");
  return { passed, skipped };
}
