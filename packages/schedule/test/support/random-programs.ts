// The conformance kit's random programs and loop transforms, drawn through fast-check for a test's own properties.
import { reference } from "@weft/codegen";
import fc from "fast-check";
import { choicesFor } from "../../../conformance/dist/random/choices.js";
import { randomGraph } from "../../../conformance/dist/random/graph.js";
import { randomPlanner as plannerOf } from "../../../conformance/dist/random/planner.js";
import { graphOf } from "./graph.ts";

/** A source of choices. */
export const chooser = fc.noShrink(fc.noBias(fc.nat())).map((stream) => choicesFor(0, stream));

/** The graph of some computations that differ only in their data and sizes, and the bindings for each of those runs. */
export const programOf = (computations) => ({
  graph: graphOf(...computations[0].outputs),
  runs: computations.map(({ inputs, variables }) => ({ ...inputs, ...variables })),
});

/** A graph of fixed sizes and data for it, whose results must equal the oracle's exactly. */
export function randomProgram(choices, target = reference().renderer.target) {
  const { graph, runs } = programOf(randomGraph(choices, target));
  return { graph, bindings: runs[0] };
}

/** A planner that applies random transforms, and counts them by kind in `applied`. */
export const randomPlanner = (choices, applied) => (root, target) => {
  const transforms = plannerOf(choices)(root, target);
  for (const transform of transforms) {
    const kind = [transform.kind, transform.tail ?? transform.to ?? []].flat().join(" ");
    applied[kind] = (applied[kind] ?? 0) + 1;
  }
  return transforms;
};
