// Faults in each method of a runtime, the optional ones too.
import { types } from "./back-end.ts";

const changing = (change) => (runtime) => ({
  run: (launches) => runtime.run(launches.map((launch) => ({ ...launch, ...change(launch) }))),
});

/** What is wrong, and the methods that replace the runtime's own. */
// biome-ignore format: a table
const faults = {
  "alloc gives one buffer twice": (runtime) => {
    const known = new Map();
    return {
      alloc: (dtype, length) => known.get(`${dtype} ${length}`) ?? known.set(`${dtype} ${length}`, runtime.alloc(dtype, length)).get(`${dtype} ${length}`),
      free() {},
    };
  },
  "write waits for the next read": (runtime) => {
    const pending = [];
    const flush = () => pending.splice(0).map((write) => write());
    return {
      write: (buffer, data) => pending.push(() => runtime.write(buffer, data)),
      read: (buffer) => flush() && runtime.read(buffer),
      run: (launches) => flush() && runtime.run(launches),
    };
  },
  "write ignores the offset of a view": (runtime) => ({ write: (buffer, data) => runtime.write(buffer, new data.constructor(data.buffer, 0, data.length)) }),
  "read gives the buffer's own array": () => ({ read: async (buffer) => buffer.elements }),
  "read copies only when it resolves": () => ({ read: (buffer) => Promise.resolve().then(() => buffer.elements.slice()) }),
  "free clears what a read is yet to give": (runtime) => {
    const reads = new Map();
    return {
      read: (buffer) => runtime.read(buffer).then((data) => (reads.has(buffer) ? data.fill(data[0]) : data)),
      free: (buffer) => reads.set(buffer, runtime.free(buffer)),
    };
  },
  "run takes its launches backwards": (runtime) => ({ run: (launches) => runtime.run(launches.toReversed()) }),
  "run takes only the first launch": (runtime) => ({ run: (launches) => runtime.run(launches.slice(0, 1)) }),
  "run takes each launch twice": (runtime) => ({ run: (launches) => runtime.run(launches.flatMap((launch) => [launch, launch])) }),
  "run waits for the next read": (runtime) => {
    const pending = [];
    return {
      run: (launches) => pending.push(...launches),
      read(buffer) {
        runtime.run(pending.splice(0));
        return runtime.read(buffer);
      },
    };
  },
  "a launch has its scalars backwards": changing(({ scalars }) => ({ scalars: scalars.toReversed() })),
  "a launch has its grid backwards": changing(({ grid }) => ({ grid: grid.toReversed() })),
  "a launch has at most 65,535 points": changing(({ grid }) => ({ grid: grid.map((extent, axis) => (axis === 2 ? Math.min(extent, Math.floor(65535 / grid[0] / grid[1])) : extent)) })),
  "a launch gives its locals one element": changing(({ kernel, locals }) => ({ locals: locals.map((_, i) => kernel.program.locals[i].length ?? 1) })),
  "a launch passes its scalars as float64": changing(({ scalars }) => ({ scalars: scalars.map(Number) })),
  ...Object.fromEntries(["scalars", "buffers", "grid"].map((part) => {
    const firsts = new WeakMap();
    const first = (launch) => firsts.get(launch.kernel) ?? firsts.set(launch.kernel, launch).get(launch.kernel);
    return [`a kernel keeps the ${part} of its first launch`, changing((launch) => ({ [part]: first(launch)[part] }))];
  })),
  "release leaves the kernel in a cache": (runtime) => {
    const kernels = new Map();
    return { compile: (code, program) => kernels.get(program) ?? kernels.set(program, runtime.compile(code, program)).get(program) };
  },
  "release ends other kernels too": (runtime) => {
    const kernels = [];
    return {
      compile: (code, program) => kernels[kernels.push(runtime.compile(code, program)) - 1],
      release: () => kernels.splice(0).map((kernel) => runtime.release(kernel)),
    };
  },
  "time runs nothing": () => ({ time: async (launches) => launches.map(() => 1) }),
  "time warms up first": (runtime) => ({ time: (launches) => runtime.time(launches).then(() => runtime.time(launches)) }),
  "time takes its launches backwards": (runtime) => ({ time: (launches) => runtime.time(launches.toReversed()) }),
  "time gives one sum": (runtime) => ({ time: (launches) => runtime.time(launches).then(() => [1]) }),
  "time gives NaN": (runtime) => ({ time: (launches) => runtime.time(launches).then((times) => times.map(() => NaN)) }),
  "time gives a negative number": (runtime) => ({ time: (launches) => runtime.time(launches).then((times) => times.map(() => -1)) }),
  "finish gives no promise": () => ({ finish() {} }),
  "finish needs a buffer": () => ({ finish: async (buffer) => buffer.dtype }),
  "finish frees its buffer": (runtime) => ({ finish: async (buffer) => buffer && runtime.free(buffer) }),
  "confirm gives no promise": () => ({ confirm() {} }),
  "confirm rejects good work": () => ({ confirm: () => Promise.reject(new Error("it failed")) }),
  "confirm needs a buffer": () => ({ confirm: async ([buffer]) => buffer.dtype }),
  "wrap copies": () => ({ wrap: ({ lent }) => ({ ...lent, elements: lent.elements.slice() }) }),
  "wrap takes anything": (runtime) => ({ wrap: (own, dtype, length) => (own?.lent ? runtime.wrap(own) : runtime.alloc(dtype, length)) }),
  "wrap lets free take the user's buffer": () => ({ wrap: ({ lent }) => lent ?? lent.dtype }),
  "lend copies": () => ({ lend: (buffer) => ({ lent: { ...buffer, elements: buffer.elements.slice() } }) }),
  "forTarget gives nothing": () => ({ forTarget() {} }),
  "forTarget gives a runtime that runs nothing": (runtime) => ({ forTarget: () => Object.assign(Object.create(runtime), { run() {} }) }),
  "checkedTargetFor gives no target": () => ({ checkedTargetFor: () => ({}) }),
  "checkedTargetFor gives another way to write": () => ({ checkedTargetFor: (target) => ({ ...target, writes: "own-element" }) }),
  ...Object.fromEntries(types.map((type) => [
    `read leaves out the last ${type}`,
    (runtime) => ({ read: (buffer) => runtime.read(buffer).then((data) => (buffer.dtype === type ? data.with(-1, type.bits === 64 && type.kind !== "float" ? 0n : 0) : data)) }),
  ])),
};

export const runtimeFaults = () =>
  Object.entries(faults).map(([name, runtime]) => ({
    name,
    likely: name.includes("65,535")
      ? /65,535/
      : /^(buffers|launches|runtime|scalars|grids: three|memory: (locals|reading))/,
    runtime,
  }));
