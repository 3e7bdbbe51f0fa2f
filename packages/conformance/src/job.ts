// Programs with their memory and launches, as data that any device can run.
import type { Device, Geometry, Program } from "@weft/codegen";
import { arrayTypeOf, type DType, fromStorage, type HostArray, type Scalar, toStorage } from "@weft/dtype";

/** A buffer, and what it holds before the first launch. */
export interface Memory {
  readonly name: string;
  readonly dtype: DType;
  readonly data: HostArray;
}

/** One launch. `slots` gives the position in the job's memory of each of the program's buffers. */
export interface Step extends Geometry {
  readonly program: Program;
  readonly slots: readonly number[];
}

/** Launches in order, and the memory that they use. */
export interface Job {
  readonly memory: readonly Memory[];
  readonly steps: readonly Step[];
}

/** Memory that holds the values. */
export const memoryOf = (name: string, dtype: DType, values: ArrayLike<Scalar>): Memory => ({
  name,
  dtype,
  data: toStorage(dtype, values),
});

/** What an output holds at first, so that an element which is never written shows. */
export const UNWRITTEN = 77;

/** The values that memory holds. */
export const valuesOf = ({ dtype, data }: Memory): Scalar[] => [...fromStorage(dtype, data)];

/** The slots that some steps write. */
export const writtenBy = (steps: readonly Step[]): Set<number> =>
  new Set(steps.flatMap(({ program, slots }) => slots.filter((_, i) => program.buffers[i].written)));

/** Reads a buffer of the same type and length as `memory`. Throws if the runtime gives another kind of array. */
export async function readLike({ runtime }: Device, buffer: unknown, memory: Memory): Promise<Memory> {
  const data = await runtime.read(buffer);
  const [given, wanted] = [data, new (arrayTypeOf(memory.dtype))(memory.data.length)].map(
    (array) => `${array?.[Symbol.toStringTag] ?? typeof array}(${array?.length})`,
  );
  if (given !== wanted) throw new TypeError(`read gave a ${given} for a buffer of ${memory.dtype}, not a ${wanted}`);
  return { ...memory, data };
}

/**
 * Runs jobs and gives the memory of each as it is afterwards. All their launches are one list, since a runtime may
 * compile those together.
 */
export async function runJobs(device: Device, jobs: readonly Job[]): Promise<Memory[][]> {
  const { renderer, runtime } = device;
  const kernels = new Map<Program, unknown>();
  const allocated: unknown[] = [];
  const upload = ({ dtype, data }: Memory): unknown => {
    const buffer = runtime.alloc(dtype, Math.max(1, data.length));
    allocated.push(buffer);
    if (data.length > 0) runtime.write(buffer, data.slice());
    return buffer;
  };
  try {
    for (const { program } of jobs.flatMap(({ steps }) => steps)) {
      if (!kernels.has(program)) kernels.set(program, runtime.compile(renderer.render(program), program));
    }
    const buffers = jobs.map(({ memory }) => memory.map(upload));
    const launches = jobs.flatMap(({ steps }, i) =>
      steps.map(({ program, slots, ...geometry }) => ({
        kernel: kernels.get(program),
        buffers: slots.map((slot) => buffers[i][slot]),
        ...geometry,
      })),
    );
    if (launches.length > 0) runtime.run(launches);
    return await Promise.all(
      jobs.map(({ memory, steps }, i) => {
        const written = writtenBy(steps);
        return Promise.all(
          memory.map((each, slot) => (written.has(slot) ? readLike(device, buffers[i][slot], each) : each)),
        );
      }),
    );
  } finally {
    for (const buffer of allocated) runtime.free(buffer);
    for (const kernel of kernels.values()) runtime.release?.(kernel);
  }
}
