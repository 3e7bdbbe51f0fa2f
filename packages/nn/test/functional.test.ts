// What PyTorch's recorded cases leave out.
import { F, SGD } from "@weft/nn";
import { DisposedError, full, inspect, jit, manualSeed, noGrad, ones, randn, tensor, zeros } from "@weft/tensor";
import { expect, test } from "vitest";

const ints = (data, dtype = "int32") => tensor(data, { dtype });

function gradient(x, f) {
  f(x.requiresGrad_()).sum().backward();
  return x.grad;
}

// biome-ignore format: a case a line
test.each([
  ["padding does not commute with exp", () => F.pad(tensor([0]).exp(), [1, 1]), [0, 1, 0]],
  ["a slice inside the padding keeps the fill", () => F.pad(tensor([1]), [3, 0], { value: 7 }).slice([0, 2]), [7, 7]],
  ["circular padding", () => F.pad(tensor([[1, 2, 3]]), [2, 1], { mode: "circular" }), [[2, 3, 1, 2, 3, 1]]],
  ["a pool's padding never wins", () => F.maxPool2d(ints([[[-5]]]), 2, { padding: 1 }), [[[-5]]]],
  ["even against -Infinity", () => gradient(full([1, 2, 2], -Infinity), (x) => F.maxPool2d(x, 3, { padding: 1 })), [[[1, 0], [0, 0]]]],
  ["NaN wins a pool", () => gradient(tensor([[[1, NaN], [3, 2]]]), (x) => F.maxPool2d(x, 2)), [[[0, 1], [0, 0]]]],
  ["and of several the last", () => gradient(tensor([[[NaN, NaN], [3, 2]]]), (x) => F.maxPool2d(x, 2)), [[[0, 1], [0, 0]]]],
  ["a short bin lets no infinity in", () => F.adaptiveAvgPool1d(tensor([[Infinity, 1, 1, 1, 3]]), 3), [[Infinity, 1, 2]]],
  ["nearest resizes integers", () => F.interpolate(ints([[[1, 2]]], "uint8"), { size: 3 }), [[[1, 1, 2]]]],
  ["dropping everything gives zeros", () => F.dropout(tensor([1, Infinity]), { p: 1 }), [0, 0]],
  ["an ignored target hides -Infinity", () => F.nllLoss(tensor([[-Infinity, -1], [-2, -3]]), ints([-100, 1])), 3],
  ["when all targets are ignored the gradient is 0", () => gradient(ones([1, 2]), (x) => F.crossEntropy(x, ints([-100]))), [[0, 0]]],
  ["a byte is no negative ignoreIndex", () => F.nllLoss(full([1, 200], -2), ints([156], "uint8")), 2],
  ["int64 targets", () => F.nllLoss(tensor([[-1, -2]]), tensor([1n])), 2],
  ["float16 sums in float32", () => F.mseLoss(full([4096], 8, { dtype: "float16" }), zeros([4096], { dtype: "float16" })), 64],
])("%s", async (_, build, expected) => {
  const got = build().add(0);
  expect(await got.toArray()).toEqual(expected);
});

const double = (shape) => randn(shape, { dtype: "float64" });

// biome-ignore format: a case a line
test.each([
  ["a convolution padded past its kernel", [[1, 2, 3, 4], [2, 2, 2, 1]], (x, w) => F.conv2d(x, w, null, { padding: 3 })],
  ["an uneven 'same' convolution in groups", [[2, 4, 5, 4], [6, 2, 2, 4]], (x, w) => F.conv2d(x, w, { padding: "same", groups: 2 })],
  ["overlapping pools", [[2, 5, 7]], (x) => F.maxPool2d(x, 3, { stride: 2, padding: 1, ceilMode: true })],
  ["circular padding", [[2, 3, 4]], (x) => F.pad(x, [-1, 2, 3, 1], { mode: "circular" })],
  ["smoothed, weighted probabilities", [[3, 4, 2], [3, 4, 2], [4]], (x, p, weight) => F.crossEntropy(x, p, { weight, labelSmoothing: 0.2 })],
])("the gradients of %s match finite differences", async (_, shapes, f) => {
  manualSeed(5);
  const inputs = shapes.map((shape) => double(shape).requiresGrad_());
  const cotangent = double(f(...inputs).shape);
  const loss = (xs) => f(...xs).mul(cotangent).sum();
  loss(inputs).backward();
  for (const [i, input] of inputs.entries()) {
    const direction = double(input.shape);
    const at = (alpha) => noGrad(() => loss(inputs.with(i, input.add(direction, { alpha })))).item();
    expect(await input.grad.mul(direction).sum().item()).toBeCloseTo(((await at(1e-6)) - (await at(-1e-6))) / 2e-6, 5);
  }
});

test("attention drops weights and keeps their mean", async () => {
  manualSeed(6);
  const result = F.scaledDotProductAttention(zeros([4000, 1]), zeros([1, 1]), ones([1, 1]), { dropoutP: 0.75 });
  expect(new Set(await result.data())).toEqual(new Set([0, 4]));
  expect(Math.abs((await result.mean().item()) - 1)).toBeLessThan(0.1);
});

