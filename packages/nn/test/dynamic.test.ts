// Whole models under `dynamic`, against copies of them that run without `jit`.
import {
  AdamW,
  AdaptiveAvgPool2d,
  BatchNorm2d,
  Conv2d,
  ConvTranspose2d,
  clipGradNorm_,
  Dropout,
  Embedding,
  F,
  Flatten,
  GELU,
  LayerNorm,
  Linear,
  MaxPool2d,
  Module,
  MultiheadAttention,
  ReLU,
  Sequential,
  SGD,
} from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { arange, dim, jit, manualSeed, noGrad, stats, tensor } from "@weft/tensor";
import { expect, test, vi } from "vitest";

function numbers(shape, device, dtype = "float32") {
  const length = shape.reduce((a, b) => a * b);
  const whole = Array.from({ length }, (_, i) => (Math.imul(i + length, 0x9e3779b1) >>> 16) % 10);
  return tensor(dtype === "int32" ? whole : whole.map((x) => x / 5 - 1), { shape, device, dtype });
}

async function expectClose(got, want) {
  expect(got.shape).toEqual(want.shape);
  const [a, b] = [await got.data(), await want.data()];
  expect(Math.max(...a.map((x, i) => Math.abs(x - b[i])))).toBeLessThan(1e-4);
}

class Transformer extends Module {
  constructor(device) {
    super();
    this.tokens = new Embedding(10, 8, { device });
    this.places = new Embedding(256, 8, { device });
    this.norm = new LayerNorm(8, { device });
    this.attention = new MultiheadAttention(8, 2, { batchFirst: true, device });
    this.mlp = new Sequential(
      new Linear(8, 16, { device }),
      new GELU(),
      new Dropout({ p: 0.1 }),
      new Linear(16, 10, { device }),
    );
  }

  forward(ids) {
    const x = this.tokens.forward(ids).add(this.places.forward(arange(ids.size(1), { device: ids.device })));
    const normal = this.norm.forward(x);
    const [mixed] = this.attention.forward(normal, normal, normal, { isCausal: true, needWeights: false });
    return this.mlp.forward(x.add(mixed));
  }
}

/** A model, and a step that trains it and gives the loss. */
function trainer(build, Optimizer, lossOf, device) {
  manualSeed(1);
  const model = build(device);
  const optimizer = new Optimizer(model.parameters(), { lr: 0.01 });
  const step = (...batch) => {
    optimizer.zeroGrad();
    const loss = lossOf(model, ...batch);
    loss.backward();
    clipGradNorm_(model.parameters(), 1);
    optimizer.step();
    return loss;
  };
  return { model, step };
}

test("a transformer runs and trains on 200 lengths with no trace or compilation after the second call", async () => {
  const device = await wasm({ threads: 1 });
  const lossOf = (model, ids) => F.crossEntropy(model.forward(ids).flatten(0, 1), ids.flip([1]).flatten());
  const [plain, { model, step }] = [undefined, device].map((on) =>
    trainer((to) => new Transformer(to), AdamW, lossOf, on),
  );
  const forward = (ids) => noGrad(() => model.forward(ids));
  const traced = [vi.fn(forward), vi.fn(step)];
  const dynamic = [{ 1: dim("length", { max: 256 }) }];
  const [infer, train] = traced.map((fn) => jit(fn, { dynamic }));
  const compiled = [];
  // 7 and 200 have no common factor, so each length from 1 to 200 comes once: 194, 1, 8 and so on.
  for (let call = 0; call < 200; call++) {
    const batchOn = (on) => numbers([2, 1 + ((call * 7 + 193) % 200)], on, "int32");
    const ids = batchOn(device);
    expect((await infer(ids).realize()).shape).toEqual([...ids.shape, 10]);
    manualSeed(call);
    const loss = train(ids);
    manualSeed(call);
    if (call < 3) await expectClose(loss, plain.step(batchOn()));
    else expect(await loss.item()).toBeGreaterThan(0);
    compiled.push(stats(device).kernelsCompiled);
  }
  expect(traced.map(({ mock }) => mock.calls.length)).toEqual([2, 2]);
  expect(compiled.at(-1)).toBe(compiled[1]);

  for (const length of [1, 37]) {
    const ids = numbers([2, length], device, "int32");
    const [got, want] = [infer, forward].map((fn) => {
      manualSeed(length);
      return fn(ids);
    });
    await expectClose(got, want);
  }
});

const convnet = (device) =>
  new Sequential(
    new Conv2d(2, 3, 3, { padding: 1, stride: 2, device }),
    new BatchNorm2d(3, { device }),
    new ReLU(),
    new ConvTranspose2d(3, 2, 2, { stride: 2, device }),
    new MaxPool2d(2, { ceilMode: true }),
    new AdaptiveAvgPool2d(2),
    new Flatten(),
    new Linear(8, 10, { device }),
  );

test("a convolutional net trains on any batch and image size as it does without jit", async () => {
  const device = await wasm({ threads: 1 });
  const lossOf = (model, x, labels) => F.crossEntropy(model.forward(x), labels);
  const [plain, own] = [undefined, device].map((on) => trainer(convnet, SGD, lossOf, on));
  const [batch, height, width] = ["batch", "height", "width"].map((name) => dim(name, { max: 64 }));
  const step = jit(own.step, { dynamic: [[batch, null, height, width], [batch]] });
  const compiled = new Set();
  for (const [count, ...image] of [
    [3, 8, 6],
    [1, 5, 11],
    [4, 1, 2],
  ]) {
    const batchOn = (on) => [numbers([count, 2, ...image], on), numbers([count], on, "int32")];
    await expectClose(step(...batchOn(device)), plain.step(...batchOn()));
    compiled.add(stats(device).kernelsCompiled);
  }
  expect(compiled.size).toBe(1);
  const wanted = plain.model.stateDict();
  for (const [key, got] of Object.entries(own.model.stateDict())) {
    if (got.dtype.kind === "float") await expectClose(got, wanted[key]);
  }
  expect(() => step(numbers([1, 2, 1, 1], device), numbers([1], device, "int32"))).toThrow(
    /^batchNorm: .* more than one value/,
  );
});

test("MultiheadAttention takes masks and appended keys at any lengths", async () => {
  const layer = new MultiheadAttention(4, 2, { addBiasKv: true });
  const attend = (q, kv, keyPaddingMask, attnMask) =>
    noGrad(() => layer.forward(q, kv, kv, { keyPaddingMask, attnMask }));
  const [batch, queries, keys] = ["batch", "queries", "keys"].map((name) => dim(name, { max: 32 }));
  const f = jit(attend, {
    dynamic: [
      [queries, batch],
      [keys, batch],
      [batch, keys],
      [queries, keys],
    ],
  });
  for (const [b, l, s] of [
    [2, 3, 5],
    [1, 1, 1],
  ]) {
    const args = [
      [l, b, 4],
      [s, b, 4],
      [b, s],
      [l, s],
    ].map((shape) => numbers(shape));
    const [got, want] = [f(...args), attend(...args)];
    for (const i of [0, 1]) await expectClose(got[i], want[i]);
  }
});

test("a scale factor that does not round as a fraction does is refused for a dynamic size", () => {
  const f = jit((x) => F.interpolate(x, { scaleFactor: Math.SQRT2 }), { dynamic: [{ 2: dim("n", { max: 64 }) }] });
  expect(() => f(numbers([1, 1, 4]))).toThrow(/^interpolate: .* give size instead/);
});
