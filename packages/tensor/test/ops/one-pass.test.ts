// logsumexp and var on inputs that are large enough to be folded in one pass.
import { inspect, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const LENGTH = 2 ** 19 + 3;
const rowOf = (element) => Float32Array.from({ length: LENGTH }, (_, i) => element(i));
const sumOf = (data, term) => data.reduce((sum, x) => sum + term(x), 0);
const namesOf = async (x) => (await inspect(x)).map(({ name }) => name).join();

test.each([
  ["in no order", (i) => 300 + 9 * Math.sin(i * i)],
  ["that only rise", (i) => i * 1e-5],
  ["that are mostly masked", (i) => (i % 100_000 === 77 ? -500 : -Infinity)],
])("logsumexp of elements %s", async (_, element) => {
  const data = rowOf(element);
  const greatest = data.reduce((a, b) => Math.max(a, b));
  const result = tensor(data).logsumexp(0);
  expect(await namesOf(result)).toMatch(/logsumexp/);
  const expected = greatest + Math.log(sumOf(data, (x) => Math.exp(x - greatest)));
  expect((await result.item()) / expected).toBeCloseTo(1, 6);
});

test.each([
  [-Infinity, -Infinity, -Infinity],
  [1, Infinity, Infinity],
  [Infinity, Infinity, Infinity],
  [1, NaN, NaN],
  [Infinity, NaN, NaN],
  [-Infinity, NaN, NaN],
])("logsumexp of many %f and one %f is %f", async (many, one, expected) => {
  for (const place of [0, 12_345, LENGTH - 1]) {
    expect(
      await tensor(rowOf((i) => (i === place ? one : many)))
        .logsumexp(0)
        .item(),
    ).toBe(expected);
  }
});

test("logsumexp down long columns", async () => {
  const data = Float32Array.from({ length: 2 ** 22 }, (_, i) => Math.sin(i) + (i % 1024));
  const result = tensor(data, { shape: [4096, 1024] }).logsumexp(0);
  expect(await namesOf(result)).toMatch(/logsumexp/);
  const sums = new Float64Array(1024);
  for (const [i, x] of data.entries()) sums[i % 1024] += Math.exp(x - (i % 1024));
  for (const [i, x] of (await result.data()).entries()) expect(x / (i + Math.log(sums[i]))).toBeCloseTo(1, 6);
});

test.each([
  ["round 0", (i) => Math.sin(i * i)],
  ["far from 0", (i) => 1e5 + Math.sin(i * i) / 8],
  ["after an outlier", (i) => (i === 0 ? 300 : Math.sin(i * i))],
])("the variance of elements %s", async (_, element) => {
  const data = rowOf(element);
  const mean = sumOf(data, (x) => x) / LENGTH;
  const result = tensor(data).var();
  expect(await namesOf(result)).toMatch(/moments/);
  expect((await result.item()) / (sumOf(data, (x) => (x - mean) ** 2) / (LENGTH - 1))).toBeCloseTo(1, 5);
});

test.each([
  [0.1, 0.1, 0],
  [3e38, 3e38, 0],
  [1, Infinity, NaN],
  [1, NaN, NaN],
])("the variance of many %f and one %f is %f", async (many, one, expected) => {
  for (const place of [0, 12_345, LENGTH - 1]) {
    expect(
      await tensor(rowOf((i) => (i === place ? one : many)))
        .var()
        .item(),
    ).toBe(expected);
  }
});

test("an input that needs a gradient still gets it", async () => {
  const x = tensor(
    rowOf((i) => i % 2),
    { requiresGrad: true },
  );
  x.logsumexp(0).add(x.var()).backward();
  const [even, odd] = await x.grad.narrow(0, 0, 2).data();
  expect(even * LENGTH).toBeCloseTo(2 / (1 + Math.E) - 1, 4);
  expect(odd * LENGTH).toBeCloseTo((2 * Math.E) / (1 + Math.E) + 1, 4);
});
