// Compares random programs on a device with the oracle.
import { evaluate, print, verify } from "@weft/uop";
import fc from "fast-check";
import { expect } from "vitest";
import { chooser, randomProgram } from "./random-programs.ts";
import { compile } from "./run.ts";

// Sums of nothing but -0 may come out with either sign.
const unsigned = (values) => [values].flat().map((value) => (value === 0 ? 0 : value));

/** `plannerFor` gives each program's planner, or undefined for the usual one. */
export async function checkRandomPrograms(device, plannerFor, { seed, numRuns }) {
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

function rethrow({ failed, errorInstance, numRuns: run, seed }) {
  if (failed) throw new Error(`program ${run} of seed ${seed} failed`, { cause: errorInstance });
}
