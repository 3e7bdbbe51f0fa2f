import { printProgram, reference } from "@weft/codegen";
import { customKernel, inspectPlan, randn, stats, tensor, zeros } from "@weft/tensor";
import { expect, test } from "vitest";

/** Runs a plan on the reference device, which must be what it was planned for. */
async function run(plan, { renderer, runtime }, inputs) {
  const memory = plan.buffers.map(({ dtype, length }) => runtime.alloc(dtype, length));
  for (const [i, slot] of plan.inputs.entries()) runtime.write(memory[slot], inputs[i]);
  for (const { kernel, buffers, ...sizes } of plan.launches) {
    const compiled = runtime.compile(renderer.render(kernel), kernel);
    runtime.run([{ kernel: compiled, buffers: buffers.map((slot) => memory[slot]), ...sizes }]);
  }
  return Promise.all(plan.outputs.map(async (slot) => [...(await runtime.read(memory[slot]))]));
}

test("a plan takes the listed inputs in order, computed or not, and then the rest of its data", async () => {
  const device = reference();
  const [x, unused, w] = [randn([2, 2], { device }), zeros([3], { device }), tensor([1, 10], { device })];
  const plan = inspectPlan([x.matmul(w), x.sum()], { inputs: [unused, x] });
  expect(stats(device).kernelsLaunched).toBe(0);
  expect(plan.tensors.map(({ shape }) => shape)).toEqual([[3], [2, 2], [2]]);
  const inputs = [new Float32Array(3), Float32Array.of(1, 2, 3, 4), await plan.tensors[2].data()];
  expect(await run(plan, device, inputs)).toEqual([[21, 43], [10]]);
});

test("an index that weft cannot vouch for adds an output, and a fill is marked", async () => {
  const device = reference();
  const index = tensor([0], { dtype: "int32", device }).add(1);
  const plan = inspectPlan(zeros([2], { device }).scatterAdd(0, index, tensor([5], { device })), { inputs: [index] });
  expect(plan.checks).toEqual([expect.stringContaining("scatterAdd")]);
  expect(plan.launches.flatMap(({ fills }) => fills ?? [])).toEqual([0]);
  expect(await run(plan, device, [Int32Array.of(1), Float32Array.of(7)])).toEqual([[0, 7], [0]]);
  expect(await run(plan, device, [Int32Array.of(2), Float32Array.of(7)])).toEqual([[0, 0], [1]]);
});

test("launches of one kernel share a program", () => {
  const [x, w] = [randn([8, 8]), randn([8, 8])];
  const { launches } = inspectPlan(x.matmul(w).matmul(w).matmul(w).matmul(w), { inputs: [x, w] });
  const programs = launches.map(({ kernel }) => kernel);
  expect(programs).toHaveLength(4);
  expect(new Set(programs).size).toBe(new Set(programs.map(printProgram)).size);
  expect(new Set(programs).size).toBeLessThan(4);
});

test("a custom kernel's launch asks for its own clusters", () => {
  const op = customKernel({
    define(k, cluster) {
      const out = k.output([4], "int32");
      k.grid([4], { cluster });
      out.store(k.workgroup, k.workgroup);
      return out;
    },
  });
  const { launches } = inspectPlan([op(2), op(4), op(undefined)]);
  expect(new Set(launches.map(({ kernel }) => kernel.cluster))).toEqual(new Set([2, 4, undefined]));
  expect(() => op(9)).toThrow("a cluster has from 1 to 8 workgroups, not 9");
});

test("wrong arguments are named", () => {
  const x = tensor([1]);
  expect(() => inspectPlan([])).toThrow("inspectPlan: expected at least one tensor");
  expect(() => inspectPlan(x, { inputs: [3] })).toThrow("inspectPlan: expected a tensor, but got 3");
  expect(() => inspectPlan(x, { inputs: [x, x] })).toThrow("listed twice");
  expect(() => inspectPlan(x, { renderer: reference })).toThrow("inspectPlan: expected a renderer");
});
