import { jit, manualSeed, rand, randn, stats, tensor } from "@weft/tensor";
import { threefry } from "@weft/tensor/extend";
import { expect, test } from "vitest";
import { cpuDevices } from "../torch-cases/runner.js";

// The known answers that Random123 publishes for Threefry-2x32 with 20 rounds: counter, key and result.
// biome-ignore format: a vector a line
const vectors = [
  [[0, 0], [0, 0], [0x6b200159, 0x99ba4efe]],
  [[0xffffffff, 0xffffffff], [0xffffffff, 0xffffffff], [0x1cb996fc, 0xbb002be7]],
  [[0x243f6a88, 0x85a308d3], [0x13198a2e, 0x03707344], [0xc4923a9c, 0x483df7a0]],
];

test.each(cpuDevices)("threefry gives its known answers on %s", async (_, makeDevice) => {
  const device = await makeDevice();
  const column = (part, word) => vectors.map((vector) => vector[part][word]);
  const words = (part) => [0, 1].map((word) => tensor(column(part, word), { dtype: "uint32", device }));
  const result = threefry(words(1), words(0));
  for (const word of [0, 1]) expect(await result[word].toArray()).toEqual(column(2, word));
});

test("a seed gives the same uniform floats on every device", async () => {
  const draws = [];
  for (const [, makeDevice] of cpuDevices) {
    const device = await makeDevice();
    manualSeed(0);
    draws.push(await rand([37], { device }).data());
  }
  expect(draws[1]).toEqual(draws[0]);
  expect(draws[0][0]).toBe((0x6b200159 >>> 8) / 2 ** 24);
});

test("each draw and each seed gives other numbers", async () => {
  const seen = new Set();
  for (const seed of [1, 2, -1, 2 ** 32 + 1, 2n ** 63n]) {
    manualSeed(seed);
    for (const _ of [1, 2]) seen.add(String(await rand([4]).data()));
  }
  expect(seen.size).toBe(10);
});

test("a jitted function draws what it would without jit, and compiles nothing to draw again", async () => {
  const draw = () => rand([5]).sub(rand([5]));
  const run = async (f) => {
    manualSeed(7);
    return [await f().toArray(), await f().toArray(), await rand([2]).toArray()];
  };
  const jitted = jit(draw);
  const plain = await run(draw);
  expect(plain[0]).not.toEqual(plain[1]);
  expect(await run(jitted)).toEqual(plain);
  const { kernelsCompiled } = stats();
  await run(draw);
  await run(jitted);
  expect(stats().kernelsCompiled).toBe(kernelsCompiled);
});

test.each(["float16", "bfloat16", "float32", "float64"])("rand is uniform below 1 in %s", async (dtype) => {
  manualSeed(3);
  const values = (await rand([20_000], { dtype }).data()).sort();
  expect(values[0]).toBeGreaterThanOrEqual(0);
  expect(values.at(-1)).toBeLessThan(1);
  // Kolmogorov's statistic passes 0.014 once in a thousand samples of this size, and bfloat16 has steps of 0.004.
  expect(values.reduce((worst, value, i) => Math.max(worst, Math.abs(value - i / values.length)), 0)).toBeLessThan(
    0.018,
  );
});

test("randn is the normal quantile of what rand draws, in the tails too", async () => {
  manualSeed(4);
  const uniform = rand([200_000])
    .to("float64")
    .add(2 ** -25);
  manualSeed(4);
  const normal = randn([200_000]).to("float64");
  const density = normal
    .square()
    .mul(-0.5)
    .exp()
    .div(Math.sqrt(2 * Math.PI));
  const error = normal.mul(Math.SQRT1_2).erf().add(1).mul(0.5).sub(uniform).div(density);
  expect(await error.abs().max().item()).toBeLessThan(1e-5);
  expect(await normal.abs().max().item()).toBeGreaterThan(4);
});
