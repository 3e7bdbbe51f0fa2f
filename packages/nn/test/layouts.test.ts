// Under jit the plan chooses each intermediate's layout, and without it none. Small whole numbers keep both exact.
import { F, SGD } from "@weft/nn";
import { cat, jit, stats, tensor } from "@weft/tensor";
import { trace } from "@weft/uop";
import fc from "fast-check";
import { expect, test } from "vitest";

const filled = (shape, seed = 1, options = {}) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => ((i * (7 + seed) + (i >> 3)) % 3) - 1),
    { shape, ...options },
  );

const CHANNELS = 8;
const [dense, depthwise] = [filled([CHANNELS, CHANNELS, 3, 3], 3), filled([CHANNELS, 1, 3, 3], 4)];
const convolved = (x, options) => F.conv2d(x, dense, null, { padding: 1, ...options }).clamp(-2, 3);
const layers = {
  convolution: (x) => convolved(x),
  strided: (x) => convolved(x, { stride: 2 }),
  residual: (x) => convolved(x).add(x),
  depthwise: (x) => F.conv2d(x, depthwise, null, { padding: 1, groups: CHANNELS }),
  pool: (x) => F.maxPool2d(x, 3, { stride: 1, padding: 1 }),
  gate: (x) => x.mul(x.amax([2, 3], { keepdim: true }).sign()),
  joined: (x) => cat([x, convolved(x)], { dim: 3 }),
  gathered: (x) => x.indexSelect(1, tensor([1, 0, 3, 2, 7, 7, 5, 4], { dtype: "int32" })),
  scattered: (x) => x.scatter(1, x.abs().clamp(0, 7).to("int32").narrow(1, 0, 1), x.narrow(1, 1, 1)),
  transposed: (x) => x.transpose(2, 3),
  scanned: (x) => x.cumsum(1).sign(),
};

test("random stacks of layers give the same under jit", () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(...Object.keys(layers)), { minLength: 1, maxLength: 3 }),
      async (names) => {
        const model = (x) => {
          const middle = names.reduce((h, name) => layers[name](h), convolved(x));
          return [convolved(middle), middle.permute([0, 2, 3, 1])].slice(0, 1 + (names.length % 2));
        };
        const x = filled([2, CHANNELS, 5, 6]);
        const read = (results) => Promise.all(results.map((result) => result.data()));
        expect(await read(jit(model)(x))).toEqual(await read(model(x)));
      },
    ),
    {
      seed: 1,
      numRuns: Number(process.env.WEFT_RUNS ?? 20),
      examples: Object.keys(layers).map((name) => [[name, "residual"]]),
    },
  ));

test("an image between two convolutions has its channels innermost", () => {
  const x = filled([1, CHANNELS, 9, 11]);
  const { sections } = trace(() => jit((x) => convolved(convolved(x)))(x));
  const kernels = sections[0].stages.find(({ name }) => name === "fuse").graphs;
  const { src } = kernels[1].toposort().find(({ op }) => op === "STORE");
  expect(String(src[1])).toMatch(/^i\d \* 88 \+ i\d \* 8 \+ i\d$/);
});

test("a diagonal that is spread over a square is no transpose", async () => {
  const spread = (x) => x.matmul(x).diagonal().unsqueeze(0).expand([5, 5]).contiguous();
  expect(await jit(spread)(filled([5, 5])).data()).toEqual(await spread(filled([5, 5])).data());
});

test("a gradient that is the transpose of a product takes no kernel of its own", async () => {
  const [x, w] = [filled([6, 20]), filled([20, 12], 2, { requiresGrad: true })];
  const optimizer = new SGD([w], { lr: 1 });
  const step = jit((x) => {
    optimizer.zeroGrad();
    x.matmul(w).square().sum().backward();
    optimizer.step();
  });
  const expected = await x.transpose(0, 1).matmul(x.matmul(w.detach())).mul(2).data();
  const before = stats().kernelsLaunched;
  step(x);
  expect(await w.grad.data()).toEqual(expected);
  expect(stats().kernelsLaunched - before).toBe(2);
});
