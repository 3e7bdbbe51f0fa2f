// What the recorded cases cannot show: how layers start, their modes under jit, and their memory.
import {
  BatchNorm,
  BatchNorm2d,
  Dropout,
  Embedding,
  Flatten,
  GRU,
  LayerNorm,
  Linear,
  LSTM,
  MaxPool2d,
  MultiheadAttention,
  ReLU,
  Sequential,
} from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { dim, grad, jit, manualSeed, noGrad, ones, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

const extent = async (x) => Math.max(...(await x.data()).map(Math.abs));

test("layers start as PyTorch's do", async () => {
  manualSeed(1);
  const [attention, lstm, norm] = [new MultiheadAttention(24, 2), new LSTM(4, 25), new LayerNorm(2)];
  expect(await extent(attention.in_proj_weight)).toBeCloseTo(0.25, 2);
  expect([await extent(attention.in_proj_bias), await extent(attention.out_proj.bias)]).toEqual([0, 0]);
  for (const parameter of lstm.parameters()) expect(await extent(parameter)).toBeCloseTo(0.2, 1);
  expect(await Promise.all(norm.parameters().map((p) => p.toArray()))).toEqual([
    [1, 1],
    [0, 0],
  ]);
  const { weight } = new Embedding(200, 30, { paddingIdx: -1 });
  expect(await weight.std().item()).toBeCloseTo(1, 1);
  expect(await extent(weight.slice(199))).toBe(0);
});

test("an LSTM trains at any length and batch with one trace and one set of kernels", async () => {
  const device = await wasm({ threads: 1 });
  const lstm = new LSTM(2, 3, { device, batchFirst: true });
  const step = (x) => grad(lstm.forward(x)[0].square().sum(), lstm.weight_hh_l0)[0];
  const jitted = jit(step, { dynamic: [{ 0: dim("batch", { max: 4 }), 1: dim("time", { max: 500 }) }] });
  const inputs = [
    [2, 3],
    [1, 1],
    [4, 500],
    [3, 7],
  ].map((sizes) => ones([...sizes, 2], { device }));
  await Promise.all([...inputs.map((x) => x.realize()), jitted(inputs[0]).realize()]);
  const { kernelsCompiled } = stats(device);
  const found = await Promise.all(inputs.map((x) => jitted(x).data()));
  expect(stats(device).kernelsCompiled).toBe(kernelsCompiled);
  expect([...found[3]]).toEqual(Array.from(await step(inputs[3]).data(), (value) => expect.closeTo(value, 4)));
});

test("a Sequential numbers or names its layers, counting those with no tensors", () => {
  const numbered = new Sequential(new MaxPool2d(2), new Flatten(), new Linear(4, 3), new ReLU()).append(
    new Linear(3, 1),
  );
  expect(Object.keys(numbered.stateDict())).toEqual(["2.weight", "2.bias", "4.weight", "4.bias"]);
  expect(numbered.forward(ones([5, 1, 4, 4])).shape).toEqual([5, 1]);
  const named = new Sequential({ first: numbered[2], last: new Sequential([numbered[4]]) });
  expect(named.namedModules().map(([key]) => key)).toEqual(["", "first", "last", "last.0"]);
  expect(named.forward(ones([4])).shape).toEqual([1]);
});

test("statistics and modes under jit are those without it", async () => {
  async function run(wrap) {
    manualSeed(2);
    const model = new Sequential(new BatchNorm(2, { momentum: null }), new Dropout(0.5));
    let traces = 0;
    const forward = wrap((x) => {
      traces++;
      return model.forward(x);
    });
    const seen = [];
    for (const [i, training] of [true, true, false, true, false].entries()) {
      model.train(training);
      seen.push(
        await forward(
          tensor([
            [i, 1],
            [2 * i + 2, 5],
          ]),
        ).toArray(),
      );
    }
    return { traces, seen, buffers: await Promise.all(model.buffers().map((buffer) => buffer.toArray())) };
  }
  const plain = await run((f) => f);
  expect(plain.buffers).toEqual([[3, 3], [expect.closeTo(19 / 3, 5), 8], 3n]);
  expect(await run(jit)).toEqual({ ...plain, traces: 4 });
});

test.each([true, false])("without jit, running statistics pin no batch (gradients: %s)", async (learns) => {
  const device = await wasm({ threads: 1 });
  const norm = new BatchNorm2d(4, { device });
  for (let i = 0; i < 12; i++) {
    const x = tensor(new Float32Array(2 ** 16).fill(i), { shape: [16, 4, 32, 32], device });
    const y = learns ? norm.forward(x) : noGrad(() => norm.forward(x));
    await y.realize();
    const { liveBytes } = stats(device);
    x.dispose();
    // With gradients the tape holds the batch until the backward pass.
    if (!learns) expect(stats(device).liveBytes).toBe(liveBytes - 2 ** 18);
    else {
      y.backward(y);
      await norm.weight.grad.realize();
    }
    y.dispose();
  }
  expect(await norm.numBatchesTracked.item()).toBe(12n);
});

test("the steps of a recurrent layer share their kernels, and gradients flow through a jitted one", async () => {
  async function run(length, wrap) {
    manualSeed(3);
    const device = await wasm({ threads: 1 });
    const gru = new GRU(1, 2, { device });
    const x = ones([length, 1], { device, requiresGrad: true });
    wrap((input) => gru.forward(input)[0])(x)
      .sum()
      .backward();
    return { grad: await x.grad.data(), kernels: stats(device).kernelsCompiled };
  }
  const [short, long, jitted] = [await run(6, (f) => f), await run(40, (f) => f), await run(6, jit)];
  expect(long.kernels).toBeLessThan(1.5 * short.kernels);
  expect([...jitted.grad]).toEqual([...short.grad].map((value) => expect.closeTo(value, 6)));
});

// biome-ignore format: a case a line
test.each([
  ["BatchNorm2d: the input needs 4 dims", () => new BatchNorm2d(2).forward(ones([2, 2]))],
  ["Dropout: p must be from 0 to 1", () => new Dropout(2)],
  ["Embedding: paddingIdx must be below the 2 rows", () => new Embedding(2, 2, { paddingIdx: 2 })],
  ["GRU: the input must be [time, batch, 2]", () => new GRU(2, 3).forward(ones([4, 1, 3]))],
  ["LSTM: the cell state must have shape [1, 3]", () => new LSTM(2, 3).forward(ones([4, 2]), [ones([1, 3]), ones([3])])],
  ["MultiheadAttention: embedDim is 5", () => new MultiheadAttention(5, 2)],
  ["MultiheadAttention: the query, key and value are [1, 2], [1, 2], [3, 2]", () => new MultiheadAttention(2, 1).forward(ones([1, 2]), ones([1, 2]), ones([3, 2]))],
  ["Sequential: layer 1 must be a module", () => new Sequential(new ReLU(), (x) => x)],
])("%s", (message, attempt) => {
  expect(attempt).toThrow(message);
});
