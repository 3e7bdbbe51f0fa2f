// A step that fails changes nothing, and is reported once. The tests of @weft/nn have whole training loops.
import { wasm } from "@weft/runtime-wasm";
import { DeviceError, IndexError, jit, noGrad, ones, stats, tensor, zeros } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { failing } from "./support/failing.ts";

async function setUp() {
  const { device, state } = failing(await wasm({ threads: 1 }));
  state.mostElements = 2 ** 16;
  const of = (values, options) => tensor(values, { device, ...options });
  const at = (...positions) => of(positions, { dtype: "int32" });
  const causes = {
    // Each is two ones if `n` is small.
    "a bad index": (n) => ones([3], { device }).gather(0, n.reshape([1]).expand([2])),
    "no memory": (n) => n.cumsum(0).slice([0, 1]).mul(0).add(1).expand([2]),
  };
  return { device, state, of, at, causes };
}

const CAUSES = [
  ["a bad index", IndexError, ({ at }) => [at(1), at(7)]],
  ["no memory", DeviceError, ({ device }) => [ones([4], { device }), ones([1], { device }).expand([2 ** 20])]],
];

describe.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("%s", (_, wrap) => {
  describe.each(CAUSES)("after %s", (cause, type, inputsOf) => {
    async function begin() {
      const kit = await setUp();
      const [good, bad] = inputsOf(kit);
      return { ...kit, good, bad, amount: kit.causes[cause], x: kit.of([10, 20]) };
    }

    test("the tensor is as it was, and its next read rejects, once", async () => {
      const { x, amount, good, bad } = await begin();
      const step = wrap((n) => void x.add_(amount(n)));
      for (const n of [good, bad, good]) step(n);
      await expect(x.data()).rejects.toThrow(type);
      expect(await x.toArray()).toEqual([12, 22]);
    });

    test("if a result of the step is read, that rejects instead, each time", async () => {
      const { x, amount, bad } = await begin();
      const total = wrap((n) => x.add_(amount(n)).sum())(bad);
      const reads = [total.item(), x.toArray()];
      await expect(reads[0]).rejects.toThrow(type);
      expect(await reads[1]).toEqual([10, 20]);
      await expect(total.item()).rejects.toThrow(type);
    });

    test("a copy of the tensor reports it too, but what is computed from it later does not", async () => {
      const { x, of, amount, bad } = await begin();
      wrap((n) => void x.copy_(amount(n)))(bad);
      await of([0]).add(1).data();
      expect(await x.add(1).toArray()).toEqual([11, 21]);
      await expect(x.clone().to("float64").data()).rejects.toThrow(type);
      expect(await x.toArray()).toEqual([10, 20]);
    });

    test("gradients go on from what they were", async () => {
      const { of, amount, good, bad } = await begin();
      const w = of([1, 2], { requiresGrad: true });
      const pass = wrap((n) => {
        const loss = w.mul(amount(n)).sum();
        loss.backward();
        return loss;
      });
      for (const n of [bad, good, bad, good]) {
        const read = pass(n).item();
        await (n === bad ? expect(read).rejects.toThrow(type) : read);
      }
      expect(await w.grad.toArray()).toEqual([2, 2]);
    });

    test("a loop that awaits nothing loses only that step", async () => {
      const { of, amount, good, bad } = await begin();
      const w = of([10, 20], { requiresGrad: true });
      const step = wrap((n) => {
        w.grad = null;
        w.mul(amount(n)).sum().backward();
        noGrad(() => w.sub_(w.grad));
      });
      for (const n of [good, bad, good, bad, bad, good]) step(n);
      await expect(w.data()).rejects.toThrow(type);
      expect(await w.toArray()).toEqual([7, 17]);
    });

    test("and so does one that zeroes its gradient in place", async () => {
      const { of, amount, good, bad } = await begin();
      const w = of([10, 20], { requiresGrad: true });
      const step = wrap((n) => {
        w.mul(amount(n)).sum().backward();
        noGrad(() => w.sub_(w.grad));
        w.grad.zero_();
      });
      for (const n of [good, good, bad, good, good]) step(n);
      await expect(w.data()).rejects.toThrow(type);
      expect(await w.toArray()).toEqual([6, 16]);
    });

    test("nothing is left behind", async () => {
      const { device, x, amount, good, bad } = await begin();
      const step = wrap((n) => void x.add_(amount(n)));
      for (const n of [good, bad]) step(n);
      await expect(x.data()).rejects.toThrow(type);
      const { liveBytes } = stats(device);
      x.dispose();
      expect(stats(device).liveBytes).toBe(liveBytes - 8);
    });
  });

  test("an update that does not depend on a bad index takes effect", async () => {
    const { of, at } = await setUp();
    const [x, count] = [of([1, 2]), of(0)];
    wrap((index) => {
      x.scatter_(0, index, 9);
      count.add_(1);
    })(at(0, 5));
    expect(await count.item()).toBe(1);
    await expect(x.data()).rejects.toThrow(IndexError);
    expect(await x.toArray()).toEqual([1, 2]);
  });

  test("a good loss can be read though the gradient that it adds to has failed", async () => {
    const { of, at } = await setUp();
    const w = of([1, 2], { requiresGrad: true });
    const pass = wrap((index) => {
      const loss = w.gather(0, index).sum();
      loss.backward();
      return loss;
    });
    pass(at(5));
    expect(await pass(at(1)).item()).toBe(2);
  });

  test("a temporary whose update fails spoils what is computed from it", async () => {
    const { device, at } = await setUp();
    const oneHot = wrap((index) => zeros([3], { device }).scatter_(0, index, 1).mul_(2).sum());
    await expect(oneHot(at(3)).item()).rejects.toThrow(IndexError);
    expect(await oneHot(at(2)).item()).toBe(2);
  });

  test("an index that was checked in an earlier run still guards a scatter, which stays in place", async () => {
    const { device, of, at } = await setUp();
    const [cache, table] = [of(new Float32Array(2 ** 14)), at(3, 4)];
    const write = wrap((position) => void cache.indexCopy_(0, position, of([1])));
    for (const i of [0, 9, 1]) {
      const position = table.gather(0, at(i).add(0));
      position.realize();
      write(position);
    }
    await expect(cache.data()).rejects.toThrow(/gather/);
    expect([...(await cache.data()).slice(0, 6)]).toEqual([0, 0, 0, 1, 1, 0]);
    expect(stats(device).peakBytes).toBeLessThan(1.1 * 2 ** 16);
  });

  test("a launch that fails behind a transfer spoils only its own step", async () => {
    const { device, state, of } = await setUp();
    const x = of([1, 2]);
    const step = wrap((amount) => x.add_(amount).sum());
    state.runs = false;
    await expect(step(tensor([1, 1]).to(device)).item()).rejects.toThrow("no launch");
    state.runs = true;
    expect(await step(tensor([1, 1]).to(device)).item()).toBe(5);
    expect(await x.toArray()).toEqual([2, 3]);
  });
});

