// A contraction's grid follows its work, so that one plan suits any number of threads.
import { wasm } from "@weft/runtime-wasm";
import { tensor } from "@weft/tensor";
import { expect, test } from "vitest";

function productOn(device, shapes, element) {
  const [a, b] = shapes.map((shape) => {
    const data = new Float32Array(shape.reduce((count, size) => count * size));
    return tensor(element ? data.map(element) : data, { shape, device });
  });
  return a.matmul(b);
}

// biome-ignore format: a table
test.each([
  ["a square", [[1000, 1000], [1000, 1000]]],
  ["a tall matrix", [[8192, 128], [128, 64]]],
  ["a wide matrix", [[128, 768], [768, 3072]]],
  ["a batch", [[12, 256, 64], [12, 64, 256]]],
])("the product of %s has a grid point for each of 64 threads", async (_, shapes) => {
  const device = await wasm({ threads: 1 });
  const points = [];
  device.runtime.run = (launches) => void points.push(...launches.map(({ grid }) => grid.reduce((a, b) => a * b, 1)));
  await productOn(device, shapes).realize();
  expect(points).toHaveLength(1);
  expect(points[0]).toBeGreaterThanOrEqual(64);
});

test("a product has the same bits on one thread as on three", async () => {
  const shapes = [
    [1100, 70],
    [70, 90],
  ];
  const on = async (threads) => productOn(await wasm({ threads }), shapes, (_, i) => Math.sin(i)).data();
  const [one, three] = [await on(1), await on(3)];
  expect(one.filter((value, i) => value !== three[i])).toHaveLength(0);
});
