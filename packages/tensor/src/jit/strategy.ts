// What a jitted function's plans get beyond the others: they will run many times, so layouts and packing pay.
import type { Target } from "@weft/codegen";
import { chooseLayouts, scheduleWith } from "@weft/schedule/internal";
import type { Strategy } from "../lazy/routine.js";
import { packedExecutable } from "./packing.js";

// A GPU's threads want neighbouring elements, and not the order of one thread's loops.
const isProcessor = ({ vectors, workgroups, writes }: Target): boolean | undefined =>
  vectors && !workgroups && writes === "anywhere";

/** The way to plan a jitted recipe, of which the inputs at the given positions seldom change. */
export const jitStrategy = (unchanging: readonly number[]): Strategy => ({
  key: `jit ${unchanging}`,
  schedule: (graph, target) =>
    scheduleWith(graph, target, (fusion, inputs) =>
      isProcessor(target) ? chooseLayouts(fusion, new Set(unchanging.map((input) => inputs[input]))) : fusion,
    ),
  build: (device, plan, graph) =>
    packedExecutable(device, graph, plan, isProcessor(device.renderer.target) ? unchanging : []),
});
