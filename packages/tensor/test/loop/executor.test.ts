// The executor on random graphs with loops, against the oracle. The reference runtime notices memory that is read
// before it is written, or after it is freed.
import { reference } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { fromStorage, toStorage } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { expect, test } from "vitest";
import { effort } from "../../../../tools/repo/src/effort.mjs";
import { checkRuns, forEachProgram } from "../../../schedule/test/support/check.ts";
import { randomLoops } from "../../../schedule/test/support/random-loops.ts";
import { programOf } from "../../../schedule/test/support/random-programs.ts";
import { countersOf } from "../../dist/device/devices.js";
import { Executable } from "../../dist/device/executable.js";
import { askInOrder, later } from "../../dist/device/queue.js";
import { download, free, Storage } from "../../dist/device/storage.js";
import { compile } from "../../dist/plan/compile.js";
import { KernelCache } from "../../dist/plan/kernels.js";

const numRuns = Number(process.env.WEFT_RUNS ?? effort(6, 300));
const seed = Number(process.env.WEFT_SEED ?? 2);

function check(device, isClonable) {
  const kernels = new KernelCache(device.renderer);
  return forEachProgram(
    (choices) => {
      const program = programOf(randomLoops(choices, choices.pick([1, 2])).computations);
      const { inputs } = program.graph;
      const constants = [...inputs.keys()].filter(() => choices.below(2));
      const spare = inputs.filter((_, i) => !constants.includes(i));
      const plan = compile({ ...program.graph, spare }, kernels, { constants, mostPackedBytes: 2 ** 30 });
      const executable = new Executable(device, isClonable ? structuredClone(plan) : plan);
      return checkRuns(program, async (bindings) => {
        const given = inputs.map(({ dtype, arg }) =>
          Storage.upload(device, dtype, toStorage(dtype, bindings[arg.name]), "test"),
        );
        // Half the runs find the device waiting.
        if (choices.below(2)) later(device, () => {});
        const allocations = given.map(({ allocation }) => allocation);
        const outputs = executable.run(allocations, bindings);
        const results = outputs.map(async (output) => [...fromStorage(output.dtype, await download(output))]);
        for (const output of outputs) if (!allocations.includes(output)) free(output);
        for (const storage of given) storage.release();
        await askInOrder(device, () => expect(countersOf(device).liveBytes).toBe(0));
        return Promise.all(results);
      });
    },
    { seed, numRuns },
  );
}

test(
  "random loops equal the oracle, and leave no memory behind",
  () => check(reference({ renderer: wasmRenderer() }), false),
  numRuns * 3000,
);

test("so do copies of their plans, on Wasm", async () => check(await wasm({ threads: 1 }), true), numRuns * 3000);
