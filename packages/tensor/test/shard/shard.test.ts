import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import {
  arange,
  customKernel,
  DeviceError,
  grad,
  IndexError,
  inspect,
  jit,
  manualSeed,
  noGrad,
  rand,
  shard,
  stats,
  tensor,
  zeros,
} from "@weft/tensor";
import { describe, expect, test, vi } from "vitest";

const pair = async () => [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
const devices = await pair();
const three = [...devices, await reference()];
const counting = (...shape) =>
  arange(shape.reduce((a, b) => a * b))
    .to("float32")
    .reshape(shape);
const bytesOn = (list) => list.map((device) => stats(device).liveBytes);

/** How many elements are read from the devices while `work` runs. */
async function traffic(list, work) {
  const spies = list.map(({ runtime }) => vi.spyOn(runtime, "read"));
  await work();
  const buffers = new Set(spies.flatMap((spy) => spy.mock.calls.map(([buffer]) => buffer)));
  for (const spy of spies) spy.mockRestore();
  return [...buffers].reduce((sum, { length }) => sum + length, 0);
}

describe("shard", () => {
  test.each([
    ["rows, unevenly", [5, 3], 0, [36, 24]],
    ["columns, counted from the end", [5, 3], -1, [40, 20]],
    ["one row, which leaves a device none", [1, 3], 0, [12, 0]],
    ["nothing, which copies", [5, 3], undefined, [60, 60]],
    ["an empty tensor", [0, 3], 1, [0, 0]],
  ])("splits %s, and reading gathers", async (_, shape, dim, bytes) => {
    const [own, x] = [await pair(), counting(...shape)];
    const sharded = await shard(x, own, { dim }).realize();
    expect(bytesOn(own)).toEqual(bytes);
    expect(sharded.shape).toEqual(shape);
    expect(await sharded.toArray()).toEqual(await x.toArray());
    sharded.dispose();
    await shard(zeros([0]), own).realize();
    expect(bytesOn(own)).toEqual([0, 0]);
  });

  test("says what is wrong with its arguments", () => {
    const x = counting(2, 2);
    expect(() => shard(x, [])).toThrow("shard: expected an array of at least one device");
    expect(() => shard(x, devices[0])).toThrow("shard: expected an array");
    expect(() => shard(x, [devices[0], undefined])).toThrow("shard: device 1 is undefined");
    expect(() => shard(x, [wasm()])).toThrow("await it first");
    expect(() => shard(x, [devices[0], devices[0]])).toThrow("devices 0 and 1 are the same wasm device");
    expect(() => shard(x, [shard(x, devices).device])).toThrow("device 0 is a mesh");
    expect(() => shard(x, devices, { dim: 2 })).toThrow(/^shard: dim 2/);
    expect(() => shard(x, devices, { axis: 0 })).toThrow(/^shard: .*axis/);
    expect(() => shard(tensor(1), devices, { dim: 0 })).toThrow("has no dim to split");
    expect(() => shard([1], devices)).toThrow("shard: expected a tensor");
    expect(() => shard(x, devices).add(x)).toThrow("add: the tensors are on mesh(wasm, wasm) and wasm");
  });

  test("a result can move to one of the devices while they are still working on it", async () => {
    const x = shard(counting(64, 64), devices, { dim: 0 });
    const moved = x.matmul(x).sum(0).to(devices[1]).add(1);
    const back = shard(moved, devices, { dim: 0 }).sub(1);
    const plain = counting(64, 64).to("float64");
    const wanted = await plain.matmul(plain).sum(0).data();
    for (const [i, value] of (await back.data()).entries()) expect(value / wanted[i]).toBeCloseTo(1, 5);
  });

  test("gradients flow back through it, twice over", async () => {
    const x = tensor([1, 2, 3], { requiresGrad: true });
    const [slope] = grad(shard(x, devices, { dim: 0 }).pow(3).sum(), x, { createGraph: true });
    slope.sum().backward();
    expect([await slope.toArray(), await x.grad.toArray()]).toEqual([
      [3, 12, 27],
      [6, 12, 18],
    ]);
  });

  test("works inside jit, and a jitted function takes any layout", async () => {
    const inside = jit((x) => shard(x, devices, { dim: 1 }).square().sum(1));
    for (const scale of [1, 2]) {
      expect(await inside(counting(2, 3).mul(scale)).toArray()).toEqual([5 * scale ** 2, 50 * scale ** 2]);
    }
    const rowSums = jit((x) => x.sum(1));
    const across = shard(counting(3, 2), devices, { dim: 1 }).reshape([2, 3]);
    await across.realize();
    for (const x of [across, ...[0, 1, undefined].map((dim) => shard(counting(2, 3), devices, { dim }))]) {
      expect(await rowSums(x).toArray()).toEqual([3, 12]);
    }
  });

  test("random numbers are those of one device, and each device makes only its own", async () => {
    const own = await pair();
    const { device } = shard(tensor(0), own);
    manualSeed(3);
    const sharded = await shard(rand([1000, 100], { device }), own, { dim: 0 }).data();
    manualSeed(3);
    expect(sharded).toEqual(await rand([1000, 100]).data());
    for (const each of own) expect(stats(each).peakBytes).toBeLessThan(201_000);
  });

  test("special values survive an all-reduce", async () => {
    const split = (data, options) => shard(tensor(data, options), three, { dim: 0 });
    expect(await split([1, 9, NaN, 9, NaN]).argmax().item()).toBe(2);
    expect(await split([1, 9, 3, 9, 9]).argmax().item()).toBe(1);
    expect(
      await split([
        [5, 5],
        [5, 0],
        [0, 5],
      ])
        .transpose(0, 1)
        .argmin()
        .item(),
    ).toBe(2);
    expect(await split([1, 2, NaN]).max().item()).toBeNaN();
    expect(await split([2048, 1, 1], { dtype: "float16" }).sum().item()).toBe(2050);
    expect(await split([60000, 60000, -60000, -60000], { dtype: "float16" }).sum().item()).toBe(0);
    const table = split([1, 2, -0, Infinity, NaN, 6]);
    expect(await table.indexSelect(0, tensor([2, 3, 4], { dtype: "int32", device: table.device })).toArray()).toEqual([
      -0,
      Infinity,
      NaN,
    ]);
  });

  test("an index out of range on one device rejects the read", async () => {
    const indices = shard(tensor([0, 1, 2, 9], { dtype: "int32" }), devices, { dim: 0 });
    const table = shard(counting(4, 2), devices);
    await expect(table.indexSelect(0, indices).data()).rejects.toThrow(IndexError);
    expect(await table.sum().item()).toBe(28);
  });

  test.each([false, true])("a scatter runs in the parts' own memory, with jit %s", async (isJitted) => {
    const own = await pair();
    const cache = await shard(zeros([1000, 100]), own, { dim: 0 }).realize();
    const earlier = isJitted ? undefined : cache.clone();
    const put = (at, row) => void cache.indexCopy_(0, at, row);
    const write = isJitted ? jit(put) : put;
    for (const at of [3, 700]) {
      write(tensor([at], { dtype: "int32", device: cache.device }), zeros([1, 100], { device: cache.device }).add(at));
      await cache.realize();
    }
    for (const device of own) expect(stats(device).peakBytes).toBeLessThan(210_000);
    expect(await cache.sum().item()).toBe(70_300);
    if (earlier) expect(await earlier.sum().item()).toBe(0);
  });

  test("a changing number or size compiles nothing more", async () => {
    const run = (n) =>
      shard(counting(2 * n, 3), devices, { dim: 0 })
        .mul(n)
        .sum()
        .item();
    for (const n of [2, 3, 5]) await run(n);
    const before = stats(devices[0]).kernelsCompiled;
    expect(await run(7)).toBe((7 * 41 * 42) / 2);
    expect(stats(devices[0]).kernelsCompiled).toBe(before);
  });

  test("a custom kernel sees whole tensors, and takes a changing number", async () => {
    const reversed = customKernel({
      name: "reversed",
      define(k, x, scale) {
        const [y, z] = [k.output(x.shape, "float32"), k.output(x.shape, "float32")];
        k.parallel(x.length, (i) => {
          y.store(i, x.load(i.neg().add(x.length - 1)).mul(scale));
          z.store(i, x.load(i));
        });
        return [y, z];
      },
    });
    const x = shard(counting(4), three, { dim: 0 });
    for (const scale of [2, 3, 4]) {
      const [y, z] = reversed(x, scale);
      expect(await y.mul(x).sum().add(z).toArray()).toEqual([0, 1, 2, 3].map((each) => each + 4 * scale));
    }
  });

  test("inspect shows the kernels as one device would have them", () => {
    expect(inspect(shard(counting(4), devices, { dim: 0 }).exp())[0].name).toMatch(/exp/);
  });
});

describe("what travels in a product of [64, 32] and [32, 8]", () => {
  test.each([
    ["rows: nothing", 0, undefined, 0],
    ["columns: nothing", undefined, 1, 0],
    ["the inner dim: each device's sums", 1, 0, 2 * 64 * 8],
    ["rows by columns: the smaller factor", 0, 1, 32 * 8],
  ])("split by %s", async (_, left, right, elements) => {
    const [a, b] = [counting(64, 32).remainder(5), counting(32, 8).remainder(3)];
    const [x, w] = [
      await shard(a, devices, { dim: left }).realize(),
      await shard(b, devices, { dim: right }).realize(),
    ];
    const product = x.matmul(w);
    expect(await traffic(devices, () => product.realize())).toBe(elements);
    expect(await product.data()).toEqual(await a.matmul(b).data());
  });

  test("a data-parallel step sends only the gradient and the loss", async () => {
    const x = await shard(counting(64, 32), devices, { dim: 0 }).realize();
    const w = shard(zeros([32, 8]), devices).requiresGrad_();
    x.matmul(w).tanh().mean().backward();
    noGrad(() => w.sub_(w.grad));
    expect(await traffic(devices, () => w.realize())).toBe(2 * (32 * 8 + 1));
  });
});

describe("when one device fails", () => {
  test.each(["alloc", "write", "compile", "run", "read"])("in %s, the read names it, and all go on", async (call) => {
    const [good, bad] = [await wasm({ threads: 1 }), { ...(await wasm({ threads: 1 })), name: "flaky" }];
    const kept = await shard(counting(6), [good, bad], { dim: 0 }).realize();
    const spy = vi.spyOn(bad.runtime, call).mockImplementation(() => {
      throw new Error("on fire");
    });
    const total = kept.square().sum();
    const error = await total.item().catch((caught) => caught);
    expect(error).toBeInstanceOf(DeviceError);
    expect(error.message).toBe("shard: device 1 (flaky) failed: on fire");
    expect(await tensor([1, 2], { device: good }).sum().item()).toBe(3);
    expect(await shard(counting(6), [good, devices[0]], { dim: 0 }).sum().item()).toBe(15);

    spy.mockRestore();
    // What is computed from the failed result fails, but not what merely runs along with it.
    const other = shard(counting(4), [good, bad], { dim: 0 }).mul_(2);
    await expect(total.add(1).item()).rejects.toThrow("flaky");
    expect([await other.sum().item(), await kept.sum().item()]).toEqual([12, 15]);
  });

  test("it is named even if the others have a copy", async () => {
    const [good, bad] = await pair();
    const x = await shard(counting(6), [good, bad]).realize();
    bad.runtime.finish = () => Promise.reject(new Error("lost"));
    await expect(x.data()).rejects.toThrow("shard: device 1 (wasm) failed: lost");
  });
});

test("two Wasm devices hold more than one can", async () => {
  const own = await pair();
  // Taken but never touched, so that the test needs no real memory.
  for (const { runtime } of own) for (let i = 0; i < 2; i++) runtime.alloc(tensor(0).dtype, 2 ** 29 - 2 ** 19);
  const large = () => zeros([1500, 1000], { device: shard(tensor(0), own).device }).add(1);
  await expect(shard(large(), own).realize()).rejects.toThrow(/device 0 \(wasm\) failed: wasm: out of memory/);
  const split = await shard(large(), own, { dim: 0 }).realize();
  expect(await split.sum().item()).toBe(1.5e6);
});
