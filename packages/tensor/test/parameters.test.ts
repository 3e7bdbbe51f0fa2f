// Sizes and constants that change become parameters of the plan.
import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { wasm } from "@weft/runtime-wasm";
import { arange, cat, stats, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

const filled = (shape, device) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => ((i * 7) % 5) - 2),
    { shape, device },
  );

// Each is exact in float32, so that a plan with variables must agree with a specialised one to the bit.
const programs = {
  "a changing scalar": (n, d) => filled([5], d).add(n),
  "a moving slice": (n, d) => filled([200, 3], d).narrow(0, n, 4).mul(2),
  "pointwise work": (n, d) =>
    filled([n], d)
      .mul(filled([n], d))
      .add(arange(n, { device: d })),
  "a matmul with a changing batch": (n, d) =>
    filled([n, 9], d)
      .matmul(filled([9, 10], d))
      .add(filled([10], d))
      .relu(),
  "a matmul whose every size changes": (n, d) => filled([n, n + 3], d).matmul(filled([n + 3, 2 * n], d)),
  "rows and their maxima": (n, d, x = filled([3, n], d)) => x.sub(x.amax(1, { keepdim: true })).add(x.sum(0)),
  "heads that are split and joined": (n, d) => {
    const heads = filled([2 * n, 8], d)
      .reshape([2, n, 2, 4])
      .transpose(1, 2);
    return heads
      .matmul(heads.transpose(2, 3))
      .tril()
      .matmul(heads)
      .transpose(1, 2)
      .reshape([2 * n, 8])
      .add(1);
  },
  "a growing cache": (n, d) =>
    cat([filled([n, 3], d), filled([1, 3], d)])
      .cumsum(0)
      .flip([0]),
  "a gradient": (n, d) => {
    const w = filled([6, 5], d).requiresGrad_();
    filled([n, 6], d)
      .matmul(w)
      .relu()
      .gather(1, arange(n, { device: d }).clamp(0, 4).reshape([n, 1]))
      .sum()
      .backward();
    return w.grad;
  },
};

const devices = {
  Wasm: () => wasm({ threads: 1 }),
  "the reference device with Wasm's target": () => reference({ renderer: wasmRenderer() }),
  "a target that writes only its own element": () => reference({ target: { maxBuffers: 4, writes: "own-element" } }),
};

describe.each(Object.entries(devices))("on %s", (_, open) => {
  test.each(Object.entries(programs))(
    "%s compiles nothing once its size is a parameter",
    async (_, program) => {
      const device = await open();
      for (const n of [11, 14]) await program(n, device).data();
      const { kernelsCompiled } = stats(device);
      for (const n of [2, 3, 4, 8, 17, 33, 11]) {
        expect(await program(n, device).data(), `at ${n}`).toEqual(await program(n, await devices.Wasm()).data());
      }
      expect(stats(device).kernelsCompiled).toBe(kernelsCompiled);
    },
    30_000,
  );
});

test("sizes that only seemed related, and sizes of 0 and 1, are still right", async () => {
  const device = await wasm({ threads: 1 });
  for (const [rows, columns] of [
    [2, 4],
    [3, 6],
    [3, 5],
    [1, 5],
    [0, 5],
    [5000, 2],
    [7, 7],
  ]) {
    const sums = await tensor(new Float32Array(rows * columns).fill(1), { shape: [rows, columns], device })
      .sum(0)
      .toArray();
    expect(sums).toEqual(Array(columns).fill(rows));
  }
});

test("a long sum of changing length is still shared out in parts", async () => {
  const device = await wasm({ threads: 2 });
  for (const length of [1_000_003, 1_500_001, 900_000]) {
    const before = stats(device).kernelsLaunched;
    expect(await tensor(new Float32Array(length).fill(1), { device }).sum().item()).toBe(length);
    expect(stats(device).kernelsLaunched - before).toBe(2);
  }
});

// The parts of a long sum differ in length, which a factor that is broadcast along it does not show.
describe.each([
  ["Wasm", devices.Wasm],
  ["WebGPU's target", () => reference({ renderer: wgslRenderer() })],
  ["WebGL's target", () => reference({ renderer: glslRenderer() })],
])("on %s, a sum of products of changing sizes is right", (_, open) => {
  const axesOf = (mask) => [0, 1, 2].filter((axis) => mask & (1 << axis));
  // The axes that each factor has, and those that are summed.
  test.each([
    [2, 0, 7],
    [2, 4, 7],
    [1, 4, 3],
    [3, 4, 3],
    [2, 4, 3],
    [4, 1, 6],
    [5, 2, 5],
    [6, 0, 3],
  ])("with the axes %i and %i, over %i", async (left, right, summed) => {
    const device = await open();
    for (const n of [2, 3, 9]) {
      const shapeOf = (mask) => [0, 1, 2].map((axis) => (mask & (1 << axis) ? n : 1));
      const factor = (mask) => filled(shapeOf(mask), device).expand([n, n, n]);
      const expected = Array(n ** (3 - axesOf(summed).length)).fill(0);
      for (let at = 0; at < n ** 3; at++) {
        const place = (mask) =>
          axesOf(mask).reduce((flat, axis) => flat * n + (Math.floor(at / n ** (2 - axis)) % n), 0);
        expected[place(7 - summed)] += (((place(left) * 7) % 5) - 2) * (((place(right) * 7) % 5) - 2);
      }
      const result = await factor(left).mul(factor(right)).sum(axesOf(summed)).data();
      expect([...result].map((value) => value + 0)).toEqual(expected);
    }
  });
});
