import { customOp, enableGrad, GradientError, grad, jit, noGrad, ones, ShapeError, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

const leaf = (data) => tensor(data, { requiresGrad: true });

const scaledExp = customOp({
  name: "scaledExp",
  forward(context, x, scale) {
    const y = x.exp().mul(scale);
    context.saveForBackward(y);
    return y;
  },
  backward: (context, g) => [g.mul(context.savedTensors[0]), null],
});

// Its gradient is not its value's: it is `slope` where the input is positive.
const step = customOp({
  forward(context, slope, x) {
    context.slope = slope;
    context.saveForBackward(x.gt(0));
    return x.gt(0).to(x.dtype);
  },
  backward: (context, g) => [null, g.mul(context.savedTensors[0]).mul(context.slope)],
});

const square = customOp({
  forward(context, x) {
    context.saveForBackward(x);
    return x.square();
  },
  backward: ({ savedTensors: [x] }, g) => g.mul(x).mul(2),
});

describe.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("%s", (_, wrap) => {
  test("each call's backward sees what that call saved", async () => {
    const apply = wrap((x) => step(3, x));
    const inputs = [leaf([1, -1]), leaf([-1, 1])];
    for (const y of inputs.map((x) => apply(x))) y.sum().backward();
    expect(await Promise.all(inputs.map((x) => x.grad.toArray()))).toEqual([
      [3, 0],
      [0, 3],
    ]);
  });

  test("a training step runs its backward", async () => {
    const w = leaf(8);
    const train = wrap(() => {
      w.grad = null;
      square(w).backward();
      noGrad(() => w.sub_(w.grad, { alpha: 0.25 }));
    });
    for (let i = 0; i < 3; i++) train();
    expect(await w.item()).toBe(1);
  });

  test("a second derivative flows through saved arguments and results", async () => {
    const x = leaf(0);
    const [first] = grad(wrap((z) => scaledExp(z, 3).add(square(z)))(x), x, { createGraph: true });
    expect([await first.item(), await grad(first, x)[0].item()]).toEqual([3, 5]);
  });
});

test("backward runs once for several results, with zeros for the unused", async () => {
  const seen = [];
  const three = customOp({
    forward: (_, x) => [x, x.mul(2), x.mul(3)],
    backward(_, ...grads) {
      seen.push(...grads);
      return grads[0].add(grads[1]);
    },
  });
  const x = leaf(1);
  const [a, b] = three(x);
  a.mul(5).add(b).backward();
  expect(await Promise.all([...seen, x.grad].map((each) => each.item()))).toEqual([5, 1, 0, 6]);
});

test("saved tensors keep their values, whatever is updated or disposed", async () => {
  const x = leaf(3);
  const input = x.clone();
  const y = square(input);
  input.mul_(10).dispose();
  y.backward();
  expect(await x.grad.item()).toBe(6);
});

test("backward may run a pass of its own", async () => {
  const recomputed = customOp({
    forward(context, x) {
      context.saveForBackward(x);
      return x.square();
    },
    backward({ savedTensors }, g) {
      const x = savedTensors[0].detach().requiresGrad_();
      return grad(
        enableGrad(() => x.square()),
        x,
        { gradOutputs: g },
      );
    },
  });
  const x = leaf(3);
  recomputed(x).mul(2).backward();
  expect(await x.grad.item()).toBe(12);
});

test("a wrong op is refused under its name", () => {
  const run = (backward, forward = (_, a, b) => a.add(b)) =>
    customOp({ name: "mine", forward, backward })(leaf([1, 2]), leaf([3, 4]).clone())
      .sum()
      .backward();
  expect(() => customOp({ forward() {} })).toThrow(/^customOp: /);
  expect(() => run((_, g) => g)).toThrow(/^mine.backward: .* 2 arguments/);
  expect(() => run(() => {})).toThrow(GradientError);
  expect(() => run((_, g) => [g, ones([3])])).toThrow(ShapeError);
  expect(() => run((_, g) => [g, 1])).toThrow(/^mine.backward: expected a tensor/);
  expect(() => run(async (_, g) => [g, g])).toThrow(/^mine.backward: .*promise/);
  expect(() =>
    run(
      () => [],
      () => 1,
    ),
  ).toThrow(/^mine.forward: expected a tensor/);
  expect(() =>
    run(
      () => [],
      (_, a, b) => b.add_(a),
    ),
  ).toThrow(/^mine.forward: it updated/);
});
