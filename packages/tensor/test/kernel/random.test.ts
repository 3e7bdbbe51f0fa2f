// `tools/device-tests` runs these on the other devices.
import { reference } from "@weft/codegen";
import { describe } from "vitest";
import { randomKernelCases } from "./random-cases.js";

const { WEFT_SEED = 1, WEFT_RUNS = 25 } = process.env;

describe.each([
  ["Wasm", undefined],
  ["the reference device", reference()],
  [
    "a GPU with neither while nor atomic floats",
    reference({ target: { whileLoops: false, workgroups: { maxThreads: 4 } } }),
  ],
])("on %s", (_, device) => randomKernelCases(device, { seed: Number(WEFT_SEED), runs: Number(WEFT_RUNS) }));
