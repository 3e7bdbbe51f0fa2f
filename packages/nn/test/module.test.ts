import { Adam, Conv2d, ConvTranspose2d, F, Linear, Module } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { jit, manualSeed, ones, randn, ShapeError, tensor, zeros } from "@weft/tensor";
import { expect, test } from "vitest";

class Net extends Module {
  layers = [new Linear(2, 8), new Linear(8, 2, { bias: false })];
  gain = ones([1], { requiresGrad: true });
  offset = zeros([1]);

  forward(x) {
    return this.layers[1].forward(this.layers[0].forward(x).tanh()).mul(this.gain).add(this.offset);
  }
}

const names = (module) => module.namedParameters().map(([name]) => name);
const PARAMETERS = ["gain", "layers.0.weight", "layers.0.bias", "layers.1.weight"];

test("parameters and buffers have PyTorch's keys, in its order", () => {
  expect(names(new Net())).toEqual(PARAMETERS);
  expect(Object.keys(new Net().stateDict())).toEqual(PARAMETERS.toSpliced(1, 0, "offset"));
});

test("a shared layer, a frozen parameter, a kept result and a link to the parent change no parameters", () => {
  const net = new Net();
  net.again = net.layers[0];
  net.layers[0].parent = net;
  net.layers[1].weight.requiresGrad_(false);
  net.last = net.forward(ones([2]));
  expect(names(net)).toEqual(PARAMETERS);
  expect(Object.keys(net.stateDict())).toContain("again.weight");
});

test("zeroGrad clears every gradient", () => {
  const net = new Net();
  net
    .forward(ones([2]))
    .sum()
    .backward();
  expect(net.parameters().every(({ grad }) => grad !== null)).toBe(true);
  net.zeroGrad();
  expect(net.parameters().every(({ grad }) => grad === null)).toBe(true);
});

test("train and eval reach the children, and take effect under jit", async () => {
  const net = new Net();
  const f = jit((x) => x.mul(net.layers[1].training ? 2 : 3));
  const results = [];
  for (const mode of ["train", "eval", "train"]) {
    expect(net[mode]()).toBe(net);
    results.push(await f(tensor(1)).item());
  }
  expect(results).toEqual([2, 3, 2]);
});

test("a state is a snapshot, and loading it reaches jitted functions", async () => {
  manualSeed(1);
  const net = new Net();
  const [x, y] = [randn([16, 2]), tensor(Int32Array.from({ length: 16 }, (_, i) => i % 2))];
  const optimizer = new Adam(net.parameters(), { lr: 0.05 });
  const step = jit(() => {
    optimizer.zeroGrad();
    const loss = F.crossEntropy(net.forward(x), y);
    loss.backward();
    optimizer.step();
    return loss;
  });
  const start = net.stateDict();
  const first = await step().item();
  for (let i = 0; i < 200; i++) step();
  expect(await step().item()).toBeLessThan(first / 2);
  net.loadStateDict(start);
  expect(await step().item()).toBe(first);
});

test("a state that does not fit lists every mismatch and changes nothing", async () => {
  const net = new Net();
  const { offset: _, ...state } = { ...net.stateDict(), gain: zeros([1]), extra: ones([1]) };
  const attempt = () => net.loadStateDict({ ...state, "layers.0.bias": zeros([3]) });
  expect(attempt).toThrow(ShapeError);
  expect(attempt).toThrow("layers.0.bias has shape [3], not [8]; offset is missing; extra is unexpected");
  expect(await net.gain.item()).toBe(1);
  expect(net.loadStateDict(state, { strict: false })).toEqual({ missingKeys: ["offset"], unexpectedKeys: ["extra"] });
  expect(await net.gain.item()).toBe(0);
});

test.each([
  ["Linear", () => new Linear(36, 200), [200, 36]],
  ["ConvTranspose2d", () => new ConvTranspose2d(100, 200, [2, 9], { groups: 100 }), [100, 2, 2, 9]],
  ["Conv2d", () => new Conv2d(12, 200, [2, 3], { groups: 2 }), [200, 6, 2, 3]],
])("%s starts uniform within one over the root of its fan-in", async (_, make, shape) => {
  manualSeed(2);
  const { weight, bias } = make();
  expect([weight.shape, bias.shape]).toEqual([shape, [200]]);
  for (const values of [weight, bias]) {
    expect(await values.abs().max().item()).toBeLessThanOrEqual(Math.fround(1 / 6));
    expect(await values.max().item()).toBeGreaterThan(0.15);
    expect(await values.min().item()).toBeLessThan(-0.15);
  }
});

test("Conv2d passes its options on, and checks them when it is made", () => {
  expect(new Conv2d(1, 2, 3, { stride: 2, padding: 1 }).forward(ones([1, 8, 8])).shape).toEqual([2, 4, 4]);
  expect(() => new Conv2d(3, 4, 3, { groups: 2 })).toThrow("Conv2d: inChannels is 3");
  expect(() => new Conv2d(1, 1, 3, { stride: 2, padding: "same" })).toThrow('Conv2d: padding "same"');
  expect(() => new Linear(2)).toThrow("Linear: outFeatures must be a whole number");
});

test("a state of another dtype or device loads, into a buffer that is a view too", async () => {
  const net = new Net();
  net.offset = zeros([1, 1]).reshape([1]);
  const device = await wasm({ threads: 1 });
  net.loadStateDict({ ...net.stateDict(), offset: tensor([3], { device, dtype: "float64" }) });
  expect([await net.offset.item(), net.offset.dtype.name, net.offset.device]).toEqual([3, "float32", net.gain.device]);
  net.loadStateDict({ gain: net.offset, offset: net.gain }, { strict: false });
  expect([await net.gain.item(), await net.offset.item()]).toEqual([3, 1]);
});

test("`to` works in place: gradients, optimizers and jitted steps follow, there and back", async () => {
  async function run(targets) {
    manualSeed(3);
    const net = Object.assign(new Net(), { count: zeros([], { dtype: "int32" }) });
    const optimizer = new Adam(net.parameters(), { lr: 0.1 });
    const step = jit(() => {
      optimizer.step();
      optimizer.zeroGrad();
      const { dtype, device } = net.gain;
      net
        .forward(ones([2], { dtype, device }))
        .square()
        .sum()
        .backward();
    });
    step();
    for (const target of targets(net.gain.device)) {
      step();
      expect(net.to(target)).toBe(net);
      const moved = [
        ...net.parameters().flatMap((p) => [p, p.grad]),
        net.offset,
        ...Object.values(optimizer.stateDict()),
      ];
      expect(moved.every(({ dtype, device }) => dtype.name === target || device === target)).toBe(true);
      optimizer.lr /= 2;
    }
    step();
    expect(net.count.dtype.name).toBe("int32");
    return net.gain.item();
  }
  const other = await wasm({ threads: 1 });
  const stayed = await run((home) => [home, home, home, home]);
  expect(await run((home) => [other, home, "float64", "float32"])).toBeCloseTo(stayed, 5);
  expect(() => new Net().to("int32")).toThrow("to: a module's dtype must be float");
});
