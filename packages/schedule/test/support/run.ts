// Runs a tensor graph on a device with no tensor library in between, so that tests can choose the loop transforms.
import { geometryOf, lower, valueOfSize } from "@weft/codegen/internal";
import { fromStorage, toStorage } from "@weft/dtype";
import { schedule } from "@weft/schedule";
import { verify } from "@weft/uop";

/** Compiles a graph once, and gives a function from bindings, as `evaluate` takes them, to its outputs' elements. */
export function compile(graph, { renderer, runtime }, planner?, plan = schedule(graph, renderer.target)) {
  const steps = plan.steps.map((step) => {
    verify(step.kernel.root);
    const lowered = lower(step.kernel, renderer.target, planner);
    return { ...step, lowered, handle: runtime.compile(renderer.render(lowered.program), lowered.program) };
  });

  return async (bindings) => {
    const upload = (dtype, values) => {
      if (values.length === 0) return undefined;
      const memory = runtime.alloc(dtype, values.length);
      runtime.write(memory, toStorage(dtype, values));
      return memory;
    };
    // Outputs start dirty, except on the reference device, which itself notices an element that was never written.
    const fresh = ({ dtype, length: size }) => {
      const length = valueOfSize(size, bindings);
      return renderer.name === "reference" && length > 0
        ? runtime.alloc(dtype, length)
        : upload(dtype, Array(length).fill(77));
    };
    const slots = [
      ...graph.inputs.map(({ dtype, arg }) => upload(dtype, bindings[arg.name])),
      ...plan.buffers.map(fresh),
    ];
    const offset = graph.inputs.length;
    const launch = ({ lowered, handle, buffers, variables }, known) => {
      const values = Object.fromEntries(Object.entries(variables).map(([own, name]) => [own, known[name] ?? name]));
      const geometry = geometryOf(lowered, values);
      const memory = lowered.program.buffers.map(({ name }) => slots[buffers[name]]);
      if (!geometry.grid.includes(0)) runtime.run([{ kernel: handle, buffers: memory, ...geometry }]);
    };
    const holds = async (condition) => condition === undefined || (await runtime.read(slots[offset + condition]))[0];
    async function runSteps({ first, end, loops }, known) {
      let next = first;
      for (const loop of loops) {
        for (const step of steps.slice(next, loop.first)) launch(step, known);
        for (let i = 0; i < valueOfSize(loop.count ?? Infinity, known) && (await holds(loop.condition)); i++) {
          await runSteps(loop, { ...known, [loop.iteration]: i });
          for (const [a, b] of loop.swaps)
            [slots[offset + a], slots[offset + b]] = [slots[offset + b], slots[offset + a]];
        }
        next = loop.end;
      }
      for (const step of steps.slice(next, end)) launch(step, known);
    }
    await runSteps({ first: 0, end: steps.length, loops: plan.loops }, bindings);
    const outputs = await Promise.all(
      graph.outputs.map(async ({ dtype }, i) => {
        const memory = slots[graph.inputs.length + i];
        return memory === undefined ? [] : [...fromStorage(dtype, await runtime.read(memory))];
      }),
    );
    for (const memory of slots) if (memory !== undefined) runtime.free(memory);
    return outputs;
  };
}
