// Under jit a large convolution takes Winograd's products, and without it the plain ones.
import * as F from "@weft/nn/functional";
import { wasm } from "@weft/runtime-wasm";
import { dim, jit, profile, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const device = await wasm({ threads: 1 });
const numbers = (shape, seed) =>
  Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => ((i * (7 + seed) + (i >> 3)) % 19) - 9);
const filled = (shape, seed, options) => tensor(numbers(shape, seed), { shape, device, ...options });

const IMAGE = [1, 64, 31, 33];
const WEIGHT = [65, 64, 3, 3];
const weight = filled(WEIGHT, 1);
const layer = (x, w = weight) => F.conv2d(x, w, null, { padding: 1 });
const jitted = jit((x) => layer(x));

async function differences(actual, expected) {
  const [got, wanted] = [await actual.data(), await expected.data()];
  expect(actual.shape).toEqual(expected.shape);
  return wanted.filter((value, i) => value !== got[i] && !(Number.isNaN(value) && Number.isNaN(got[i]))).length;
}

async function flopsOf(run) {
  await profile(run);
  const { kernels } = await profile(run);
  return kernels.reduce((sum, { flops }) => sum + flops, 0);
}

test("it saves over a quarter of the arithmetic, and small integers stay exact", async () => {
  const x = filled(IMAGE, 2);
  expect(await differences(jitted(x), layer(x))).toBe(0);
  expect(await flopsOf(() => jitted(x))).toBeLessThan(0.75 * (await flopsOf(() => layer(x))));
});

test("a result is finite just where the plain one is", async () => {
  const data = numbers(IMAGE, 3);
  for (const [i, value] of [Infinity, -Infinity, NaN, Infinity].entries()) data[i * (31 * 33 + 7 * 33 + 5)] = value;
  const x = tensor(data, { shape: IMAGE, device });
  const [got, wanted] = [await jitted(x).data(), await layer(x).data()];
  expect(wanted.filter((value) => !Number.isFinite(value)).length).toBe(65 * (4 + 3 * 9));
  expect(
    wanted.filter((value, i) => (Number.isFinite(value) ? value !== got[i] : Number.isFinite(got[i]))),
  ).toHaveLength(0);
});

test("the gradients are exact too", async () => {
  const gradients = (x, w, seed) => {
    const leaves = [x, w].map((each) => each.detach().requiresGrad_());
    layer(...leaves)
      .mul(seed)
      .sum()
      .backward();
    return leaves.map(({ grad }) => grad);
  };
  const args = [filled(IMAGE, 4), filled(WEIGHT, 5), filled(IMAGE.with(1, 65), 6)];
  const [got, wanted] = [jit(gradients)(...args), gradients(...args)];
  for (const i of [0, 1]) expect(await differences(got[i], wanted[i])).toBe(0);
});

test("a height that varies may be odd, even or 1", async () => {
  const dynamic = jit((x) => layer(x), { dynamic: [{ 2: dim("height", { min: 1, max: 64 }) }] });
  for (const height of [1, 2, 5, 16]) {
    const x = filled(IMAGE.with(2, height), height);
    expect(await differences(dynamic(x), layer(x))).toBe(0);
  }
});
