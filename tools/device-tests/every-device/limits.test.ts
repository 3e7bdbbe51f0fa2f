// Programs that meet a limit of some device, or a place where GPUs are known to go wrong.
import { wasm } from "@weft/runtime-wasm";
import { arange, DeviceError, full, IndexError, jit, setDefaultDevice, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile, firstDifference, pattern } from "../support/device.ts";

const device = await deviceForFile();
setDefaultDevice(device);

const near = (value) => expect.toSatisfy((got) => Math.abs(got - value) <= 2e-5 * Math.abs(value));

test("a sum of 40 distinct tensors", async () => {
  const terms = Array.from({ length: 40 }, (_, i) => tensor([i, 1, i * i]));
  expect(await terms.reduce((sum, term) => sum.add(term)).toArray()).toEqual([780, 40, 20540]);
});

test.each([1, 3])("70,000 batched matmuls of size %i", async (n) => {
  const shape = [70_000, n, n];
  const [a, b] = [pattern(70_000 * n * n), pattern(70_000 * n * n, 5)];
  const wanted = a.map((_, i) => {
    const [row, corner] = [i - (i % n), i - (i % (n * n))];
    return a.subarray(row, row + n).reduce((sum, x, k) => sum + x * b[corner + k * n + (i % n)], 0);
  });
  expect(firstDifference(await tensor(a, { shape }).matmul(tensor(b, { shape })).data(), wanted)).toBe(-1);
});

test("a tensor over 128 MiB is right, or is refused by a device that cannot hold it", async () => {
  const length = 2 ** 25 + 5;
  const compute = async () => arange(length).mul(3).data();
  if (device.runtime.maxBufferBytes < 4 * length) {
    await expect(compute()).rejects.toThrow(/exceeds .* limit of 128.0 MiB a buffer/);
    return;
  }
  const data = await compute();
  expect([data.length, data.findIndex((value, i) => value !== 3 * i)]).toEqual([length, -1]);
});

test("too large a tensor is refused, and the next op works", async () => {
  await expect(
    (async () =>
      arange(2 ** 30)
        .reshape([-1, 1])
        .add(arange(2 ** 10))
        .data())(),
  ).rejects.toThrow(DeviceError);
  expect(await tensor([1, 2]).sum().item()).toBe(3);
});

test("a tensor of three bytes", async () => {
  const bytes = tensor(Uint8Array.of(1, 100, 255));
  expect(await bytes.data()).toEqual(Uint8Array.of(1, 100, 255));
  expect(await bytes.add(bytes).data()).toEqual(Uint8Array.of(2, 200, 254));
  expect(await bytes.gt(50).toArray()).toEqual([false, true, true]);
});

test.each([3, 300])("-Infinity masks a softmax of %i, as data and as a constant", async (length) => {
  const hidden = Array.from({ length }, (_, i) => i > 1);
  const wanted = hidden.map((isHidden) => (isHidden ? 0 : near(0.5)));
  const given = tensor(hidden.map((isHidden) => (isHidden ? -Infinity : 1000)));
  expect(await given.softmax(0).toArray()).toEqual(wanted);
  expect(await full([length], -7).maskedFill(tensor(hidden), -Infinity).softmax(0).toArray()).toEqual(wanted);
});

test("infinities are identities", async () => {
  const lowest = tensor(new Float32Array(999).fill(-Infinity));
  expect([await lowest.max().item(), await lowest.argmax().item()]).toEqual([-Infinity, 0]);
  expect(await lowest.neg().min().item()).toBe(Infinity);
});

test("functions at their extremes", async () => {
  expect(await tensor([100, -100, 1e-8, 0.3]).tanh().toArray()).toEqual([1, -1, near(1e-8), near(Math.tanh(0.3))]);
  expect(await tensor([88.5, -Infinity, 0]).exp().toArray()).toEqual([near(Math.exp(88.5)), 0, near(1)]);
  expect(
    await tensor([1 + 2 ** -20, 0])
      .log()
      .toArray(),
  ).toEqual([near(Math.log1p(2 ** -20)), -Infinity]);
  expect(await tensor([-100, 100]).sigmoid().toArray()).toEqual([expect.closeTo(0, 30), near(1)]);
});

test.each([2, 67])("a.add_(a.transpose(0, 1)) of size %i", async (n) => {
  const data = pattern(n * n, 1);
  const a = tensor(data, { shape: [n, n] });
  a.add_(a.transpose(0, 1));
  const wanted = data.map((value, i) => value + data[(i % n) * n + Math.floor(i / n)]);
  expect(firstDifference(await a.data(), wanted)).toBe(-1);
});

test("an index out of range rejects as on Wasm", async () => {
  const errorOn = (device) => {
    const indices = tensor([1, 2], { dtype: "int32", device }).add(1);
    return tensor([10, 20, 30], { device })
      .gather(0, indices)
      .add(1)
      .data()
      .catch((error) => error);
  };
  const error = await errorOn(device);
  expect(error).toBeInstanceOf(IndexError);
  expect(error.message).toBe((await errorOn(await wasm({ threads: 1 }))).message);
});

test.each([
  [37, 101, 13],
  [64, 64, 64],
  [130, 36, 68],
  [1, 300, 129],
])("a matmul of %i by %i by %i, with an epilogue", async (m, k, n) => {
  const [a, b, bias] = [pattern(m * k), pattern(k * n, 9), pattern(n, 4)];
  const wanted = Float32Array.from({ length: m * n }, (_, i) => {
    const row = a.subarray(Math.floor(i / n) * k).subarray(0, k);
    return Math.max(
      0,
      row.reduce((sum, x, j) => sum + x * b[j * n + (i % n)], bias[i % n]),
    );
  });
  const product = tensor(a, { shape: [m, k] }).matmul(tensor(b, { shape: [k, n] }));
  expect(firstDifference(await product.add(tensor(bias)).relu().data(), wanted)).toBe(-1);
});

test("long reductions", async () => {
  const data = pattern(1_000_003).with(777_777, 9);
  const x = tensor(data);
  expect([await x.sum().item(), await x.argmax().item()]).toEqual([data.reduce((a, b) => a + b), 777_777]);
});

test("a changing size and scalar need no new kernels for long", async () => {
  const step = async (n) => {
    const data = pattern(3 * n);
    const sum = await tensor(data, { shape: [n, 3] })
      .add(n)
      .sum()
      .item();
    expect(sum).toBe(data.reduce((a, b) => a + b + n, 0));
  };
  for (let n = 20; n < 30; n++) await step(n);
  const before = stats().kernelsCompiled;
  for (let n = 30; n < 40; n++) await step(n);
  expect(stats().kernelsCompiled - before).toBeLessThan(5);
});

test("updates that nobody waits for keep their order", async () => {
  const total = tensor([0, 0]);
  const step = jit((x) => total.mul_(2).add_(x).sum());
  const sums = [1, 2, 3].map((x) => step(tensor([x, 0])).item());
  expect(await Promise.all(sums)).toEqual([1, 4, 11]);
});

test("tensors and gradients move between devices, and an op on two names both", async () => {
  const other = await wasm({ threads: 1 });
  const x = tensor([1, 2, 3], { device: other, requiresGrad: true });
  const y = x.mul(2).to(device).square().to(other).sum();
  y.backward();
  expect([await y.item(), await x.grad.toArray(), x.grad.device === other]).toEqual([56, [8, 16, 24], true]);
  expect(() => tensor([1]).add(x)).toThrow(
    new RegExp(`^add: .*${device.name === "wasm" ? "two wasm devices" : `${device.name}.*wasm`}`),
  );
});
