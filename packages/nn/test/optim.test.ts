import { Adam, AdamW, clipGradNorm_, LambdaLR, loadSafetensors, SGD, saveSafetensors } from "@weft/nn";
import { GradientError, jit, noGrad, stats, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

/** Minimises w², whose gradient is 2w, from w = 1. */
function problem(Optimizer, options, wrap, dtype = "float32") {
  const w = tensor([1], { dtype, requiresGrad: true });
  const optimizer = new Optimizer([w], options);
  let traces = 0;
  const step = wrap(() => {
    traces++;
    optimizer.zeroGrad();
    w.square().sum().backward();
    optimizer.step();
  });
  const next = () => {
    step();
    return w.item();
  };
  return { w, optimizer, next, traces: () => traces };
}

/** Adam as its paper states it, in float64. */
function adamSteps(count, { lr, betas: [beta1, beta2] = [0.9, 0.999], eps = 1e-8, weightDecay = 0 }) {
  let [w, m, v] = [1, 0, 0];
  return Array.from({ length: count }, (_, i) => {
    const g = 2 * w + weightDecay * w;
    [m, v] = [beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g * g];
    w -= (lr * m) / (1 - beta1 ** (i + 1)) / (Math.sqrt(v / (1 - beta2 ** (i + 1))) + eps);
    return w;
  });
}

describe.each([
  ["without jit", (f) => f],
  ["with jit", jit],
])("%s", (_, wrap) => {
  test.each([
    [{ lr: 0.1 }, [0.8, 0.64, 0.512]],
    [{ lr: 0.1, weightDecay: 1 }, [0.7, 0.49, 0.343]],
    // The velocities are 2, 2.6 and 2.38.
    [{ lr: 0.1, momentum: 0.5 }, [0.8, 0.54, 0.302]],
    // The velocities are 2, 2.4 and 2.08.
    [{ lr: 0.1, momentum: 0.5, nesterov: true }, [0.7, 0.44, 0.248]],
  ])("SGD with %j", async (options, expected) => {
    const { next } = problem(SGD, options, wrap);
    for (const value of expected) expect(await next()).toBeCloseTo(value, 6);
  });

  test.each([{ lr: 0.1 }, { lr: 0.05, betas: [0, 0.5], eps: 0.1, weightDecay: 0.3 }])(
    "Adam with %j",
    async (options) => {
      for (const [dtype, digits] of [
        ["float32", 6],
        ["float64", 13],
      ]) {
        const { next } = problem(Adam, options, wrap, dtype);
        for (const value of adamSteps(8, options)) expect(await next()).toBeCloseTo(value, digits);
      }
    },
  );

  test.each([SGD, Adam])("a new learning rate compiles nothing in %o", async (Optimizer) => {
    const { optimizer, next, traces } = problem(Optimizer, { lr: 0.1 }, wrap);
    for (let i = 0; i < 4; i++) await next();
    const { kernelsCompiled } = stats();
    optimizer.lr = 0.01;
    const moved = await next();
    optimizer.lr = 0;
    expect(await next()).toBe(moved);
    expect(stats().kernelsCompiled).toBe(kernelsCompiled);
    expect(traces()).toBe(wrap === jit ? 2 : 6);
  });

  test("a parameter without a gradient takes no step, and Adam does not count one", async () => {
    const [a, b] = [1, 1].map((value) => tensor(value, { requiresGrad: true }));
    const optimizer = new Adam([a, b], { lr: 0.1 });
    const step = wrap((useB) => {
      optimizer.zeroGrad();
      (useB ? b : a).square().backward();
      optimizer.step();
    });
    for (const useB of [false, false, true]) step(useB);
    const [first, second] = adamSteps(2, { lr: 0.1 });
    expect(await a.item()).toBeCloseTo(second, 6);
    expect(await b.item()).toBeCloseTo(first, 6);
    expect(a.grad).toBeNull();
  });

  test.each([
    [SGD, { momentum: 0.9, dampening: 0.5 }],
    [AdamW, { amsgrad: true }],
  ])("%o goes on exactly from a saved state", async (Optimizer, options) => {
    const [first, second] = [0.1, 0.5].map((lr) => problem(Optimizer, { ...options, lr }, wrap));
    for (const run of [first, first, second]) await run.next();
    first.optimizer.lr = 0.003;
    const bytes = saveSafetensors({ w: first.w, ...first.optimizer.stateDict() });
    const expected = [await first.next(), await first.next()];
    const { w, ...state } = loadSafetensors(await bytes).tensors;
    noGrad(() => second.w.copy_(w));
    const loaded = second.optimizer.loadStateDict(state);
    expect(await Promise.all([second.next(), second.next()])).toEqual(expected);
    await loaded;
    expect(second.optimizer.lr).toBe(0.003);
    expect(() => new Adam([second.w, first.w]).loadStateDict(state)).toThrow("state.1.exp_avg is missing");
  });

  test("Adam's eps does not vanish for a float16 parameter", async () => {
    const w = tensor([0, 1], { dtype: "float16", requiresGrad: true });
    const optimizer = new Adam([w], { lr: 0.25 });
    wrap(() => {
      w.square().sum().backward();
      optimizer.step();
    })();
    expect(await w.toArray()).toEqual([0, 0.75]);
  });
});

test("bad arguments are refused", () => {
  const w = tensor([1], { requiresGrad: true });
  expect(() => new SGD([])).toThrow("SGD: the list of parameters is empty");
  expect(() => new SGD(w)).toThrow("SGD: expected a list of tensors");
  expect(() => new SGD([w, w])).toThrow("SGD: a parameter is in the list twice");
  expect(() => new SGD([w.mul(2)])).toThrow(GradientError);
  expect(() => new SGD([w], 0.1)).toThrow("SGD: expected an options object, but got 0.1");
  expect(() => new SGD([w], { lr: -1 })).toThrow("SGD: lr must be finite and at least 0, but is -1");
  expect(() => new SGD([w], { nesterov: true })).toThrow("SGD: nesterov needs a momentum");
  expect(() => new Adam([w], { betas: [0.9, 1] })).toThrow("Adam: betas must be");
  expect(() => new Adam([w], { learningRate: 1 })).toThrow('Adam: unknown option "learningRate"');
  expect(() => Object.assign(new Adam([w]), { lr: NaN })).toThrow(RangeError);
});

test("a schedule goes on from its state", () => {
  const make = (lr) => new LambdaLR(new SGD([tensor(1, { requiresGrad: true })], { lr }), (epoch) => 1 / (epoch + 2));
  const [first, second] = [make(6), make(1)];
  expect(first.optimizer.lr).toBe(3);
  first.step();
  second.loadStateDict(JSON.parse(JSON.stringify(first.stateDict())));
  expect(second.optimizer.lr).toBe(2);
  second.step();
  expect(second.optimizer.lr).toBe(1.5);
});

test("clipping gives the norm, skips what has no gradient and leaves a short gradient alone", async () => {
  const [a, b, unused] = [0, 0, 0].map((value) => tensor(value, { requiresGrad: true }));
  a.mul(3).add(b.mul(4)).backward();
  expect(await clipGradNorm_([a, b, unused], 10).item()).toBe(5);
  expect(await a.grad.item()).toBe(3);
  expect(await clipGradNorm_([a, b], 3.5, { normType: 1 }).item()).toBe(7);
  expect(await b.grad.item()).toBeCloseTo(2, 5);
});
