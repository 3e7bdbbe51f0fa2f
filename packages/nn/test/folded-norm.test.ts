import * as F from "@weft/nn/functional";
import { wasm } from "@weft/runtime-wasm";
import { jit, profile, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const device = await wasm({ threads: 1 });
const wave = (shape, phase = 0) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => Math.sin(i * 0.7 + phase)),
    { shape, device },
  );

function normFor(channels) {
  const [mean, weight, bias] = [1, 2, 3].map((phase) => wave([channels], phase));
  const variance = wave([channels], 4).add(1.5);
  return Object.assign((x) => F.batchNorm(x, mean, variance, { weight, bias }), { mean, variance, weight, bias });
}

async function expectClose(actual, expected) {
  const wanted = await expected.data();
  expect([...(await actual.data())]).toEqual([...wanted].map((value) => expect.closeTo(value, 4)));
}

/** The operations and the launches of a call that is not the first. */
async function workOf(fn, x) {
  const jitted = jit(fn);
  await profile(() => jitted(x));
  const { kernels } = await profile(() => jitted(x));
  return ["flops", "launches"].map((field) => kernels.reduce((sum, kernel) => sum + kernel[field], 0));
}

const [images, rows, bias] = [wave([2, 4, 5, 5]), wave([3, 4]), wave([6], 5)];
const [filters, grouped, transposed, matrix] = [
  [6, 4, 3, 3],
  [6, 2, 3, 3],
  [4, 6, 2, 2],
  [6, 4],
].map((shape) => wave(shape, 6));

test.each([
  ["a convolution", images, (x, bias) => F.conv2d(x, filters, bias, { padding: 1 })],
  ["a grouped convolution", images, (x, bias) => F.conv2d(x, grouped, bias, { groups: 2 })],
  ["a transposed convolution", images, (x, bias) => F.convTranspose2d(x, transposed, bias, { stride: 2 })],
  ["a linear layer", rows, (x, bias) => F.linear(x, matrix, bias)],
])("a batch norm after %s costs one scale and one shift, and follows its statistics", async (_, x, layer) => {
  const norm = normFor(6);
  const plain = (x) => norm(layer(x, bias));
  const column = bias.reshape([6, ...x.shape.slice(2).fill(1)]);
  expect(await workOf(plain, x)).toEqual(await workOf((x) => layer(x).mul(column).add(column), x));
  const jitted = jit(plain);
  for (const changed of [undefined, norm.mean, norm.variance, norm.weight, norm.bias]) {
    changed?.add_(0.5);
    await expectClose(jitted(x), plain(x));
  }
});

test("a result before the norm that is read elsewhere is left as it is", async () => {
  const norm = normFor(6);
  const both = (x) => [F.linear(x, matrix, bias)].flatMap((y) => [y, norm(y)]);
  expect((await workOf(both, rows))[1]).toBe(1);
  await expectClose(jit(both)(rows)[1], both(rows)[1]);
});

test.each([
  ["weights that its scale would make infinite", 2 ** 100, 2 ** 100, 2 ** -100, 2 ** 100],
  ["a scale of 0", 3, 0, 5, 1],
])("a norm is right with %s", async (_, w, scale, x, y) => {
  const [weights, mean, variance, weight, bias] = [[[w]], [0], [1], [scale], [1]].map((data) =>
    tensor(data, { device }),
  );
  const jitted = jit((x) => F.batchNorm(F.linear(x, weights), mean, variance, { weight, bias, eps: 0 }));
  expect(await jitted(tensor([[x]], { device })).item()).toBe(y);
});

test("norms of different widths share the kernels that fold them", async () => {
  const widths = [4, 3, 5, 6];
  const layers = widths.slice(1).map((width, i) => [wave([width, widths[i]]), normFor(width)]);
  const model = jit((x) => layers.reduce((y, [w, norm]) => norm(F.linear(y, w)), x));
  for (const [, norm] of layers) await norm.variance.realize();
  const { kernels } = await profile(() => model(rows));
  // One gives the scales, and one the shifts.
  expect(kernels.filter(({ name }) => !/matmul|pack/.test(name)).map(({ launches }) => launches)).toEqual([3, 3]);
});
