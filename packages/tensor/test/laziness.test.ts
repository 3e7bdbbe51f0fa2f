import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { arange, DeviceError, IndexError, inspect, jit, noGrad, ones, stack, stats, tensor, zeros } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { effort } from "../../../tools/repo/src/effort.mjs";

const values = (t) => t.toArray();
const fresh = () => wasm({ threads: 1 });
const filled = (shape, device) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => (i % 5) - 2),
    { shape, device },
  );

describe("when work runs", () => {
  test("building and logging compute nothing, and a read gives the value as of its call", async () => {
    const device = await fresh();
    const x = tensor([1, 2], { device }).add(1);
    expect([String(x), stats(device).kernelsLaunched]).toEqual(["float32 tensor of shape [2]", 0]);
    const before = x.toArray();
    x.mul_(10);
    expect([await before, await values(x)]).toEqual([
      [2, 3],
      [20, 30],
    ]);
  });

  test("the loss is still the earlier one after an update, with no second forward pass", async () => {
    const device = await fresh();
    const w = tensor([1, 2], { device, requiresGrad: true });
    const loss = w.square().sum();
    loss.backward();
    noGrad(() => w.sub_(w.grad));
    expect(await values(w)).toEqual([-1, -2]);
    const { kernelsLaunched } = stats(device);
    expect([await loss.item(), await values(w.grad), stats(device).kernelsLaunched]).toEqual([
      5,
      [2, 4],
      kernelsLaunched,
    ]);
  });

  test("a value that is wanted a second time is kept, so a loop does not redo its past", async () => {
    const device = await fresh();
    const w = filled([8, 8], device);
    let state = filled([8, 8], device);
    const launches = [];
    for (let i = 0; i < 40; i++) {
      const before = stats(device).kernelsLaunched;
      state = state.matmul(w).tanh();
      await state.sum().item();
      launches.push(stats(device).kernelsLaunched - before);
    }
    expect(Math.max(...launches)).toBeLessThanOrEqual(3);
  });

  test("results that are kept and not read do not hold their batches for ever", async () => {
    const device = await fresh();
    const sums = [];
    for (let i = 0; i < 300; i++) {
      const batch = tensor(new Float32Array(2 ** 19).fill(i), { device });
      sums.push(batch.sum());
      batch.dispose();
      if (i % 10 === 0) await sums[i].item();
    }
    expect(stats(device).peakBytes).toBeLessThan(400 * 2 ** 20);
    expect(await sums[7].item()).toBe(7 * 2 ** 19);
  });

  test.each([
    ["predictions", (logits) => logits.argmax(1)],
    ["logits", (logits) => logits],
    ["views of them", (logits) => logits.detach().slice(0)],
  ])("nor do %s, when only the loss is read", async (_, keep) => {
    const device = await fresh();
    const [weight, kept] = [ones([2 ** 14, 2], { device }), []];
    const data = new Float32Array(2 ** 19).fill(1);
    for (let i = 0; i < 400; i++) {
      const logits = tensor(data, { shape: [32, 2 ** 14], device }).matmul(weight);
      kept.push(keep(logits));
      await logits.mean().item();
    }
    expect(stats(device).peakBytes).toBeLessThan(400 * 2 ** 20);
    expect(await values(kept[7])).toEqual(await values(keep(ones([32, 2]).mul(2 ** 14))));
  });

  test("an update through a view of itself reads the earlier values", async () => {
    const a = tensor([
      [1, 2],
      [3, 4],
    ]);
    expect(await values(a.add_(a.transpose(0, 1)))).toEqual([
      [2, 5],
      [5, 8],
    ]);
  });

  test("dispose frees at once, but not what other tensors still need", async () => {
    const device = await fresh();
    const x = await filled([256], device).realize();
    const y = x.add(2);
    x.dispose();
    expect(stats(device).liveBytes).toBe(1024);
    expect((await y.data())[4]).toBe(4);
    y.dispose();
    expect(stats(device).liveBytes).toBe(0);
  });

  test("a result too large for the device is refused before any work, and the next succeeds", async () => {
    const device = await fresh();
    const huge = ones([1], { device })
      .expand([2 ** 20, 2 ** 20])
      .add(1);
    await expect(huge.data()).rejects.toThrow(DeviceError);
    expect(stats(device)).toMatchObject({ kernelsCompiled: 0, liveBytes: 0 });
    huge.mul_(2);
    expect(await tensor([1], { device }).add(1).item()).toBe(2);
  });

  test("indices past 2^31 are right", async () => {
    const column = arange(50000).reshape([50000, 1]).expand([50000, 50000]);
    expect(await values(column.reshape([2.5e9]).narrow(0, 2.5e9 - 50001, 2))).toEqual([49998, 49999]);
  });
});