test("updates that have nothing to do with each other are each reported", async () => {
  const { device, of, causes } = await setUp();
  const huge = () => causes["no memory"](ones([1], { device }).expand([2 ** 20]));
  const [a, b, amount] = [of([1, 2]), of([3, 4]), huge()];
  a.add_(amount);
  b.add_(huge());
  await expect(amount.data()).rejects.toThrow(DeviceError);
  expect(await a.toArray()).toEqual([1, 2]);
  await expect(b.data()).rejects.toThrow(DeviceError);
  expect(await b.toArray()).toEqual([3, 4]);
});

test("what is computed from a parameter does not fail with its update, even if it is disposed by then", async () => {
  const { device, of, causes } = await setUp();
  const w = of([1, 4], { requiresGrad: true });
  noGrad(() => w.add_(causes["no memory"](ones([1], { device }).expand([2 ** 20]))));
  const doubled = w.mul(2);
  w.dispose();
  expect(await doubled.toArray()).toEqual([2, 8]);
});

test("a copy that cannot fail lets go of the earlier value at once", async () => {
  const { device, of } = await setUp();
  const x = of([0, 0]);
  for (let i = 0; i < 10; i++) {
    const next = of([i, i]);
    x.copy_(next);
    next.dispose();
  }
  expect([stats(device).peakBytes, await x.toArray()]).toEqual([16, [9, 9]]);
});

