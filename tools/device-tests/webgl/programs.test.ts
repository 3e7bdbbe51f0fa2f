// What lying in textures and writing only one's own texel could get wrong. Wasm gives the right values.
import { glslRenderer } from "@weft/codegen/glsl";
import { F } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { inspect, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceWithContext } from "../support/context.ts";
import { deviceForFile, firstDifference, pattern } from "../support/device.ts";

const [gpu, cpu] = [await deviceForFile(), await wasm({ threads: 1 })];

/** `build` gets a maker of tensors of small whole numbers, and its results must be the same on both devices. */
async function expectSame(build, device = gpu) {
  const [got, wanted] = [device, cpu].map((on) => {
    let salt = 0;
    const make = (shape, options) => {
      const length = shape.reduce((a, b) => a * b, 1);
      return tensor(pattern(length, 1000 * salt++), { shape, device: on, ...options });
    };
    return [build(make)].flat();
  });
  for (const [i, result] of got.entries())
    expect(firstDifference(await result.data(), await wanted[i].data())).toBe(-1);
}

test("a [70000, 2] tensor", () =>
  expectSame((make) => {
    const x = make([70000, 2]);
    return [x.add(make([2])), x.transpose(0, 1).neg(), x.sum(0), x.sum(1), x.argmax(0), x.transpose(0, 1).matmul(x)];
  }));

test("negative integers divide exactly, in every lane", async () => {
  const values = [-(2 ** 31), -(2 ** 24) - 1, -7, -2, -1, 1, 2, 7, 2 ** 24 + 1, 2 ** 31 - 1];
  const pairs = values.flatMap((a) => values.map((b) => [a, b]));
  const [a, b] = [0, 1].map((i) =>
    tensor(
      Int32Array.from(pairs, (pair) => pair[i]),
      { device: gpu },
    ),
  );
  const each = (f) => Int32Array.from(pairs, ([x, y]) => f(x, y));
  expect(await a.div(b, { roundingMode: "trunc" }).data()).toEqual(each((x, y) => Math.trunc(x / y)));
  expect(await a.floorDivide(b).data()).toEqual(each((x, y) => Math.floor(x / y)));
  expect(await a.fmod(b).data()).toEqual(each((x, y) => x % y));
  expect(await a.remainder(b).data()).toEqual(each((x, y) => ((x % y) + y) % y));
});

test("ops with attributes fuse into one shader, and follow each change of attribute", async () => {
  const chain = (x, a) => {
    const clamped = x.clamp(-2 * a, a + 1).clamp(x.mul(0).sub(a), x.abs());
    const y = F.leakyRelu(F.elu(clamped, { alpha: a }), { negativeSlope: a / 8 });
    return y.add(x.gt(a).logicalNot());
  };
  const data = pattern(19).map((x, i) => x + i / 32);
  for (const a of [1, 2, 0.5, 3, 1, 0.25]) {
    const before = stats(gpu).kernelsLaunched;
    const [got, wanted] = await Promise.all([gpu, cpu].map((device) => chain(tensor(data, { device }), a).toArray()));
    expect(got).toEqual(wanted.map((value) => expect.closeTo(value, 5)));
    expect(stats(gpu).kernelsLaunched - before).toBe(1);
  }
});

test("a large product is drawn to four textures, and is right on a context that draws to fewer", async () => {
  const product = (make) =>
    make([2, 67, 45])
      .matmul(make([2, 45, 70]))
      .add(make([70]));
  const [a, b] = [0, 1].map(() => tensor(pattern(64 * 64), { shape: [64, 64] }));
  expect(inspect(a.matmul(b), { renderer: glslRenderer() })[0].source).toContain("layout(location = 3)");
  await expectSame(product);
  await expectSame(product, (await deviceWithContext({ renderer: glslRenderer({ maxOutputs: 2 }) })).device);
});

test("a convolution and its gradients", () =>
  expectSame((make) => {
    const [x, w] = [
      [5, 6, 17, 19],
      [7, 6, 3, 3],
    ].map((shape) => make(shape, { requiresGrad: true }));
    const y = F.conv2d(x, w, null, { padding: 1 });
    y.backward(make(y.shape));
    return [y, x.grad, w.grad];
  }));

test("a long scan, a scatter, and a long sum of 64-bit integers", () =>
  expectSame((make) => {
    const rows = make([300, 5], { dtype: "int32" }).add(3);
    return [
      make([5001]).cumsum(0),
      make([9, 5]).scatterAdd(0, rows, make([300, 5])),
      make([5001], { dtype: "int64" }).sum(),
    ];
  }));