describe("large graphs", () => {
  const chain = (x, length) => Array.from({ length }).reduce((sofar) => sofar.add(1), x);
  const diamond = (x) => Array.from({ length: 60 }).reduce((sofar) => sofar.add(sofar).mul(0.5), x);

  test.each([
    ["without jit", (fn) => fn],
    ["with jit", jit],
  ])(
    "a chain of 100,000 ops runs %s, on few kernels",
    async (_, wrap) => {
      const device = await fresh();
      expect(await values(wrap(chain)(tensor([0, 1], { device }), 100_000))).toEqual([100_000, 100_001]);
      expect(stats(device).kernelsCompiled).toBeLessThan(10);
    },
    120_000,
  );

  test("so does its gradient", async () => {
    const x = tensor([1], { requiresGrad: true });
    Array.from({ length: effort(5000, 20_000) })
      .reduce((sofar, _, i) => sofar.mul(i % 2 ? 0.5 : 2).relu(), x)
      .sum()
      .backward();
    expect(await x.grad.item()).toBe(1);
  }, 120_000);

  test("a diamond 60 deep runs, forward and back, and through views", async () => {
    const x = tensor([3], { requiresGrad: true });
    const y = diamond(x);
    y.sum().backward();
    expect([await y.item(), await x.grad.item()]).toEqual([3, 1]);
    const mirrored = Array.from({ length: 60 }).reduce((sofar) => sofar.add(sofar.flip([0])).mul(0.5), tensor([1, 3]));
    expect(await values(mirrored)).toEqual([2, 2]);
  });
});

describe("fusion", () => {
  const names = (t) => inspect(t).map(({ name }) => name);

  test("a matmul with bias and relu is one kernel", () => {
    expect(
      names(
        filled([128, 784])
          .matmul(filled([784, 512]))
          .add(filled([512]))
          .relu(),
      ),
    ).toEqual(["matmul_bias_relu_128x512"]);
  });

  test.each([
    [[7], 0],
    [[2048, 1000], 1],
    [[37, 101], 0],
    [[3, 5, 13], 1],
    [[1, 50257], 1],
  ])("softmax and logSoftmax of %j along %i are one kernel each", (shape, dim) => {
    expect([names(filled(shape).softmax(dim)).length, names(filled(shape).logSoftmax(dim)).length]).toEqual([1, 1]);
  });

  test("a matmul that is used twice is not computed twice", () => {
    const product = filled([32, 32]).matmul(filled([32, 32]));
    expect(
      names(product.softmax(1).add(product.transpose(0, 1))).filter((name) => name.includes("matmul")),
    ).toHaveLength(1);
  });

  test("many parts of a stack share a kernel", async () => {
    const device = await fresh();
    const rows = Array.from({ length: 64 }, (_, i) => [i, -i - 1, 7]);
    expect(await values(stack(rows.map((row) => tensor(row, { device }))))).toEqual(rows);
    expect(stats(device).kernelsCompiled).toBe(1);
  });

  test("inspect plans for the renderer that it is given", () => {
    const { renderer } = reference({ target: { maxBuffers: 4 } });
    const sum = Array.from({ length: 7 }, () => filled([4])).reduce((a, b) => a.add(b));
    expect([inspect(sum).length, inspect(sum, { renderer }).length]).toEqual([1, 3]);
  });

  test("20 million ones sum to 20 million, along either axis", async () => {
    const data = tensor(new Float32Array(2e7).fill(1));
    expect(await data.sum().item()).toBe(2e7);
    const tenths = await data.mul(0.1).reshape([2e5, 100]).sum(0).data();
    expect(Math.abs(tenths[99] / 2e4 - 1)).toBeLessThan(1e-5);
  });
});

describe("an index out of range", () => {
  const pick = (source, index) => source.gather(0, index);
  const bad = () => tensor([0, 3], { dtype: "int32" });

  test("rejects whatever was computed from it, and nothing else", async () => {
    const w = tensor([10, 20, 30]);
    const [picked, other] = [pick(w, bad()), w.add(1)];
    await expect(picked.add(1).data()).rejects.toThrow(IndexError);
    await expect(picked.data()).rejects.toThrow(/gather/);
    expect(await values(other)).toEqual([11, 21, 31]);
    expect(await values(picked.copy_(zeros([2])))).toEqual([0, 0]);
  });

  test("raises no unhandled rejection if nobody awaits it", async () => {
    pick(tensor([1, 2]), bad()).realize();
    await new Promise((resolve) => setTimeout(resolve, 5));
    expect(await tensor([1]).item()).toBe(1);
  });
});

describe("between devices", () => {
  test("tensors and gradients move, and later work waits for them", async () => {
    const [here, there] = [await fresh(), reference()];
    const x = tensor([1, 2], { device: here, requiresGrad: true });
    const y = x.mul(3).to(there).square();
    y.sum().to(here).backward();
    const reads = [values(y), values(x.grad), values(tensor([5], { device: there }).add(1))];
    expect([y.device, x.grad.device, ...(await Promise.all(reads))]).toEqual([there, here, [9, 36], [18, 36], [6]]);
  });

  test("a device and a dtype can be given together", async () => {
    const device = reference();
    const moved = tensor([1.5]).to(device, "int32");
    expect([moved.device, moved.dtype.name, await moved.item()]).toEqual([device, "int32", 1]);
  });

  test("an op on two devices names both", async () => {
    expect(() => tensor([1]).add(tensor([1], { device: reference() }))).toThrow(/add: .*wasm and reference/);
  });

  test("a failed check moves along", async () => {
    const picked = tensor([1]).gather(0, tensor([4], { dtype: "int32" }));
    await expect(picked.to(reference()).add(1).data()).rejects.toThrow(IndexError);
  });
});
