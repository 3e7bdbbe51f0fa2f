import { F, GRU } from "@weft/nn";
import { grad, manualSeed, randn, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const double = (shape) => randn(shape, { dtype: "float64" });
const dot = (xs, ys) => xs.map((x, i) => x.mul(ys[i]).sum()).reduce((a, b) => a.add(b));

function recurrent(x, weight) {
  manualSeed(2);
  return Object.assign(new GRU(2, 1, { dtype: "float64" }), { weight_ih_l0: weight }).forward(x)[0];
}

// biome-ignore format: a case a line
test.each([
  ["the activations", [[5]], (x) => [F.silu, F.elu, F.mish, F.softplus, F.gelu, F.hardswish, F.logsigmoid].map((f) => f(x)).reduce((a, b) => a.add(b))],
  ["a strided convolution", [[1, 2, 6], [2, 2, 3]], (x, w) => F.conv1d(x, w, { stride: 2, padding: 1 })],
  ["a transposed convolution", [[1, 2, 3], [2, 1, 2]], (x, w) => F.convTranspose1d(x, w)],
  ["pools and resizing", [[1, 1, 7]], (x) => F.interpolate(F.avgPool1d(F.maxPool1d(x, 2, { stride: 1 }), 2), { size: 4, mode: "linear" })],
  ["the norms", [[3, 4]], (x) => F.rmsNorm(F.batchNorm(x, null, null, { training: true }), [4])],
  ["an embedding and a loss", [[3, 2], [2, 2]], (w, y) => F.binaryCrossEntropyWithLogits(F.embedding(tensor([2n, 2n]), w), y)],
  ["a recurrent layer", [[2, 2], [3, 2]], recurrent],
])("the gradients of the gradients of %s match finite differences", async (_, shapes, f) => {
  manualSeed(1);
  const [inputs, along, across] = [0, 1, 2].map(() => shapes.map(double));
  function slopeAt(alpha) {
    const xs = inputs.map((x, i) => x.add(across[i], { alpha }).requiresGrad_());
    return { xs, slope: dot(grad(f(...xs).tanh().sum(), xs, { createGraph: true }), along) };
  }
  const { xs, slope } = slopeAt(0);
  const estimate = ((await slopeAt(1e-6).slope.item()) - (await slopeAt(-1e-6).slope.item())) / 2e-6;
  expect(await dot(grad(slope, xs), across).item()).toBeCloseTo(estimate, 5);
});
