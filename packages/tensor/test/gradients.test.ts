// Gradients of random programs against finite differences, in float64.
import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { cat, GradientError, noGrad, tensor, where } from "@weft/tensor";
import fc from "fast-check";
import { expect, test } from "vitest";

const STEP = 1e-6;
const count = (shape) => shape.reduce((a, b) => a * b, 1);

// Each step takes the tensor so far, a source of further inputs, and a number to choose by.
const steps = [
  (x, input) => x.mul(input(x.shape)),
  (x, input) => x.sub(input(x.shape.slice(1))),
  (x, input) => x.div(input(x.shape).square().add(1)),
  (x) => x.tanh().exp(),
  (x) => x.square().add(0.5).log().sigmoid(),
  (x) => x.abs().add(1).sqrt(),
  (x, input) => x.add(input(x.shape)).relu(),
  (x, input) => where(x.lt(0.1), x.erf(), x.maximum(input(x.shape))),
  (x, _, n) => x.softmax(n % 2),
  (x, _, n) => x.logSoftmax(n % 2),
  (x, input, n) => x.matmul(input([x.shape[1], 1 + (n % 9)])),
  (x) => x.transpose(0, 1).matmul(x),
  (x, _, n) => x.sub(x.mean(n % 2, { keepdim: true })),
  (x, input, n) =>
    x
      .add(input(x.shape))
      .amax(n % 2, { keepdim: true })
      .expand(x.shape),
  (x, _, n) => x.cumsum(n % 2).flip([1]),
  (x) => x.reshape(x.shape.toReversed()),
  (x, _, n) => x.slice([null, null, 1 + (n % 3)], null),
  (x, input, n) => cat([x, input(x.shape)], { dim: n % 2 }),
  (x, _, n) => x.indexSelect(0, tensor([n % x.shape[0], 0, n % x.shape[0]], { dtype: "int32", device: x.device })),
];

const program = fc.record({
  shape: fc.tuple(fc.constantFrom(1, 3, 5, 7), fc.constantFrom(2, 3, 5, 9)),
  choices: fc.array(fc.tuple(fc.nat(steps.length - 1), fc.nat(100)), { minLength: 1, maxLength: 5 }),
});

/** The program's loss, with the elements of each input moved by `shift` along a direction of their own. */
function build({ shape, choices }, device, shift) {
  const [inputs, directions] = [[], []];
  const wave = (size, phase) => Float64Array.from({ length: size }, (_, i) => Math.sin(phase + 1.7 * i * i + i));
  const input = (shape) => {
    const direction = wave(count(shape), 10 + inputs.length);
    const data = wave(count(shape), 1 + inputs.length).map((value, i) => value + shift * direction[i]);
    directions.push(direction);
    inputs.push(tensor(data, { shape, device, requiresGrad: true }));
    return inputs.at(-1);
  };
  const result = choices.reduce((x, [step, n]) => steps[step](x, input, n), input(shape));
  return { loss: result.mul(input(result.shape)).sum(), inputs, directions };
}

test.each([
  ["Wasm", await wasm({ threads: 1 })],
  ["a target that writes only its own element", reference({ target: { maxBuffers: 4, writes: "own-element" } })],
])(
  "gradients agree with finite differences on %s",
  async (_, device) => {
    const agrees = fc.asyncProperty(program, async (drawn) => {
      const { loss, inputs, directions } = build(drawn, device, 0);
      loss.backward();
      const grads = await Promise.all(inputs.map(({ grad }) => grad.data()));
      const slope = grads.reduce((sum, grad, i) => grad.reduce((more, g, j) => more + g * directions[i][j], sum), 0);
      const [ahead, behind] = await Promise.all([STEP, -STEP].map((shift) => build(drawn, device, shift).loss.item()));
      const measured = (ahead - behind) / (2 * STEP);
      expect(Math.abs(slope - measured)).toBeLessThanOrEqual(1e-5 + 1e-3 * Math.abs(measured));
    });
    await fc.assert(agrees, { seed: 1, numRuns: 60 });
  },
  120_000,
);

test("a gradient uses the values as they were, whatever was updated or disposed since", async () => {
  const [x, scale] = [tensor([3], { requiresGrad: true }), tensor([2])];
  const y = x.square().mul(scale);
  noGrad(() => x.fill_(100));
  scale.dispose();
  y.backward();
  expect(await x.grad.item()).toBe(12);
});

test("a second pass needs the graph to have been retained", async () => {
  const x = tensor([3], { requiresGrad: true });
  const y = x.square();
  y.backward(tensor([1]), { retainGraph: true });
  y.backward();
  expect(await x.grad.item()).toBe(12);
  expect(() => y.backward()).toThrow(GradientError);
  expect(() => y.add(x).backward()).toThrow(/retainGraph/);
});