test("a crash in the compiler is not kept for later, as a refusal is", async () => {
  const inner = await wasm({ threads: 1 });
  let isBroken = true;
  const render = (program) => (isBroken ? null.crash : inner.renderer.render(program));
  const device = { ...inner, renderer: { ...inner.renderer, render } };
  const [x, y] = [tensor([1], { device }), tensor([2], { device })];
  x.add_(1);
  await expect(y.data()).rejects.toThrow(TypeError);
  isBroken = false;
  expect([await x.item(), await y.item()]).toEqual([1, 2]);
});

test("a tensor that found no room on a device can come back", async () => {
  const { device } = await setUp();
  const x = ones([2 ** 17]).add(1);
  const moved = x.to(device);
  await expect(moved.data()).rejects.toThrow("no room");
  expect(await moved.to(x.device).sum().item()).toBe(2 ** 18);
});

describe("an update from a gradient, for which there is no memory", () => {
  async function begin() {
    const { device, of, causes } = await setUp();
    const [w, other] = [of([10, 20], { requiresGrad: true }), of([1, 2])];
    const loss = w.mul(3).sum();
    loss.backward();
    const update = () => {
      noGrad(() => w.sub_(w.grad));
      other.add_(w.grad.mul(causes["no memory"](ones([1], { device }).expand([2 ** 20]))));
    };
    return { w, other, loss, update };
  }

  test("fails the backward pass that was to run with it, and the other updates from that", async () => {
    const { w, other, loss, update } = await begin();
    update();
    await expect(loss.item()).rejects.toThrow(DeviceError);
    expect([await w.toArray(), await other.toArray()]).toEqual([
      [10, 20],
      [1, 2],
    ]);
  });

  test("fails alone once the pass has run", async () => {
    const { w, other, loss, update } = await begin();
    expect(await loss.item()).toBe(90);
    update();
    await expect(other.data()).rejects.toThrow(DeviceError);
    expect([await w.toArray(), await other.toArray(), await loss.item()]).toEqual([[7, 17], [1, 2], 90]);
  });
});

test("a result of two refused updates reports one, and their tensor the other", async () => {
  const { device, of, causes } = await setUp();
  const [x, amount] = [of([10, 20]), causes["no memory"](ones([1], { device }).expand([2 ** 20]))];
  const total = x.add_(amount).add_(amount).sum();
  await expect(total.item()).rejects.toThrow(DeviceError);
  await expect(x.data()).rejects.toThrow(DeviceError);
  expect(await x.toArray()).toEqual([10, 20]);
});

test("a gradient that passes through a failed value rejects, though that was overwritten and the loss is good", async () => {
  const { of, at } = await setUp();
  const w = of([1, 2], { requiresGrad: true });
  const y = w.mul(of([3, 4]).gather(0, at(2).add(0)));
  const loss = y.copy_(5).sum();
  loss.backward();
  expect(await loss.item()).toBe(10);
  await expect(w.grad.data()).rejects.toThrow(IndexError);
});

test("a copy of a tensor whose update failed leaves the report to that tensor", async () => {
  const [x, copy] = [tensor([1, 2]), tensor([0, 0])];
  x.scatter_(0, tensor([2], { dtype: "int32" }), 6);
  await tensor([1]).add(1).data();
  copy.copy_(x);
  expect(await copy.toArray()).toEqual([1, 2]);
  await expect(x.data()).rejects.toThrow(/an index is outside/);
  expect(await x.toArray()).toEqual([1, 2]);
});
