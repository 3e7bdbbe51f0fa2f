import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { customKernel, jit, profile, shard, stats, tensor } from "@weft/tensor";
import { afterEach, expect, test, vi } from "vitest";
import { filled, wrapped } from "./tuning/devices.js";

const device = await wasm({ threads: 1 });
afterEach(() => vi.restoreAllMocks());

async function only(work) {
  const { kernels } = await profile(work);
  expect(kernels).toHaveLength(1);
  return kernels[0];
}

test("a matmul has its operations, its bytes and its op, and its result is computed", async () => {
  const [a, b] = [filled(device, [5, 7]), filled(device, [7, 9])];
  const { result, kernels, wallMs } = await profile(() => a.matmul(b));
  const expected = { ops: ["matmul"], launches: 1, clock: "call", flops: 2 * 5 * 7 * 9, bytes: 4 * (35 + 63 + 45) };
  expect(kernels).toMatchObject([{ name: "matmul_5x9", ...expected }]);
  expect(kernels[0].device).toBe(device);
  expect(kernels[0].gflopsPerSecond).toBeCloseTo(630 / kernels[0].ms / 1e6);
  expect(kernels[0].ms).toBeLessThanOrEqual(wallMs);
  const before = stats(device).kernelsLaunched;
  await result.data();
  expect(stats(device).kernelsLaunched).toBe(before);
});

test("only floats count as operations, and only the elements that are touched as bytes", async () => {
  const [table, ints] = [filled(device, [1000, 8]), await filled(device, [64]).to("int32").realize()];
  expect(await only(() => ints.add(1))).toMatchObject({ flops: 0, bytes: 2 * 4 * 64 });
  expect(await only(() => table.narrow(0, 10, 2).exp())).toMatchObject({ flops: 16, bytes: 2 * 4 * 16, ops: ["exp"] });
  const rows = tensor([3, 999], { dtype: "int32", device });
  expect(await only(() => table.indexSelect(0, rows))).toMatchObject({ flops: 0, bytes: 4 * (2 + 16 + 16) });
});

test("sizes that have become variables count at their values", async () => {
  for (const rows of [3, 6, 11]) {
    const [a, b] = [filled(device, [rows, 13]), filled(device, [13, 4])];
    expect((await only(() => a.matmul(b))).flops).toBe(2 * rows * 13 * 4);
  }
});

test("a function that was traced earlier is profiled with its packed weights, across awaits", async () => {
  const [x, w] = [filled(device, [9, 37]), filled(device, [37, 45])];
  const layer = jit((input) => input.matmul(w).tanh());
  const want = await layer(x).data();
  const { result, kernels } = await profile(async () => {
    await layer(x).data();
    return layer(x).data();
  });
  expect(result).toEqual(want);
  expect(kernels).toMatchObject([{ ops: ["matmul", "tanh"], launches: 2, flops: 2 * 9 * 45 * (2 * 37 + 1) }]);
});

test("a kernel does not take the op of the tensors that it reads", async () => {
  const x = filled(device, [16, 16]);
  const { kernels } = await profile(() => x.matmul(x).tanh().matmul(x));
  expect(kernels.map(({ ops }) => String(ops)).sort()).toEqual(["matmul", "matmul,tanh"]);
});

test("an update that is left pending runs", async () => {
  const x = filled(device, [8]);
  const { kernels } = await profile(async () => {
    await x.neg().data();
    x.mul_(3);
  });
  expect(kernels.flatMap(({ ops }) => ops).sort()).toEqual(["mul_", "neg"]);
});

test("a custom kernel's operations are counted from its statements", async () => {
  const cube = customKernel({
    name: "cube",
    define(k, x) {
      const y = k.output(x.shape, "float32");
      const [i] = k.grid([x.length], { threads: 1 });
      const value = x.load(i);
      y.store(i, value.mul(value).mul(value));
      return y;
    },
  });
  const x = filled(device, [50]);
  expect(await only(() => cube(x))).toMatchObject({ name: "cube", ops: ["cube"], flops: 100, bytes: 400 });
});

test("a runtime that works after its calls is waited for, and the table says so", async () => {
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  let queued = 0;
  const slow = wrapped(reference(), (inner) => ({
    run(launches) {
      queued += launches.length;
      inner.run(launches);
    },
    async finish() {
      [now, queued] = [now + 3 * queued, 0];
    },
  }));
  const x = filled(slow, [4, 4]);
  const report = await profile(() => x.matmul(x).matmul(x).toArray());
  expect(report.kernels.map(({ ms, clock }) => `${ms} ${clock}`)).toEqual(["3 wait", "3 wait"]);
  expect(report.table()).toContain("reference has no timestamps");
  const y = filled(device, [4, 4]);
  expect(report.result).toEqual(await y.matmul(y).matmul(y).toArray());
});

test("a runtime's own times go into the table and the trace", async () => {
  const timed = wrapped(device, (inner) => ({
    async time(launches) {
      inner.run(launches);
      return launches.map(() => 0.002);
    },
  }));
  const x = filled(timed, [10, 10]);
  const report = await profile(() => x.matmul(x).matmul(x));
  expect(report.table().split("\n").slice(0, 2)).toEqual([
    "kernel        device  launches     ms  share  GFLOP/s  GB/s  ops",
    "matmul_10x10  wasm           1  0.002    50%     1.00  0.40  matmul",
  ]);
  const { traceEvents } = JSON.parse(report.trace());
  const [first, second] = traceEvents.filter(({ name }) => name === "matmul_10x10");
  expect(first).toMatchObject({ ph: "X", dur: 2, args: { flops: 2000, ops: "matmul", clock: "runtime" } });
  expect(second.ts).toBeGreaterThanOrEqual(first.ts + first.dur - 0.002);
  expect(traceEvents).toContainEqual(expect.objectContaining({ ph: "M", tid: first.tid, args: { name: "wasm" } }));
});

test("a mesh shows each of its devices", async () => {
  const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
  const x = shard(filled(devices[0], [8, 4]), devices, { dim: 0 });
  await x.realize();
  const report = await profile(() => x.exp());
  expect(report.kernels.map(({ device: own, flops }) => [devices.indexOf(own), flops]).sort()).toEqual([
    [0, 16],
    [1, 16],
  ]);
  expect(report.table()).toMatch(/wasm 1/);
});

test("mistakes are refused, and leave no profile running", async () => {
  await expect(profile(1)).rejects.toThrow("profile: expected a function");
  await expect(profile(() => profile(() => 1))).rejects.toThrow("a call of profile is still running");
  await expect(profile(() => Promise.reject(new Error("mine")))).rejects.toThrow("mine");
  expect((await profile(() => 1)).table()).toContain("No kernel ran");
});
