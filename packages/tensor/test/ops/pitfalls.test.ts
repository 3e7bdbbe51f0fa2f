// Inputs on which tensor libraries are known to go wrong, with PyTorch's answers.
import { arange, cat, full, maximum, ones, setDefaultDevice, tensor, where, zeros } from "@weft/tensor";
import { beforeAll, describe, expect, test } from "vitest";
import { cpuDevices } from "../torch-cases/runner.js";

const ints = (data) => tensor(data, { dtype: "int32" });

function gradient(data, f) {
  const x = tensor(data, { requiresGrad: true });
  f(x).sum().backward();
  return x.grad;
}

function addOwnTranspose() {
  const a = arange(1, 5).reshape([2, 2]).clone();
  return a.add_(a.transpose(0, 1));
}

const near = (value) => expect.toSatisfy((got) => Math.abs(got - value) <= 1e-5 * Math.abs(value));

describe.each(cpuDevices)("on %s", (_, makeDevice) => {
  beforeAll(async () => setDefaultDevice(await makeDevice()));

  // biome-ignore format: a case a line
  test.each([
    ["max lets NaN through", () => tensor([1, NaN, 2]).max(), NaN],
    ["so does maximum, from either side", () => maximum(tensor([1, NaN]), tensor([NaN, 1])), [NaN, NaN]],
    ["and relu", () => tensor([NaN, -1]).relu(), [NaN, 0]],
    ["and clamp, from a bound too", () => tensor([NaN, 1]).clamp(NaN, 2), [NaN, NaN]],
    ["argmax finds NaN", () => tensor([1, NaN, 2]).argmax(), 1],
    ["argmax takes the first of a tie", () => tensor([1, 3, 3]).argmax(), 1],
    ["argmax of nothing but -Infinity", () => full([9], -Infinity).argmax(), 0],
    ["softmax does not overflow", () => tensor([1000, 1000, -Infinity]).softmax(0), [0.5, 0.5, 0]],
    ["tanh at its extremes", () => tensor([100, 1e-8]).tanh(), [1, near(1e-8)]],
    ["exp just below overflow", () => tensor(88.5).exp(), near(2.7231e38)],
    ["log of a denormal", () => tensor(1e-40).log(), near(-92.1034)],
    ["division is no product with a reciprocal", () => tensor([41, 1e-39]).div(tensor([41, 1e-39])), [1, 1]],
    ["floored division of integers", () => ints([-7, 7]).div(2, { roundingMode: "floor" }), [-4, 3]],
    ["floored division that rounds up to a whole number", () => tensor([1, -1, 6]).div(tensor([0.1, -0.1, 2]), { roundingMode: "floor" }), [9, 9, 3]],
    ["floored division with infinities", () => tensor([-1, Infinity, 1]).div(tensor([Infinity, 2, 0]), { roundingMode: "floor" }), [-1, NaN, Infinity]],
    ["constants are not regrouped", () => tensor([1]).add(1e8).sub(1e8), [0]],
    ["a product with 0 keeps NaN", () => tensor([NaN, Infinity, -1]).mul(0), [NaN, NaN, -0]],
    ["integers wrap", () => ints([123456789]).mul(987654321), [-67153019]],
    ["a scalar is not rounded to float16 first", () => tensor([32768], { dtype: "float16" }).div(131072), [0.25]],
    ["masked lanes do not trap", () => cat([ints([1]), ints([6]).div(ints([3]), { roundingMode: "trunc" })]), [1, 2]],
    ["an update may read its own transpose", addOwnTranspose, [[2, 5], [5, 8]]],
    ["an empty sum is 0", () => zeros([0, 3]).sum(0), [0, 0, 0]],
    ["an empty matmul is 0", () => ones([2, 0]).matmul(ones([0, 2])), [[0, 0], [0, 0]]],
    ["an empty mean is NaN", () => zeros([0]).mean(), NaN],
    ["fractional steps land on 0", () => arange(-1, 1, { step: 0.1 }).slice(10), 0],
    ["a far diagonal", () => ones([1, 2]).tril(2 ** 40), [[1, 1]]],
    ["the last of two scattered writes wins", () => zeros([2]).scatter(0, ints([1, 1]), tensor([3, 4])), [0, 4]],
    ["sigmoid's gradient far out", () => gradient([-100, 100], (x) => x.sigmoid()), [expect.closeTo(0, 30), 0]],
    ["prod's gradient with a zero", () => gradient([2, 0, 3], (x) => x.prod()), [0, 6, 0]],
    ["max shares a tie", () => gradient([3, 3, 1], (x) => x.max()), [0.5, 0.5, 0]],
    ["so does amax", () => gradient([3, 3, 1], (x) => x.amax(0)), [0.5, 0.5, 0]],
    ["max with a dim does not", () => gradient([3, 3, 1], (x) => x.max(0).values), [1, 0, 0]],
    ["where hides a NaN that it does not choose", () => gradient([-1, 4], (x) => where(x.gt(0), x, NaN)), [0, 1]],
    ["but not a NaN derivative", () => gradient([-1, 4], (x) => where(x.gt(0), x.sqrt(), 0)), [NaN, 0.25]],
    ["gradients pass an update in place", () => gradient([1, 2], (x) => x.clone().mul_(x).add_(x)), [3, 5]],
    ["and copy_, but not to what it overwrites", () => gradient([1, 2], (x) => x.square().copy_(x.slice(0))), [2, 0]],
    ["a tensor of no dimensions can be indexed", () => gradient(5, (x) => x.gather(0, ints([0, 0]))), 2],
  ])("%s", async (_, build, expected) => {
    expect(await build().toArray()).toEqual(expected);
  });

  test("a long cumsum rounds little, along any axis", async () => {
    const length = 40_001;
    const sums = await tensor(new Float32Array(2 * length).fill(0.1), { shape: [length, 2] })
      .cumsum(0)
      .data();
    const errors = Array.from(sums, (sum, i) => Math.abs(sum / (Math.fround(0.1) * ((i >> 1) + 1)) - 1));
    expect(errors.reduce((a, b) => Math.max(a, b))).toBeLessThan(5e-6);
  });
});

test("20 million ones sum to 20 million", async () => {
  const device = await cpuDevices[0][1]();
  const x = await ones([20_000_000], { device }).realize();
  expect(await x.sum().item()).toEqual(near(20_000_000));
});
