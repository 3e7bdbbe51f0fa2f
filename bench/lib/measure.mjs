import { workloads } from "../workloads.mjs";
import { startEngine } from "./engine.mjs";

const WARM_UP_MS = 300;
const SLICE_MS = 100;

/** Runs one step for an engine, unless it is out already; an error puts it out. */
async function attempt(entry, step) {
  if (entry.error || entry.supported === false) return;
  try {
    await step(entry);
  } catch (error) {
    entry.error = error.message;
  }
}

function record(entry, { times, cpu, wall }) {
  entry.times = entry.times.concat(times);
  entry.cpu += cpu;
  entry.wall += wall;
}

/** All engines at once, for what is not timed. */
const together = (entries, step) => Promise.all(entries.map((entry) => attempt(entry, step)));

/** One engine at a time; each round starts with a different one. */
async function interleave(entries, rounds, step) {
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < entries.length; i++) await attempt(entries[(round + i) % entries.length], step);
  }
}

async function steadyState(name, entries, rounds) {
  await together(entries, async (e) => {
    await e.child.call("prepare");
    // Exactly two runs before the check: a training step must have carried its state over.
    await e.child.call("measure", 0);
    e.secondRunMs = (await e.child.call("measure", 0)).wall;
    e.outputs.push(await e.child.call("read"));
  });
  await interleave(
    entries,
    1,
    (e) => e.secondRunMs < WARM_UP_MS && e.child.call("measure", e.info?.warmUpMs ?? WARM_UP_MS),
  );
  await interleave(entries, rounds, async (e) => {
    // An engine whose one run far outlasts a slice sits out the later rounds.
    if (e.wall < 2 * rounds * SLICE_MS) record(e, await e.child.call("measure", SLICE_MS));
  });
  if (workloads[name].params) return;
  await together(entries, async (e) => e.outputs.push(await e.child.call("read")));
}

async function coldStart(name, entries, rounds, browser) {
  // Loading the adapters has put their files in the page cache; that is the warm-up.
  await Promise.all(entries.map((e) => e.child.stop()));
  await interleave(entries, rounds, async (e) => {
    e.child = startEngine(e.engine, name, 1, browser);
    const result = await e.child.call("coldStart", e.info?.untimedImports ?? []);
    await e.child.stop();
    record(e, result);
    e.outputs.push(result.output);
  });
}

/** Measures one workload, in a new process for each engine so that no workload affects the next. */
export async function measure(name, engines, { rounds, threads }, browser) {
  const entries = engines.map((engine) => ({
    engine,
    child: startEngine(engine, name, threads, browser),
    times: [],
    cpu: 0,
    wall: 0,
    outputs: [],
  }));
  await together(entries, async (e) => Object.assign(e, await e.child.call("load")));
  await (workloads[name].coldStartOf ? coldStart : steadyState)(name, entries, rounds, browser);
  await Promise.all(entries.map((e) => e.child.stop()));
  return entries.filter((e) => e.supported !== false);
}