test("dropout draws anew for each jitted call, and its gradient has the same mask", async () => {
  const x = ones([4000], { requiresGrad: true });
  const drop = (input) => F.dropout(input, { p: 0.75 });
  const draws = async (f) => {
    manualSeed(7);
    return [await f(x).data(), await f(x).data()];
  };
  const [first, second] = await draws(jit(drop));
  expect(await draws(drop)).toEqual([first, second]);
  expect(second).not.toEqual(first);
  expect(first.filter((value) => value === 4).length / 4000).toBeCloseTo(0.25, 1);
  const y = jit(drop)(x);
  y.sum().backward();
  expect(await x.grad.data()).toEqual(await y.data());
});

test("a target out of range rejects the loss and leaves the weights, under jit too", async () => {
  for (const wrap of [(f) => f, jit]) {
    const w = ones([2, 3], { requiresGrad: true });
    const optimizer = new SGD([w], { lr: 0.1 });
    const step = wrap((target) => {
      optimizer.zeroGrad();
      const loss = F.crossEntropy(w, target);
      loss.backward();
      optimizer.step();
      return loss;
    });
    expect(await step(ints([2, -100])).item()).toBeCloseTo(Math.log(3));
    const before = await w.toArray();
    await expect(step(ints([0, 3])).item()).rejects.toThrow(/^crossEntropy: a target is out of range/);
    expect(await w.toArray()).toEqual(before);
  }
});

test("every op refuses a disposed tensor under its own name", () => {
  const x = ones([1, 1, 2, 2]);
  x.dispose();
  const rest = { softmax: [0], logSoftmax: [0], pad: [[1, 1]], layerNorm: [[2]], rmsNorm: [[2]], groupNorm: [1] };
  for (const [name, op] of Object.entries(F)) {
    const tensors = /Attention|batchNorm/.test(name)
      ? [x, x]
      : /^conv|linear|Loss|Entropy|klDiv|embedding/.test(name)
        ? [x]
        : [];
    const attempt = () => op(x, ...(rest[name] ?? (name.includes("Pool") ? [2] : tensors)));
    expect(attempt, name).toThrow(DisposedError);
    expect(attempt, name).toThrow(new RegExp(`^${name}: `));
  }
});

// biome-ignore format: a case a line
test.each([
  ["conv2d: the weight [1, 3, 2, 2] takes 3 channels", () => F.conv2d(ones([1, 2, 3, 3]), ones([1, 3, 2, 2]))],
  ["conv2d: stride must be at least 1, but is 0", () => F.conv2d(ones([1, 3, 3]), ones([1, 1, 2, 2]), null, { stride: 0 })],
  ['conv2d: unknown option "strides"', () => F.conv2d(ones([1, 3, 3]), ones([1, 1, 2, 2]), { strides: 2 })],
  ["conv2d: the input needs 4 dims", () => F.conv2d(ones([3, 3]), ones([1, 1, 2, 2]))],
  ["maxPool2d: a kernel that spans [4, 4] does not fit", () => F.maxPool2d(ones([1, 3, 3]), 4)],
  ["crossEntropy: the target is a float32 tensor of shape [2], but must be integer", () => F.crossEntropy(ones([2, 3]), tensor([0, 1]))],
  ["layerNorm: the weight must have shape [3]", () => F.layerNorm(ones([2, 3]), [3], { weight: ones([1]) })],
  ["convTranspose2d: outputPadding must be below", () => F.convTranspose2d(ones([1, 2, 2]), ones([1, 1, 2, 2]), { outputPadding: 1 })],
  ["batchNorm: training needs more than one value", () => F.batchNorm(ones([1, 2]), null, null, { training: true })],
  ["batchNorm: give both runningMean and runningVar", () => F.batchNorm(ones([2, 2]), null, null)],
  ["interpolate: give one of size and scaleFactor", () => F.interpolate(ones([1, 1, 2]), { size: 2, scaleFactor: 1 })],
  ['interpolate: mode "nearest" takes no alignCorners', () => F.interpolate(ones([1, 1, 2]), { size: 2, alignCorners: false })],
  ["binaryCrossEntropyWithLogits: the target [2, 1] must have", () => F.binaryCrossEntropyWithLogits(ones([2]), ones([2, 1]))],
  ["oneHot: under jit the classes cannot be counted", () => jit(F.oneHot)(ints([1]))],
  ["scaledDotProductAttention: the query [2, 3], key [2, 4]", () => F.scaledDotProductAttention(ones([2, 3]), ones([2, 4]), ones([2, 4]))],
])("%s", (message, attempt) => {
  expect(attempt).toThrow(message);
});

test("layerNorm is one kernel, and so is a linear layer with its activation", () => {
  const [x, row] = [tensor(new Float32Array(64 * 64), { shape: [64, 64] }), tensor(new Float32Array(64))];
  expect(inspect(F.layerNorm(x, [64], { weight: row, bias: row }))).toHaveLength(1);
  expect(inspect(F.gelu(F.linear(x, x, row), { approximate: "tanh" }))).toHaveLength(1);
});
