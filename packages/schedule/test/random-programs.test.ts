import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { describe, expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";
import { words } from "../../codegen/test/decompose/targets.ts";
import { checkRandomPrograms } from "./support/check.ts";
import { planAsJit } from "./support/jit-plan.ts";
import { randomPlanner } from "./support/random-programs.ts";

const numRuns = Number(process.env.WEFT_RUNS ?? effort(80, 500));
const seed = Number(process.env.WEFT_SEED ?? 1);

const everyTransform = [
  "split mask",
  "split peel",
  "split trim",
  "reorder",
  "split-reduction",
  "bind unrolled",
  "bind lane",
  "bind grid",
];
const devices = [
  // The interpreter checks every access. tools/device-tests runs the same programs on Wasm itself, and on WebGPU.
  [
    "the reference device with Wasm's target",
    reference({ renderer: wasmRenderer() }),
    [...everyTransform, "split shift", "split shift-or-peel", "stage"],
  ],
  [
    "a target with four buffers, no lanes, and writes only to its own element",
    reference({ target: { maxBuffers: 4, maxLocalBytes: 0, writes: "own-element" } }),
    everyTransform,
  ],
  ["a target with texels, as WebGL2 is", reference({ renderer: glslRenderer({ maxBuffers: 6 }) }), everyTransform],
  [
    "a target that stores only 32-bit words, as WebGPU does",
    reference({ target: { ...words, maxLocalBytes: 2 ** 20 } }),
    everyTransform,
  ],
];

const check = (device, plannerFor) => checkRandomPrograms(device, plannerFor, { seed, numRuns });

describe.each(devices)("random programs equal the oracle on %s", (_, device, transforms) => {
  test("with the planners' transforms", () => check(device, () => undefined), numRuns * 1500);

  test(
    "with random transforms",
    async () => {
      const applied = {};
      await check(device, (choices) => randomPlanner(choices, applied));
      expect(Object.keys(applied)).toEqual(expect.arrayContaining(transforms));
    },
    numRuns * 1500,
  );
});

test(
  "random programs equal the oracle with the layouts and the packing of jit",
  () => checkRandomPrograms(devices[0][1], () => undefined, { seed, numRuns, planFor: planAsJit }),
  numRuns * 1500,
);
