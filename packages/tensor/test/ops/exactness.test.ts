// Results that a quicker formula would get wrong at zeros, at equal elements or at the ends of a float's range.
import { grad, jit, stack, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const productWithout = (data, ...skipped) => data.reduce((total, x, i) => (skipped.includes(i) ? total : total * x), 1);
const hessianOfProduct = (data, length) =>
  data.map((_, i) =>
    data.map((_, j) => (i === j || Math.max(i, j) >= length ? 0 : productWithout(data.slice(0, length), i, j))),
  );
const unsigned = (rows) => rows.map((row) => row.map((x) => x + 0));

function hessian(f, x) {
  const [slope] = grad(f(x), x, { createGraph: true });
  return stack(
    Array.from({ length: x.numel() }, (_, i) => grad(slope.flatten().slice(i), x, { retainGraph: true })[0].flatten()),
  );
}

const lines = [
  [0, 0, 3],
  [2, 0, 3],
  [0, 0, 0],
  [2, 5, 3],
  [2, 0, -3, 0, 5],
];

test.each(lines.map((data) => [data]))("the Hessians of prod and cumprod at %j", async (data) => {
  const x = tensor(data, { requiresGrad: true });
  const ofProduct = hessian((input) => input.prod(), x);
  expect(unsigned(await ofProduct.toArray())).toEqual(unsigned(hessianOfProduct(data, data.length)));
  const weights = data.map((_, k) => k + 1);
  const ofRunning = jit((y) => hessian((input) => input.cumprod(0).mul(tensor(weights)).sum(), y))(x);
  const entry = (i, j) => weights.reduce((sum, weight, k) => sum + weight * hessianOfProduct(data, k + 1)[i][j], 0);
  expect(unsigned(await ofRunning.toArray())).toEqual(data.map((_, i) => data.map((_, j) => entry(i, j))));
});

test("prod over some dims has a second derivative, and a third at three zeros", async () => {
  const x = tensor([0, 2, 0, 3, 0, 5, 7, 0], { shape: [2, 2, 2], requiresGrad: true });
  const [first] = grad(x.prod([0, 1]).sum(), x, { createGraph: true });
  expect([...(await first.data())]).toEqual([0, 0, 0, 0, 0, 0, 0, 30]);
  const [second] = grad(first.slice(0, 0).sum(), x, { createGraph: true });
  expect([...(await second.data())]).toEqual([0, 0, 0, 0, 0, 0, 0, 15]);
  expect([...(await grad(second.slice(0, 1, 0), x)[0].data())]).toEqual([0, 0, 0, 0, 7, 0, 0, 0]);
});

test.each([
  [0.9, 3],
  [1234.567, 100],
  [-3e38, 5000],
])("%f, %i times, has no variance", async (value, count) => {
  const x = tensor(Array(2 * count).fill(value), { shape: [count, 2] });
  expect(await stack([x.std(), x.var(), x.std(0).slice(1)]).toArray()).toEqual([0, 0, 0]);
});

test.each([
  [Float32Array, 127, 149],
  [Float64Array, 1023, 1074],
])("fmod of a %o is exact where the quotient overflows", async (ArrayType, top, bottom) => {
  const a = ArrayType.from({ length: 500 }, (_, i) => Math.sin(i) * 2 ** (top - ((i * 7) % 60)));
  const b = ArrayType.from(
    { length: 500 },
    (_, i) => (1.5 + Math.cos(i) / 2) * 2 ** (((i * 37) % (top + bottom)) - bottom),
  );
  expect(await tensor(a).fmod(tensor(b)).data()).toEqual(a.map((each, i) => each % b[i]));
  expect(await tensor(a).fmod(b[1]).data()).toEqual(a.map((each) => each % b[1]));
});
