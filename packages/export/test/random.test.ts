import { fork } from "node:child_process";
import { once } from "node:events";
import { exportProgram } from "@weft/export";
import { wasm } from "@weft/runtime-wasm";
import { jit, manualSeed, setDefaultDevice, tensor } from "@weft/tensor";
import { afterAll, expect, test } from "vitest";
import { layerNames, randomProgram } from "./programs.js";

const FIRST_SEED = Number(process.env.WEFT_SEED ?? 1);
const RUNS = Number(process.env.WEFT_RUNS ?? (import.meta.env.MODE === "full" ? 400 : 20));

const child = fork(new URL("./replay.mjs", import.meta.url), { serialization: "advanced", execArgv: [] });
afterAll(() => child.kill());

const tensorOf = ({ data, shape }) => tensor(data).reshape(shape);
const resultOf = async (t) => ({ data: await t.data(), shape: t.shape, dtype: t.dtype.name });

async function outcomesUnderJit({ fn, calls, dynamic, state }) {
  const jitted = jit(fn, { dynamic });
  const outcomes = [];
  for (const inputs of calls) {
    const results = jitted(...inputs.map(tensorOf));
    // Every read settles before the state is read, so that a failure is reported to the results.
    const reads = await Promise.allSettled(results.map(resultOf));
    const failure = reads.find(({ status }) => status === "rejected");
    const kept = [];
    for (const [name, each] of Object.entries(state)) kept.push([name, await resultOf(each)]);
    outcomes.push({
      results: failure ? String(failure.reason) : reads.map(({ value }) => value),
      state: Object.fromEntries(kept),
    });
  }
  return outcomes;
}

const seeds = Array.from({ length: RUNS }, (_, i) => FIRST_SEED + i);

test("the usual seeds draw every layer", () => {
  const drawn = Array.from({ length: 20 }, (_, i) => randomProgram(i + 1).names).flat();
  expect(layerNames.filter((name) => !drawn.includes(name))).toEqual([]);
});

test.each(seeds)("program %i, loaded in another process, equals jit to the bit", async (seed) => {
  // A plan that a device has generalised from earlier programs may sum in another order.
  setDefaultDevice(await wasm({ threads: 1 }));
  const program = randomProgram(seed);
  const { fn, example, calls, dynamic, state, names } = program;
  manualSeed(seed);
  const bytes = await exportProgram(fn, example.map(tensorOf), { dynamic, state });
  child.send({ bytes, calls });
  const [[{ first, again }], expected] = await Promise.all([once(child, "message"), outcomesUnderJit(program)]);
  expect(first, names.join()).toEqual(expected);
  expect(again, names.join()).toEqual(expected);
});
