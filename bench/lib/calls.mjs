// What the runner asks of one engine on one workload, in a process or in a page.
import { makeInputs, workloads } from "../workloads.mjs";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `cpuMs` gives the processor time so far, or NaN where there is no telling. */
export function callsFor(workload, importAdapter, cpuMs) {
  let job;

  /** Waits out spinning thread pools and background compilers, which would slow the next engine. */
  async function settle() {
    for (let i = 0; i < 50; i++) {
      const before = cpuMs();
      await sleep(Number.isNaN(before) ? 50 : 10);
      if (!(cpuMs() - before >= 2)) return;
    }
  }

  async function read() {
    const result = await job.read();
    if (!(result instanceof Float32Array)) throw new Error("read() must return a Float32Array");
    return Float32Array.from(result); // it may be a view of the engine's memory
  }

  return {
    async load() {
      const { default: prepares, info } = await importAdapter();
      return { info, supported: (workloads[workload].coldStartOf ?? workload) in prepares };
    },
    async prepare() {
      job = await (await importAdapter()).default[workload](makeInputs(workload));
      await settle();
    },
    /** Runs at least once, and until `ms` have passed. */
    async measure(ms) {
      const times = [];
      const cpuStart = cpuMs();
      const start = performance.now();
      let now = start;
      do {
        const before = performance.now();
        await job.run();
        now = performance.now();
        times.push(now - before);
      } while (now - start < ms);
      const cpu = cpuMs() - cpuStart;
      await settle();
      return { times, cpu, wall: now - start };
    },
    read,
    async coldStart(untimedImports) {
      const inputs = makeInputs(workload);
      for (const url of untimedImports) await import(url);
      const cpuStart = cpuMs();
      const start = performance.now();
      job = await (await importAdapter()).default[workloads[workload].coldStartOf](inputs);
      await job.run();
      const output = await read();
      const wall = performance.now() - start;
      return { times: [wall], cpu: cpuMs() - cpuStart, wall, output };
    },
  };
}
