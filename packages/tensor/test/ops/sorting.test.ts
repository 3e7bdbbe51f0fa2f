import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { jit, stats, tensor } from "@weft/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";

const rank = (value) => (Number.isNaN(value) ? 1e10 : Math.max(Math.min(value, 1e9), -1e9));
const orderOf = (data, sign) => [...data.keys()].sort((a, b) => sign * (rank(data[a]) - rank(data[b])));

test.each([
  ["Wasm", await wasm({ threads: 1 })],
  ["a target that writes only its own element", reference({ target: { maxBuffers: 4, writes: "own-element" } })],
])(
  "sort and topk are stable, with NaN greatest, on %s",
  async (_, device) => {
    const element = fc.constantFrom(NaN, Infinity, -Infinity, 0, -0, 1, 2, 3, -1);
    const line = fc.array(element, { minLength: 1, maxLength: 40, size: "max" });
    const agrees = fc.asyncProperty(line, fc.boolean(), fc.nat(), async (data, descending, n) => {
      const [x, k] = [tensor(data, { device }), n % (data.length + 1)];
      const order = orderOf(data, descending ? -1 : 1);
      expect(await x.argsort({ descending }).toArray()).toEqual(order);
      const { values, indices } = x.topk(k, { largest: descending });
      expect(await indices.toArray()).toEqual(order.slice(0, k));
      expect(await values.toArray()).toEqual(order.slice(0, k).map((i) => data[i]));
    });
    await fc.assert(agrees, { seed: 1, numRuns: 10 });
  },
  60_000,
);

test.each(["bool", "uint8", "int64", "float16"])("%s sorts, under jit too", async (dtype) => {
  const ranking = jit((x) => x.sort(0).indices);
  expect(await ranking(tensor([1, 0, 1, 0], { dtype })).toArray()).toEqual([1, 3, 0, 2]);
  expect(await ranking(tensor([0, 1, 1, 0], { dtype })).toArray()).toEqual([0, 3, 1, 2]);
});

test("all the steps of a sort share a few kernels", async () => {
  const device = await wasm({ threads: 1 });
  const data = Float32Array.from({ length: 5000 }, (_, i) => Math.sin(i * i));
  expect(await tensor(data, { device }).sort().values.data()).toEqual(data.toSorted());
  expect(stats(device).kernelsCompiled).toBeLessThan(8);
});

test.each([1, 2, 3, 5, 6, 7, 8])(
  "the first %i of long lines come from one fold, stably and with NaN greatest",
  async (k) => {
    const device = await wasm({ threads: 1 });
    const element = fc.oneof(fc.constantFrom(NaN, Infinity, -Infinity, 0, -0), fc.integer({ min: -20, max: 20 }));
    const lines = fc.sample(fc.array(element, { minLength: 43, maxLength: 43 }), { seed: k, numRuns: 30 });
    const largest = k % 3 !== 0;
    const expected = lines.map((line) => orderOf(line, largest ? -1 : 1).slice(0, k));
    const along = tensor(lines, { device }).topk(k, { largest });
    expect(await along.indices.toArray()).toEqual(expected);
    expect(stats(device).kernelsLaunched).toBe(1);
    expect(await along.values.toArray()).toEqual(expected.map((order, row) => order.map((i) => lines[row][i])));
  },
);

test.each([
  ["int32", [-(2 ** 31), 2 ** 31 - 1]],
  ["uint8", [0, 255]],
  ["bool", [0, 1]],
  ["float16", [-Infinity, NaN]],
])("topk of %s keeps the type's extremes apart from no element", async (dtype, [low, high]) => {
  const x = tensor(
    [low, low, high, ...Array(9).fill(low)].map((value) => [value, high]),
    { dtype },
  );
  expect(await x.topk(2, { dim: 0 }).indices.toArray()).toEqual([
    [2, 0],
    [0, 1],
  ]);
  expect(await x.topk(2, { dim: 0, largest: false }).indices.toArray()).toEqual([
    [0, 0],
    [1, 1],
  ]);
});
