import { wasm } from "@weft/runtime-wasm";
import { GradientError, grad, jit, ones, stats, TraceError, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

const leaf = (data) => tensor(data, { requiresGrad: true });
const values = (tensors) => Promise.all(tensors.map((each) => each?.toArray() ?? null));
const cube = (x) => x.square().mul(x);

/** The first three derivatives of `y`. */
function derivatives(y, x) {
  const [first] = grad(y, x, { createGraph: true });
  const [second] = grad(first, x, { createGraph: true });
  return [first, second, ...grad(second, x)];
}

test("grad takes several outputs and inputs, leaves or not, and writes no grad", async () => {
  const [x, w] = [leaf([1, 2]), leaf(3)];
  const hidden = x.mul(w);
  const outputs = [hidden.square().sum(), hidden];
  const found = grad(outputs, [x, hidden, w, x], { gradOutputs: [null, tensor([1, -1])] });
  expect(await values(found)).toEqual([[21, 33], [7, 11], 29, [21, 33]]);
  expect([x.grad, w.grad, found[0].requiresGrad]).toEqual([null, null, false]);
});

test("it frees only the part of the graph that it went through", async () => {
  const x = leaf(3);
  const hidden = x.square();
  const y = hidden.square();
  expect(await values(grad(y, hidden))).toEqual([18]);
  expect(() => grad(y, hidden)).toThrow(/^grad: .*retainGraph/);
  hidden.backward();
  expect(await x.grad.item()).toBe(6);
});

test("an unused input throws, or gives null or zeros", async () => {
  const [x, unused] = [leaf(1), leaf([1, 2])];
  expect(() => grad(x.mul(2), [x, unused])).toThrow(/input 1.*allowUnused/);
  expect(await values(grad(x.mul(2), [x, unused], { allowUnused: true }))).toEqual([2, null]);
  expect(await values(grad(x.mul(2), unused, { materializeGrads: true }))).toEqual([[0, 0]]);
});

test("bad arguments are refused", () => {
  const x = leaf([1, 2]);
  expect(() => grad(x.sum(), tensor(1))).toThrow(GradientError);
  expect(() => grad(x.mul(2), x)).toThrow(/^grad: .*needs a gradient/);
  expect(() => grad(x.mul(2), x, { gradOutputs: [x, x] })).toThrow(/1 outputs, but 2 gradOutputs/);
  expect(() => grad(x.sum(), [])).toThrow(TypeError);
  expect(() => x.sum().backward({ create_graph: true })).toThrow(/unknown option/);
});

describe("gradients of gradients", () => {
  // biome-ignore format: a case a line
  test.each([
    ["plainly", (x) => derivatives(cube(x), x)],
    ["through a jitted call", (x) => derivatives(jit(cube)(x), x)],
    ["through one that closes over the tensor", (x) => derivatives(jit(() => cube(x))().mul(1), x)],
    ["inside jit", jit((x) => derivatives(cube(x), x))],
  ])("%s", async (_, find) => {
    for (const x of [2, 5]) expect(await values(find(leaf(x)))).toEqual([3 * x * x, 6 * x, 6]);
  });

  test("flow through the gradient that reaches a jitted call", async () => {
    const x = leaf(2);
    expect(await values(derivatives(jit(cube)(x).square(), x))).toEqual([192, 480, 960]);
  });

  test.each([
    ["without jit", (fn) => fn],
    ["with jit", jit],
  ])("backward with createGraph, %s, leaves a grad that can be differentiated", async (_, wrap) => {
    const x = leaf(2);
    wrap(() => {
      for (let i = 0; i < 2; i++) cube(x).backward({ createGraph: true });
    })();
    expect(await values([x.grad, ...grad(x.grad, x)])).toEqual([24, 24]);
  });

  test("flow through the gradient of the output", async () => {
    const [x, v] = [leaf([1, 2]), leaf([0, 0])];
    const [product] = grad(x.square(), x, { gradOutputs: v, createGraph: true });
    expect(await values(grad(product.sum(), v))).toEqual([[2, 4]]);
  });

  test("of a product with a zero", async () => {
    const x = leaf([2, 0, 3]);
    const [first] = grad(x.prod(), x, { createGraph: true });
    expect(await values(grad(first.sum(), x))).toEqual([[3, 5, 2]]);
  });
});

test("inside jit, grad refuses a path that leaves the trace", () => {
  const w = leaf(2);
  expect(() => jit((hidden) => grad(hidden.mul(w), w))(w.square())).toThrow(TraceError);
});

test("a backward pass holds no memory once its gradients are computed", async () => {
  const device = await wasm({ threads: 1 });
  const w = await ones([4096], { device, requiresGrad: true }).realize();
  const before = stats(device).liveBytes;
  for (let i = 0; i < 10; i++) {
    const hidden = await w.tanh().realize();
    const loss = hidden.sum();
    loss.backward();
    await loss.item();
    for (const each of [hidden, loss, w.grad]) each.dispose();
    w.grad = null;
  }
  expect(stats(device).liveBytes - before).toBeLessThan(4096);
});
