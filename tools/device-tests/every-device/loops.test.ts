import { arange, grad, IndexError, jit, scan, tensor, where, whileLoop } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile } from "../support/device.ts";

const device = await deviceForFile();
const on = (data, options) => tensor(data, { device, ...options });

test("a scan gives its carries, its rows and their gradients", async () => {
  const w = on([2, -1], { requiresGrad: true });
  const xs = on([
    [1, 2],
    [3, 4],
    [5, 6],
  ]).requiresGrad_();
  const [last, before] = scan((h, x) => [h.mul(w).add(x), h], on([0, 1]), xs);
  const [ofW, ofXs] = grad(last.sum(), [w, xs]);
  expect(await Promise.all([last, before, ofW, ofXs].map((x) => x.toArray()))).toEqual([
    [15, 3],
    [
      [0, 1],
      [1, 1],
      [5, 3],
    ],
    [7, 3],
    [
      [4, 1],
      [2, -1],
      [1, 1],
    ],
  ]);
});

test("a scan may take more launches than one batch holds", async () => {
  const [sum] = scan((total, x) => [total.add(x), null], on(0, { dtype: "int32" }), arange(1101, { device }));
  expect(await sum.item()).toBe(605_550);
});

test("a whileLoop runs inside jit, and the work after it waits", async () => {
  const collatz = jit((start) => {
    const next = ({ n, steps }) => ({
      n: where(n.remainder(2).eq(0), n.floorDivide(2), n.mul(3).add(1)),
      steps: steps.add(1),
    });
    return whileLoop(({ n }) => n.ne(1), next, { n: start, steps: start.mul(0) }).steps.mul(10);
  });
  const results = [6, 1, 7].map((start) => collatz(on(start, { dtype: "int32" })));
  expect(await Promise.all(results.map((steps) => steps.add(1).item()))).toEqual([81, 1, 161]);
});

test("a bad index ends a whileLoop, and fails its result", async () => {
  const successors = on([1, 2, 7], { dtype: "int32" });
  const follow = (at) => successors.indexSelect(0, at);
  const end = whileLoop((at) => at.ne(5), follow, on([0], { dtype: "int32" }));
  await expect(end.item()).rejects.toThrow(IndexError);
  expect(await successors.sum().item()).toBe(10);
});
