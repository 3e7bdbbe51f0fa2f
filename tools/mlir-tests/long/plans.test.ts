// Whole plans, through the host function, against the reference device.
import { reference } from "@weft/codegen";
import { mlirRenderer } from "@weft/codegen/mlir";
import { fromStorage, toStorage } from "@weft/dtype";
import { F } from "@weft/nn";
import { customKernel, full, inspectPlan, tensor, zeros } from "@weft/tensor";
import { expect, test } from "vitest";
import { pattern, workloadsOn } from "../support/programs.ts";
import { simulate } from "../support/simulator.ts";

const device = reference();
const data = (shape, options = {}) => tensor(pattern(shape.reduce((a, b) => a * b)), { shape, device, ...options });

async function outputsOf(results, { inputs = [], renderer = mlirRenderer() } = {}) {
  const plan = inspectPlan(results, { renderer, inputs });
  const given = await Promise.all(plan.tensors.map(async (each) => toStorage(each.dtype, await each.data())));
  const { outputs } = simulate(renderer.renderPlan(plan).source, plan, given);
  return outputs.map((array, i) => [...fromStorage(plan.buffers[plan.outputs[i]].dtype, array)]);
}

async function expectAgreement(results, options?) {
  const outputs = await outputsOf(results, options);
  for (const [i, result] of results.entries()) {
    const wanted = [...(await result.data())];
    // Sums may be regrouped, and a 16-bit result may then round the other way.
    const tolerance = result.dtype.kind !== "float" ? 0 : result.dtype.bits === 16 ? 2 ** -10 : 1e-5;
    const isNear = (value, j) =>
      Math.abs(Number(value - wanted[j])) <= tolerance * (0.01 + Math.abs(Number(wanted[j])));
    expect(outputs[i].map((value, j) => (isNear(value, j) ? wanted[j] : value))).toEqual(wanted);
  }
}

test.each(Object.entries(workloadsOn(device)))("%s", async (_, compute) => {
  await expectAgreement([compute()]);
  await expectAgreement([compute()], { renderer: mlirRenderer({ cluster: 4 }) });
});

test("a network's loss and gradients", async () => {
  const [w1, w2] = [data([20, 16], { requiresGrad: true }), data([16, 5], { requiresGrad: true })];
  const labels = tensor(Int32Array.of(0, 4, 2, 1, 3, 3), { device });
  const loss = F.crossEntropy(F.layerNorm(F.gelu(data([6, 20]).matmul(w1)), [16]).matmul(w2), labels);
  loss.backward();
  await expectAgreement([loss, w1.grad, w2.grad]);
});

test.each(["bool", "int8", "int16", "int64", "float16", "bfloat16", "float32", "float64"])(
  "a constant of %s",
  (dtype) => expectAgreement([full([3, 5], 1, { dtype, device })]),
);

test("outputs that are inputs, repeated or empty", () => {
  const x = data([4]);
  const doubled = x.mul(2);
  return expectAgreement([
    x,
    doubled,
    doubled,
    doubled.reshape([2, 2]),
    zeros([0, 3], { device }),
    x.narrow(0, 0, 0).sum(),
  ]);
});

test("a custom kernel from another device, with its fill, its clusters and its printing", async () => {
  const histogram = customKernel({
    define(k, x, count) {
      const out = k.output([count], "int32", { atomic: true, fill: 100 });
      const own = k.shared(k.parameter(count, "int32"), "int32", { atomic: true });
      k.grid([x.length / 32], { threads: 32, cluster: 2 });
      k.if(k.thread.lt(count), () => own.store(k.thread, 0));
      k.barrier();
      own.atomic("add", x.load(k.global), 1);
      k.barrier();
      k.if(k.thread.lt(count), () => out.atomic("add", k.thread, own.load(k.thread)));
      k.if(k.global.eq(0), () => k.printf("%d workgroups", k.workgroups));
      return out;
    },
  });
  const values = Int32Array.from({ length: 96 }, (_, i) => i % 5);
  const renderer = mlirRenderer();
  const plan = inspectPlan(histogram(tensor(values), 5), { renderer });
  const { source } = renderer.renderPlan(plan);
  expect(source).toMatch(/gpu.memset.*\n(.*\n)*.* clusters in \(%c2, .* blocks in \(%c4, .*dynamic_shared_memory_size/);
  const outputs = [Int32Array.of(120, 119, 119, 119, 119)];
  expect(simulate(source, plan, [values])).toEqual({ outputs, printed: "3 workgroups\n" });
});

test("an index out of range sets its check", async () => {
  for (const [index, isWrong] of [
    [3, 0],
    [4, 1],
  ]) {
    const indices = tensor(Int32Array.of(index), { device }).add(0);
    const [, flag] = await outputsOf([data([4]).gather(0, indices)], { inputs: [indices] });
    expect(flag).toEqual([isWrong]);
  }
});
