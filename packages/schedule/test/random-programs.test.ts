import { reference } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wasm } from "@weft/runtime-wasm";
import { evaluate, print, verify } from "@weft/uop";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { words } from "../../codegen/test/decompose/targets.ts";
import { chooser, randomPlanner, randomProgram } from "./support/random-programs.ts";
import { compile } from "./support/run.ts";

const numRuns = Number(process.env.WEFT_RUNS ?? 250);
const seed = Number(process.env.WEFT_SEED ?? 1);

const everyTransform = [
  "split mask",
  "split peel",
  "reorder",
  "split-reduction",
  "bind unrolled",
  "bind lane",
  "bind grid",
];
const devices = [
  ["Wasm", await wasm({ threads: 2 }), [...everyTransform, "split shift", "stage"]],
  // The interpreter checks every access, which Wasm does not.
  ["the reference device with Wasm's target", reference({ renderer: wasmRenderer() }), [...everyTransform, "stage"]],
  [
    "a target with four buffers, no lanes, and writes only to its own element",
    reference({ target: { maxBuffers: 4, maxLocalBytes: 0, writes: "own-element" } }),
    everyTransform,
  ],
  ["a target that stores only 32-bit words, as WebGPU does", reference({ target: words }), everyTransform],
];

// Sums of nothing but -0 may come out with either sign.
const unsigned = (values) => [values].flat().map((value) => (value === 0 ? 0 : value));

async function check(device, plannerFor) {
  const agrees = fc.asyncProperty(chooser, async (choices) => {
    const { graph, bindings } = randomProgram(choices, device.renderer.target);
    for (const output of graph.outputs) verify(output);
    const results = await compile(graph, device, plannerFor(choices))(bindings);
    graph.outputs.forEach((output, i) => {
      expect(unsigned(results[i]), print(output)).toEqual(unsigned(evaluate(output, bindings)));
    });
  });
  await fc.assert(agrees, { seed, numRuns, reporter: rethrow });
}

function rethrow({ failed, errorInstance, numRuns: run }) {
  if (failed) throw new Error(`program ${run} of seed ${seed} failed`, { cause: errorInstance });
}

describe.each(devices)("random programs equal the oracle on %s", (_, device, transforms) => {
  test("with the planners' transforms", () => check(device, () => undefined), numRuns * 400);

  test(
    "with random transforms",
    async () => {
      const applied = {};
      await check(device, (choices) => randomPlanner(choices, applied));
      expect(Object.keys(applied)).toEqual(expect.arrayContaining(transforms));
    },
    numRuns * 400,
  );
});
