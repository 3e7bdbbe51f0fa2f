// What a jitted function's plans get beyond the others: they will run many times, so layouts and packing pay.
import { chooseLayouts, scheduleWith } from "@weft/schedule/internal";
import type { Strategy } from "../lazy/routine.js";
import { packedExecutable } from "./packing.js";

/** The way to plan a jitted recipe, of which the inputs at the given positions seldom change. */
export const jitStrategy = (unchanging: readonly number[]): Strategy => ({
  key: `jit ${unchanging}`,
  build(device, graph) {
    const { target } = device.renderer;
    // A GPU's threads want neighbouring elements, and not the order of one thread's loops.
    const isProcessor = target.vectors && !target.workgroups && target.writes === "anywhere";
    const constants = isProcessor ? unchanging : [];
    const plan = scheduleWith(graph, target, (fusion, inputs) =>
      isProcessor ? chooseLayouts(fusion, new Set(constants.map((input) => inputs[input]))) : fusion,
    );
    return packedExecutable(device, graph, plan, constants);
  },
});
