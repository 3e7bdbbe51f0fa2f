// The plans that `jit` would make for a graph, if its inputs of a fixed size were weights that the function closes over.
import { packConstants } from "@weft/codegen/internal";
import { chooseLayouts, scheduleWith } from "@weft/schedule/internal";
import { elementsOf } from "@weft/uop/internal";

/** The length of the input in a slot, if it is a weight. */
function weightLength({ inputs }, slot) {
  const length = inputs[slot] && elementsOf(inputs[slot].shape);
  return typeof length === "number" ? length : undefined;
}

/** With each stored value's axes in the order that suits its kernels. */
export const planWithLayouts = (graph, target) =>
  scheduleWith(graph, target, (fusion, inputs) =>
    chooseLayouts(fusion, new Set(inputs.filter((_, slot) => weightLength(graph, slot) !== undefined))),
  );

/** The same, with steps that pack weights for the kernels that gain by it. */
export function planAsJit(graph, target) {
  const plan = planWithLayouts(graph, target);
  const buffers = [...plan.buffers];
  const runs = plan.steps.map((step) => {
    const lengths = Object.entries(step.buffers).map(([name, slot]) => [name, weightLength(graph, slot)]);
    const packed = packConstants(step.kernel, target, new Map(lengths.filter(([, length]) => length !== undefined)));
    if (!packed) return [step];
    const slots = { ...step.buffers };
    const packing = packed.packs.map(({ name, from, dtype, length, kernel }) => {
      slots[name] = graph.inputs.length + buffers.push({ dtype, length }) - 1;
      return { kernel, buffers: { in0: slots[from], out0: slots[name] }, variables: {} };
    });
    return [...packing, { ...step, kernel: packed.kernel, buffers: slots }];
  });
  const moved = (position) => runs.slice(0, position).flat().length;
  const movedLoop = (loop) => ({
    ...loop,
    first: moved(loop.first),
    end: moved(loop.end),
    loops: loop.loops.map(movedLoop),
  });
  return { ...plan, buffers, steps: runs.flat(), loops: plan.loops.map(movedLoop) };
}
