// A scatter onto a tensor's own value updates its memory in place.
import { wasm } from "@weft/runtime-wasm";
import { jit, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const LENGTH = 2 ** 14;
const BYTES = 4 * LENGTH;

async function setUp() {
  const device = await wasm({ threads: 1 });
  const cache = tensor(new Float32Array(LENGTH), { device });
  const write = (position, value) => cache.copy_(cache.scatter(0, position, value));
  const at = (...positions) => tensor(positions, { dtype: "int32", device });
  return { device, cache, write, at, of: (...values) => tensor(values, { device }) };
}

test.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("writes %s never hold a second copy", async (_, wrap) => {
  const { device, cache, write, at, of } = await setUp();
  const step = wrap((first, second, value) => {
    write(first, value);
    const between = cache.sum();
    write(second, value);
    return between.add(cache.sum());
  });
  for (let i = 0; i < 20; i++) expect(await step(at(i), at(100 + i), of(1)).item()).toBe(4 * i + 3);
  expect(stats(device).peakBytes).toBeLessThan(1.1 * BYTES);
});

test.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("earlier readers %s keep their values", async (_, wrap) => {
  const { cache, write, at, of } = await setUp();
  const step = wrap((position, value) => void write(position, value));
  const readers = [];
  for (let i = 1; i <= 5; i++) {
    readers.push([cache.clone(), cache.narrow(0, 0, 2).mul(2)]);
    step(at(0, 1, 1), of(i, -1, 10 * i));
    await cache.realize();
  }
  for (const i of [2, 0, 4, 1, 3]) {
    const [copy, doubled] = readers[i];
    expect([(await copy.data()).slice(0, 2), await doubled.toArray()]).toEqual([
      Float32Array.of(i, 10 * i),
      [2 * i, 20 * i],
    ]);
  }
  expect((await cache.data()).slice(0, 3)).toEqual(Float32Array.of(5, 50, 0));
});

test("a bad index leaves the tensor as it was, and its earlier value too", async () => {
  const { cache, write, at, of } = await setUp();
  const earlier = cache.clone();
  write(at(0, LENGTH), of(1, 1));
  await expect(cache.data()).rejects.toThrow(/scatter/);
  expect([await earlier.sum().item(), await cache.sum().item()]).toEqual([0, 0]);
});

test("a write to a constant that a jitted function returned leaves its later results alone", async () => {
  const { device, at, of } = await setUp();
  const fresh = jit(() => tensor([1, 2, 3, 4], { device }));
  for (let i = 0; i < 3; i++) {
    const result = fresh();
    result.indexCopy_(0, at(i), of(0));
    expect(await result.toArray()).toEqual([1, 2, 3, 4].with(i, 0));
  }
});
