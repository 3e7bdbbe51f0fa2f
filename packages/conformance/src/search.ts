// Runs a check's cases, and narrows a failure down to the smallest case that shows it.
import type { Device } from "@weft/codegen";
import { batches, type Case, type Mismatch } from "./case.js";
import { firstProgram } from "./checks/statements.js";
import { runJobs } from "./job.js";

/** A case that gave a wrong result or, without a `mismatch`, threw. */
export interface Failure {
  readonly failed: Case;
  readonly mismatch?: Mismatch;
  readonly error?: unknown;
  /** The cases from which it was narrowed down, largest first. */
  readonly trail?: readonly Case[];
  /** What else the search learnt. */
  readonly remark?: string;
}

const CASES_AT_ONCE = 16;
const MOST_ATTEMPTS = 400;

async function attempt(device: Device, cases: readonly Case[]): Promise<Failure | undefined> {
  const [first] = cases;
  try {
    const jobs = cases.map((each) => each.job());
    const results = first.run ? [await first.run(device)] : await runJobs(device, jobs);
    return cases.map((failed, i) => ({ failed, mismatch: failed.judge(results[i]) })).find(({ mismatch }) => mismatch);
  } catch (error) {
    return { failed: first, error };
  }
}

/** After an error a device may fail whatever it is given, which would make any smaller case look guilty. */
const isBroken = async (device: Device, { mismatch }: Failure): Promise<boolean> =>
  !mismatch && (await attempt(device, [firstProgram(device.renderer.target)])) !== undefined;

async function narrow(device: Device, found: Failure): Promise<Failure> {
  let attempts = 0;
  const step = async ({ failed, mismatch, trail = [] }: Failure): Promise<Failure | undefined> => {
    for await (const smaller of failed.smaller?.(mismatch) ?? []) {
      if (attempts++ >= MOST_ATTEMPTS) break;
      const failure = await attempt(device, [smaller]);
      if (failure && !failure.mismatch === !mismatch) return { ...failure, trail: [...trail, failed] };
      if (failure && (await isBroken(device, failure))) break;
    }
    return undefined;
  };
  let smallest = found;
  for (let next: Failure | undefined = found; next && smallest.failed.smaller; next = await step(next)) {
    smallest = next;
    if (await isBroken(device, next)) return { ...next, remark: BROKEN };
  }
  return smallest;
}

const BROKEN = "The device has failed every program since, so the fault could not be narrowed down.";
const TOGETHER = "It went wrong only when it was launched in one list with other programs, which share no memory.";

/** The smallest failure among a check's cases, if there is any. */
export async function findFailure(device: Device, all: Iterable<Case>): Promise<Failure | undefined> {
  for (const cases of batches(all, CASES_AT_ONCE)) {
    const joint = await attempt(device, cases);
    if (!joint) continue;
    if (cases.length === 1) return narrow(device, joint);
    if (await isBroken(device, joint))
      return { ...joint, remark: `${BROKEN} It may lie in a later case of the check.` };
    for (const each of new Set([joint.failed, ...cases])) {
      const failure = await attempt(device, [each]);
      if (failure) return narrow(device, failure);
    }
    return { ...joint, remark: TOGETHER };
  }
  return undefined;
}
