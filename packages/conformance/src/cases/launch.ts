// One launch out of a plan, as a case that the reference interpreter judges. That tells a fault in a back end from one
// in lowering, and lets the program be cut down, since the interpreter knows what is right for whatever is left.
import { CompileError, DeviceError, reference, type Target } from "@weft/codegen";
import { type Agreement, type Case, compare } from "../case.js";
import { type Job, type Memory, runJobs, type Step, valuesOf, writtenBy } from "../job.js";
import { isTranscendental } from "../tables/tolerance.js";
import { flatten, smallerPrograms } from "./smaller-programs.js";

/** What the reference device leaves in memory, or undefined if it refuses the job. */
async function interpret(job: Job, target: Target): Promise<Memory[] | undefined> {
  try {
    return (await runJobs(reference({ target }), [job]))[0];
  } catch (error) {
    if (error instanceof DeviceError || error instanceof CompileError) return undefined;
    throw error;
  }
}

// Loose, since a program that was cut down no longer keeps to numbers that every device computes alike.
const nearly: Agreement = (actual, expected) =>
  !Number.isFinite(expected) ||
  Math.abs(Number(actual) - Number(expected)) <= 2 ** -10 * Math.max(1, Math.abs(Number(expected)));

const isApproximate = ({ program }: Step): boolean =>
  flatten(program.body).some(
    (statement) =>
      "value" in statement && statement.value.toposort().some(({ op }) => op === "MUL_ADD" || isTranscendental(op)),
  );

/** A step by itself, with only its own buffers and under its own names for them. */
function isolate(step: Step, memory: readonly Memory[]): Job {
  return {
    memory: step.program.buffers.map(({ name }, i) => ({ ...memory[step.slots[i]], name })),
    steps: [{ ...step, slots: step.slots.map((_, i) => i) }],
  };
}

/** `tried` is how many of the ways to cut the program down have been tried on its forerunners. */
function launchCase(job: Job, expected: readonly Memory[], target: Target, tried: number): Case {
  const [step] = job.steps;
  return {
    contract:
      "The expected results are the reference interpreter's for this program, which was cut down from the plan's.",
    job: () => job,
    judge: (after) =>
      [...writtenBy(job.steps)]
        .map((slot) => {
          const { name, dtype } = after[slot];
          const agrees = dtype.kind === "float" && (target.inexactFloats || isApproximate(step)) ? nearly : Object.is;
          return compare(name, valuesOf(after[slot]), valuesOf(expected[slot]), agrees);
        })
        .find(Boolean),
    async *smaller() {
      let position = 0;
      for (const make of smallerPrograms(step.program, target)) {
        if (position++ < tried) continue;
        const program = make();
        const slots = program.buffers.map(({ name }) => job.memory.findIndex((each) => each.name === name));
        const smaller = isolate({ ...step, program, slots }, job.memory);
        const right = writtenBy(smaller.steps).size > 0 && (await interpret(smaller, target));
        // A program that lost much has new ways to lose more, which come first.
        if (right) yield launchCase(smaller, right, target, Math.floor((position - 1) * 0.9));
      }
    },
  };
}

/** Each launch of a job, given the memory that the reference device would have had before it. */
export async function* launchesAlone(make: () => Job, target: Target): AsyncGenerator<Case> {
  let job: Job;
  try {
    job = make();
  } catch (error) {
    // A refusal is the very failure which is being narrowed down. A crash is a case of its own, so that it is reported.
    if (!(error instanceof CompileError)) yield { job: make, judge: () => undefined };
    return;
  }
  const memory = [...job.memory];
  for (const step of job.steps) {
    const alone = isolate(step, memory);
    const after = await interpret(alone, target);
    if (!after) return;
    yield launchCase(alone, after, target, 0);
    for (const [i, slot] of step.slots.entries()) memory[slot] = after[i];
  }
}
