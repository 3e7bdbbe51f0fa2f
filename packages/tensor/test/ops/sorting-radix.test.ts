// Long lines on a processor, against a stable sort of plain arrays.
import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { dim, jit, stats, tensor, zeros } from "@weft/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";

const device = await wasm({ threads: 2 });

const isNotANumber = (value) => Number.isNaN(value);
const compare = (a, b) => isNotANumber(a) - isNotANumber(b) || (a < b ? -1 : Number(a > b));
const orderOf = (line, descending) =>
  [...line.keys()].sort((a, b) => (descending ? compare(line[b], line[a]) : compare(line[a], line[b])));

const floats = (any) => fc.oneof(any, fc.constantFrom(NaN, Infinity, -Infinity, 0, -0, 1));
const integers = (min, max) => fc.oneof(fc.bigInt({ min, max }), fc.constantFrom(min, max, 0n, 1n));
const elements = {
  bool: fc.boolean(),
  int8: integers(-128n, 127n),
  uint16: integers(0n, 65_535n),
  int32: integers(-(2n ** 31n), 2n ** 31n - 1n),
  uint32: integers(0n, 2n ** 32n - 1n),
  int64: integers(-(2n ** 63n), 2n ** 63n - 1n),
  uint64: integers(0n, 2n ** 64n - 1n),
  float16: floats(fc.float({ min: -8, max: 8 })),
  bfloat16: floats(fc.float()),
  float32: floats(fc.float()),
  float64: floats(fc.double()),
};

function random(dtype, shape, on = device) {
  const numRuns = shape.reduce((a, b) => a * b);
  return tensor(fc.sample(elements[dtype], { seed: numRuns, numRuns }), { dtype, shape, device: on });
}

/** The lines of a tensor along an axis. */
const linesOf = (x, axis) =>
  x
    .transpose(axis, -1)
    .reshape([-1, x.shape.at(axis)])
    .toArray();

async function expectFirst(x, axis, descending, { values, indices }, count = x.shape.at(axis)) {
  const lines = await linesOf(x, axis);
  const orders = lines.map((line) => orderOf(line, descending).slice(0, count));
  expect(await linesOf(indices, axis)).toEqual(orders);
  expect(await linesOf(values, axis)).toEqual(orders.map((order, row) => order.map((i) => lines[row][i])));
}

test.each(Object.keys(elements).map((dtype, i) => [dtype, i % 2 === 0]))(
  "lines of %s sort, and give their first few, with descending %s",
  async (dtype, descending) => {
    const x = random(dtype, [2, 301, 2]);
    await expectFirst(x, 1, descending, x.sort(1, { descending }));
    await expectFirst(x, 1, !descending, x.topk(9, { dim: 1, largest: !descending }), 9);
  },
);

test.each([
  [300, 17],
  [3, 127],
  [1, 2048],
  [2, 5001],
])("%i lines of %i sort", async (rows, length) => {
  const x = random("float32", [rows, length]);
  await expectFirst(x, -1, false, x.sort());
});

test("the padding of the last block never beats an element with the last key", async () => {
  const x = tensor(Array(999).fill(NaN).with(998, 1), { device });
  await expectFirst(x, 0, false, x.topk(20, { largest: false }), 20);
});

test("one trace sorts every number of lines of every length", async () => {
  const dynamic = [{ 0: dim("rows", { max: 400 }), 1: dim("length", { min: 12, max: 100_000 }) }];
  const both = jit((x) => [x.sort({ descending: true }), x.topk(12)], { dynamic });
  for (const shape of [
    [1, 12],
    [260, 13],
    [2, 2500],
  ]) {
    const x = random("float32", shape);
    const [all, first] = both(x);
    await expectFirst(x, 1, true, all);
    await expectFirst(x, 1, true, first, 12);
  }
});

test("there may be no lines, no elements in them, and none that are asked for", async () => {
  const dynamic = [{ 0: dim("rows", { min: 0, max: 99 }), 1: dim("length", { min: 0, max: 999 }) }];
  const order = jit((x) => x.argsort(), { dynamic });
  expect(await order(tensor([[2, 1]], { device })).toArray()).toEqual([[1, 0]]);
  expect(await order(zeros([2, 0], { device })).toArray()).toEqual([[], []]);
  expect(await order(zeros([0, 30], { device })).toArray()).toEqual([]);
  expect(await zeros([0, 300], { device }).topk(9).indices.toArray()).toEqual([]);
  expect(await zeros([1, 300], { device }).topk(0).indices.toArray()).toEqual([[]]);
});

test("the reference device finds no race or unwritten read, with the fewest buffers and no locals", async () => {
  const { vectors } = device.renderer.target;
  const x = random("int32", [3, 20], reference({ target: { vectors, maxBuffers: 4, maxLocalBytes: 0 } }));
  await expectFirst(x, 1, false, x.sort());
});

test.each([
  ["a sort", (x) => x.sort().values, 4, 8],
  ["the top 40", (x) => x.topk(40).values, 12, 1],
])(
  "%s of a vocabulary takes a few launches, and memory for only the keys that it sorts",
  async (_, f, launches, copies) => {
    const own = await wasm({ threads: 1 });
    const x = tensor(new Float32Array(50_257), { device: own });
    const { liveBytes } = stats(own);
    await f(x).realize();
    expect(stats(own).kernelsLaunched).toBeLessThanOrEqual(launches);
    expect(stats(own).peakBytes - liveBytes).toBeLessThanOrEqual(1.5 * copies * liveBytes);
  },
);

test("lines that are far shorter than their Dim's limit take memory by their own length, as do their running sums", async () => {
  const own = await wasm({ threads: 1 });
  const dynamic = [{ 1: dim("length", { min: 9, max: 2 ** 20 }) }];
  const both = jit((x) => [x.topk(9), x.cumsum(1)], { dynamic });
  const x = tensor(new Float32Array(40_000).fill(1), { shape: [4000, 10], device: own });
  const [first, sums] = both(x);
  expect((await first.indices.data()).subarray(-9)).toEqual(Int32Array.of(0, 1, 2, 3, 4, 5, 6, 7, 8));
  expect((await sums.data()).subarray(-3)).toEqual(Float32Array.of(8, 9, 10));
  // Of this, 2 MiB are the radix sort's counts.
  expect(stats(own).peakBytes).toBeLessThan(4 * 2 ** 20);
  const long = tensor(Array(300).fill(1), { shape: [1, 300], device: own });
  expect(await both(long)[1].toArray()).toEqual([Array.from({ length: 300 }, (_, i) => i + 1)]);
});
