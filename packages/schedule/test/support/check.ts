// Compares random programs on a device with the oracle.
import { schedule } from "@weft/schedule";
import { evaluate, print, verify } from "@weft/uop";
import fc from "fast-check";
import { expect } from "vitest";
import { randomGraph } from "../../../conformance/dist/random/graph.js";
import { chooser, programOf } from "./random-programs.ts";
import { compile } from "./run.ts";

// Sums of nothing but -0 may come out with either sign.
const unsigned = (values) => [values].flat().map((value) => (value === 0 ? 0 : value));

/** Checks that one compiled plan of a graph gives what the oracle does, with each set of bindings. */
export async function checkRuns({ graph, runs }, run) {
  for (const output of graph.outputs) verify(output);
  for (const bindings of runs) {
    const results = await run(bindings);
    graph.outputs.forEach((output, i) => {
      const [actual, expected] = [unsigned(results[i]), unsigned(evaluate(output, bindings))];
      // Quicker than `toEqual`, for a large tensor.
      if (actual.length === expected.length && actual.every((value, at) => Object.is(value, expected[at]))) return;
      const variables = Object.entries(bindings).filter(([, value]) => typeof value === "number");
      expect(actual, `${print(output)}\n${variables.map((entry) => entry.join(" = ")).join(", ")}`).toEqual(expected);
    });
  }
}

/** Calls `check` with a source of choices for each of so many programs. */
export const forEachProgram = (check, { seed, numRuns }) =>
  fc.assert(fc.asyncProperty(chooser, check), { seed, numRuns, reporter: rethrow });

/**
 * `plannerFor` gives each program's planner, or undefined for the usual one, and `planFor` takes the place of `schedule`.
 * Half the programs have variable sizes, and their one plan runs at three sets of them.
 */
export function checkRandomPrograms(device, plannerFor, { planFor = schedule, ...options }) {
  const { target } = device.renderer;
  return forEachProgram((choices) => {
    const program = programOf(randomGraph(choices, target, choices.pick([1, 3])));
    return checkRuns(program, compile(program.graph, device, plannerFor(choices), planFor(program.graph, target)));
  }, options);
}

function rethrow({ failed, errorInstance, numRuns: run, seed }) {
  if (failed) throw new Error(`program ${run} of seed ${seed} failed`, { cause: errorInstance });
}
