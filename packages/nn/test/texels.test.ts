// Kernels that become passes on a target with texels, at sizes that random programs do not reach. The reference device
// gives poison for whatever lies outside a buffer, where a GPU's zeros would hide a mistake. Wasm gives the right values.
import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { F } from "@weft/nn";
import { inspect, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const renderer = glslRenderer();

const maker = (device) => (shape, dtype) => {
  const length = shape.reduce((a, b) => a * b, 1);
  const data = Array.from({ length }, (_, i) => ((Math.imul(i + length, 0x9e3779b1) >>> 16) % 7) - 3);
  return tensor(data, { shape, dtype, device });
};

async function expectSame(build, device = reference({ renderer })) {
  expect(await build(maker(device)).data()).toEqual(await build(maker()).data());
}

// biome-ignore format: a case a line
test.each([
  ["a product in whole texels, with no packing", 2, (make) => make([64, 64]).matmul(make([64, 64])).relu()],
  ["both factors transposed", 2, (make) => make([64, 64]).transpose(0, 1).matmul(make([64, 64]).transpose(0, 1))],
  ["a batch of products of odd sizes", 4, (make) => make([2, 53, 51]).matmul(make([2, 51, 49])).add(make([49]))],
  ["a transposed product of integers", 3, (make) => make([70, 64], "int32").matmul(make([64, 61], "int32")).transpose(0, 1)],
  ["a deep product with few outputs", 5, (make) => make([7, 4001]).matmul(make([4001, 10]))],
  ["a strided convolution", 5, (make) => F.conv2d(make([3, 5, 31, 29]), make([9, 5, 3, 3]), null, { padding: 1, stride: 2 })],
  ["a long sum", 2, (make) => make([10007]).sum()],
  ["a long argmax, with two partial results", 2, (make) => make([3, 2001]).argmax(1)],
  ["one whose partial results differ in width", 3, (make) => make([2001], "int64").argmax()],
  ["a long any", 2, (make) => make([2001, 3]).gt(2).any(0)],
  ["a long fold inside a short one", 2, (make) => make([3, 2001]).amax(1).sum()],
  ["two long folds in one kernel", 3, (make) => make([2001]).sum().add(make([3001]).max())],
])("%s takes %i passes", async (_, passes, build) => {
  expect(inspect(build(maker()), { renderer })).toHaveLength(passes);
  await expectSame(build);
});

test("sizes that change keep their passes, in 32-bit indices", async () => {
  const sources = [];
  const render = (program) => {
    sources.push(renderer.render(program).source);
    return { source: sources.at(-1) };
  };
  const device = reference({ renderer: { ...renderer, render } });
  const step = (m, k) =>
    expectSame(
      (make) =>
        make([m, k])
          .matmul(make([k, 6]))
          .add(make([6]))
          .amax(0),
      device,
    );
  for (const [m, k] of [
    [5, 9],
    [7, 10],
    [6, 13],
  ])
    await step(m, k);
  const before = stats(device).kernelsCompiled;
  for (const [m, k] of [
    [2, 3],
    [33, 5],
    [3, 601],
    [601, 2],
    [8, 8],
  ])
    await step(m, k);
  expect(stats(device).kernelsCompiled).toBe(before);
  expect(sources.join()).toContain("layout(location = 3)");
  expect(sources.join()).not.toContain("_high");
  // Nor has any a conditional, of which a loop full takes SwiftShader minutes to compile.
  expect(sources.join()).not.toContain("?");
});

test("a part that is one row of a changing length is summed in blocks", async () => {
  const device = reference({ renderer });
  for (const shape of [
    [3, 2],
    [5, 7],
    [2, 1500],
  ])
    await expectSame(
      (make) =>
        make(shape)
          .add(make([shape[1]]))
          .sum(),
      device,
    );
});
