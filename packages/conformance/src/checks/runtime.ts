// What a runtime promises of its buffers, and of the order of its calls.
import type { Device, Target } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { lacksScatter, named, read, write } from "../build/statements.js";
import { type Case, type Check, compare, upTo } from "../case.js";
import { jobOf, type Sketch, writtenCase } from "../cases/written.js";
import { type Job, type Memory, memoryOf, readLike, valuesOf } from "../job.js";
import { edgesOf } from "../tables/values.js";

/** Gives its reads, and the buffers are then freed at once; or a promise of their results, which is awaited first. */
type Script = (device: Device, buffers: readonly unknown[]) => Promise<Memory>[] | Promise<Memory[]>;

/** A check that makes its own calls on buffers that hold `memory`, and whose reads should give `expected`. */
export function scripted(name: string, contract: string, job: Job, expected: readonly Memory[], script: Script): Check {
  const only: Case = {
    contract,
    job: () => job,
    async run(device) {
      const { runtime } = device;
      const buffers = job.memory.map(({ dtype, data }) => runtime.alloc(dtype, data.length));
      try {
        for (const [i, { data }] of job.memory.entries()) runtime.write(buffers[i], data.slice());
        const reads = script(device, buffers);
        return Array.isArray(reads) ? Promise.all(reads) : await reads;
      } finally {
        for (const buffer of buffers) runtime.free(buffer);
      }
    },
    judge: (after) => expected.map((each, i) => compare(each.name, valuesOf(after[i]), valuesOf(each))).find(Boolean),
  };
  return { name, cases: () => [only] };
}

/** Memory of int32. */
export const numbers = (name: string, ...values: number[]): Memory => memoryOf(name, dtypes.int32, values);

/** Buffers alone, with no program. */
export function bufferChecks(target: Target): Check[] {
  const types = Object.values(dtypes).filter(
    (dtype) => dtype.bits > 0 && (dtype !== dtypes.float64 || target.dtypes.includes(dtype)),
  );
  const all = types.flatMap((dtype) =>
    [edgesOf(dtype, target.inexactFloats), [1], [1, 0, 1]].map((values) => memoryOf(`${dtype}`, dtype, values)),
  );
  const [first, second] = [numbers("first", 1, 2, 3), numbers("second", 4, 5, 6)];
  const one = { memory: [first], steps: [] };
  return [
    scripted(
      "buffers: every type",
      "A read gives what was written, for any type but float64 whether the target has it or not. The buffer is freed meanwhile.",
      { memory: all, steps: [] },
      all,
      (device, buffers) => buffers.map((buffer, i) => readLike(device, buffer, all[i])),
    ),
    scripted(
      "buffers: write copies",
      "The array that was given to write may be a view of a larger one, and may change as soon as write returns.",
      one,
      [second],
      (device, [buffer]) => {
        const larger = Int32Array.of(9, 4, 5, 6, 9);
        device.runtime.write(buffer, larger.subarray(1, 4));
        larger.fill(0);
        return [readLike(device, buffer, second)];
      },
    ),
    scripted(
      "buffers: read copies",
      "A read gives a copy of the elements as of its call, which a later write does not change.",
      one,
      [first, second],
      (device, [buffer]) => {
        const before = readLike(device, buffer, first);
        device.runtime.write(buffer, second.data.slice());
        return [before, readLike(device, buffer, second)];
      },
    ),
  ];
}

/** A program that computes `out = a * 10 + n`. */
export function timesTenPlus(): Sketch {
  const i = named("i");
  return {
    outputs: { out: 3 },
    inputs: { a: [1, 2, 3] },
    scalars: { n: 4 },
    grid: { i: 3 },
    body: [write("out", i, read("a", i).mul(10).add(named("n")))],
  };
}

/** Lists of launches. */
export function launchChecks(target: Target): Check[] {
  const i = named("i");
  const sketch = timesTenPlus();
  const job = jobOf(sketch, target);
  const [step] = job.steps;
  const chain: Case = {
    ...writtenCase({ ...sketch, expected: { out: [1456, 2456, 3456] } }, target),
    contract: "The launches of one list run one after another, each with its own buffers and scalars.",
    job: () => ({
      ...job,
      steps: upTo(3, (turn) => ({ ...step, slots: turn === 1 ? [1, 0] : [0, 1], scalars: [4 + turn] })),
    }),
  };
  const aliased: Case = {
    ...writtenCase({ ...sketch, expected: { out: [2, 4, 6] } }, target),
    contract: "A buffer that is only read may be passed more than once.",
    job() {
      const body = [write("out", i, read("a", i).add(read("b", i)))];
      const { steps } = jobOf({ ...sketch, inputs: { a: [], b: [] }, body }, target);
      return { ...job, steps: [{ ...steps[0], slots: [0, 1, 1] }] };
    },
  };
  const reopened = jobOf({ ...sketch, open: ["i"] }, target);
  const regrid: Case = {
    ...writtenCase({ ...sketch, expected: { out: [15, 24, 77] } }, target),
    contract: "One kernel may be launched with grids of different sizes.",
    job: () => ({
      ...reopened,
      steps: [2, 1].map((extent, turn) => ({ ...reopened.steps[0], grid: [extent], scalars: [4 + turn] })),
    }),
  };
  return [
    { name: "launches: in order", cases: () => [chain] },
    { name: "launches: one buffer twice", cases: () => [aliased] },
    { name: "launches: other grids", lacks: lacksScatter(target), cases: () => [regrid] },
    scripted(
      "launches: among other calls",
      "Calls take effect in their order, even if the work is done later: a launch sees earlier writes and no later ones, and its kernel may be released at once.",
      job,
      [numbers("out", 14, 24, 34), numbers("out", 44, 54, 64)],
      (device, buffers) => {
        const { renderer, runtime } = device;
        const { program, slots, ...geometry } = step;
        const kernel = runtime.compile(renderer.render(program), program);
        const reads = [Int32Array.of(4, 5, 6), Int32Array.of(0, 0, 0)].map((next) => {
          runtime.run([{ kernel, buffers, ...geometry }]);
          runtime.write(buffers[1], next);
          return readLike(device, buffers[0], job.memory[0]);
        });
        runtime.release?.(kernel);
        return reads;
      },
    ),
  ];
}
