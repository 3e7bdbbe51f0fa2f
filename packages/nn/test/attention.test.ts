import { reference } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { F, MultiheadAttention } from "@weft/nn";
import { attend } from "@weft/nn/internal";
import { wasm } from "@weft/runtime-wasm";
import { arange, dim, einsum, grad, inspect, jit, ones, profile, shard, stats, tensor, where } from "@weft/tensor";
import { expect, test } from "vitest";
import { effort, isFull } from "../../../tools/repo/src/effort.mjs";
import { choicesFor } from "../../conformance/dist/random/choices.js";
import {
  attentionCases,
  checkAttention,
  checkInBlocks,
  expectClose,
  formula,
  inBlocks,
  isFused,
  numbers,
} from "./support/attention-cases.js";

const filledWith = (shape, salt, options) => tensor(numbers(shape, salt), { shape, ...options });
const operands = (shape, options) => [0, 1, 2].map((salt) => filledWith(shape, salt, options));

const shared = await wasm({ threads: 1 });

test.each(Object.keys(attentionCases))("in blocks, it agrees with its formula: %s", async (name) => {
  await checkInBlocks(name, shared);
  // PyTorch's cases are small, so they check the whole form in every run.
  if (isFull) await checkAttention(attentionCases[name], shared);
});

test.each(Array.from({ length: effort(3, 200) }, (_, i) => i))(
  "random attention %i agrees with its formula",
  async (stream) => {
    const { below, pick } = choicesFor(1, stream);
    const [queries, keys, width, valueWidth] = [40, 40, 12, 12].map((most) => 1 + below(most));
    const batch = pick([[], [3], [2, 2], [9]]);
    const shape = [...batch, queries, keys].slice(below(batch.length + 2)).map((size) => pick([size, size, 1]));
    const maskOf = pick([undefined, undefined, (x) => x, (x) => x.gt(-0.6), (x) => where(x.gt(-0.6), x, -Infinity)]);
    const isTurned = below(3) === 0;
    const matrices = [
      [queries, width],
      [keys, width],
      [keys, valueWidth],
    ];
    const given = {
      shapes: matrices.map((matrix) => [...batch, ...(isTurned ? matrix.toReversed() : matrix)]),
      view: (...all) => all.map((x) => (isTurned ? x.transpose(-1, -2) : x)),
      mask: maskOf && ((device) => maskOf(filledWith(shape, stream, { device }))),
      lead: pick([undefined, 0, Math.max(0, keys - queries), below(5)]),
      // With one key to see, a query's gradient is 0.
      least: 1,
    };
    const blocking = {
      strip: pick([1, 4, 8, 16]),
      block: pick([1, 5, 16, Infinity]),
      threads: pick([undefined, 1, 8, 8]),
    };
    await checkAttention(given, inBlocks(shared, blocking).device);
  },
);

test.each([
  ["a CPU", reference(), { strip: 4, block: 4, threads: 8 }],
  [
    "a CPU with no local memory",
    reference({ target: { ...shared.renderer.target, maxLocalBytes: 0 } }),
    { strip: 4, block: 4, threads: 3 },
  ],
  ["a GPU", reference({ renderer: wgslRenderer() })],
])("in blocks for %s, it races on nothing and stays in range", (_, device, blocking) =>
  checkInBlocks("a mask that is a transposed and expanded view", device, blocking),
);

/** A device's peak bytes over a forward and a backward pass of so many positions. */
async function peakBytes(length, attention) {
  const device = await wasm({ threads: 1 });
  const [q, k, v] = operands([2, length, 8], { device, requiresGrad: true });
  attention(q, k, v).square().sum().backward();
  await Promise.all([q, k, v].map((x) => x.grad.data()));
  return stats(device).peakBytes;
}

test.each([
  ["causal attention", (q, k, v) => F.scaledDotProductAttention(q, k, v, { isCausal: true })],
  [
    "attention under an expanded mask",
    (q, k, v) => {
      const [, length] = q.shape;
      const row = tensor(numbers([length]), { device: q.device }).gt(0);
      return F.scaledDotProductAttention(q, k, v, { attnMask: row.expand([2, length, length]) });
    },
  ],
  [
    "attention under a mask that is made of positions",
    (q, k, v) => {
      const places = arange(q.size(1), { device: q.device });
      return F.scaledDotProductAttention(q, k, v, { attnMask: places.unsqueeze(1).sub(places).abs().lt(50) });
    },
  ],
  [
    "a causal MultiheadAttention",
    (q, k, v) => {
      const layer = new MultiheadAttention(8, 1, { batchFirst: true, device: q.device });
      const keyPaddingMask = tensor(numbers(k.shape.slice(0, 2)), { shape: k.shape.slice(0, 2), device: q.device });
      return layer.forward(q, k, v, { isCausal: true, keyPaddingMask, needWeights: false })[0];
    },
  ],
])("the peak memory of %s, forward and backward, is linear in the length", async (_, attention) => {
  const [short, long] = [await peakBytes(511, attention), await peakBytes(2044, attention)];
  expect(long).toBeLessThan(4.1 * short);
  // Less than a byte for each score.
  expect(long).toBeLessThan((2 * 2048 * 2048) / 2);
});

test("a new length compiles nothing", async () => {
  const device = await wasm({ threads: 1 });
  async function compiledFor(queries, keys) {
    const before = stats(device).kernelsCompiled;
    const [q, k, v] = [queries, keys, keys].map((n, i) => filledWith([2, n, 8], i, { device, requiresGrad: true }));
    const result = F.scaledDotProductAttention(q, k, v, { isCausal: true });
    result.backward({ gradient: filledWith(result.shape, 3, { device }) });
    await q.grad.data();
    return stats(device).kernelsCompiled - before;
  }
  expect(await compiledFor(400, 410)).toBeGreaterThan(0);
  await compiledFor(421, 500);
  for (const lengths of [
    [512, 512],
    [17, 2001],
    [901, 17],
    [333, 777],
  ])
    expect(await compiledFor(...lengths)).toBe(0);
});

test("a causal attention does about half the work, and its gradient takes five products", async () => {
  const inputs = operands([2, 1024, 16], { device: shared, requiresGrad: true });
  await Promise.all(inputs.map((x) => x.realize()));
  async function flopsOf(isCausal) {
    const { kernels } = await profile(() =>
      grad(
        F.scaledDotProductAttention(...inputs, { isCausal })
          .square()
          .sum(),
        inputs,
      ),
    );
    return ["attention", "attention_backward"].map((name) => kernels.find((kernel) => kernel.name === name).flops);
  }
  const [whole, causal] = [await flopsOf(false), await flopsOf(true)];
  const product = 2 * 2 * 1024 * 1024 * 16;
  expect(whole.map((flops) => Math.floor(flops / product))).toEqual([2, 5]);
  for (const [i, flops] of causal.entries()) expect(flops / whole[i]).toBeCloseTo(0.52, 1);
});

test("a new width gets kernels of its own, and not ones for any width", async () => {
  const device = await wasm({ threads: 1 });
  const compiled = [];
  for (const width of [4, 8, 12]) {
    const before = stats(device).kernelsCompiled;
    await F.scaledDotProductAttention(...operands([2, 100, width], { device })).realize();
    compiled.push(stats(device).kernelsCompiled - before);
  }
  expect(compiled).toEqual([1, 1, 1]);
});

test("a dynamic width gives the scale of each call", async () => {
  const attention = (x) => F.scaledDotProductAttention(x, x, x);
  const f = jit(attention, { dynamic: [{ 1: dim("width", { max: 8 }) }] });
  for (const width of [4, 1, 7]) {
    const x = arange(3 * width)
      .sin()
      .reshape([3, width]);
    expect(await f(x).sub(attention(x)).abs().amax().item()).toBeLessThan(1e-6);
  }
});

test("under jit it gives the same, and so do the gradients through a jitted call", async () => {
  const inputs = operands([2, 100, 4], { requiresGrad: true });
  const settings = { scale: 1, lead: 0 };
  const attention = (q, k, v) => attend(q.transpose(0, 1).transpose(0, 1), k, v, settings);
  expect(isFused(attention(...inputs))).toBe(true);
  const [got, want] = [jit(attention)(...inputs), formula(...inputs, settings)].map((result) => [
    result,
    ...grad(result.square().sum(), inputs),
  ]);
  for (const [i, each] of got.entries()) await expectClose(each, want[i]);
});

test("reading each gradient in turn runs the attention and its gradient once", async () => {
  const inputs = operands([8, 100, 4], { device: shared, requiresGrad: true });
  const result = F.scaledDotProductAttention(...inputs, { isCausal: true });
  await result.data();
  const [first, ...others] = grad(result, inputs, { gradOutputs: inputs[0].detach() });
  expect(inspect(first).filter(({ name }) => name.startsWith("attention")).length).toBe(1);
  await first.data();
  const before = stats(shared).kernelsLaunched;
  for (const each of others) await each.data();
  expect(stats(shared).kernelsLaunched).toBe(before);
});

test("its gradients can be differentiated", async () => {
  const inputs = [4, 2, 2].map((heads, i) => filledWith([heads, 6, 4], i, { requiresGrad: true }));
  const mask = filledWith([6, 6], 4).gt(0);
  const [got, want] = [attend, formula].map((attention) => {
    const loss = attention(...inputs, { scale: 0.5, mask, isGrouped: true })
      .square()
      .sum();
    const [a, b, c] = grad(loss, inputs, { createGraph: true }).map((each) => each.square().sum());
    return grad(a.add(b).add(c), inputs);
  });
  for (const [i, each] of got.entries()) await expectClose(each, want[i]);
});

test.each([
  ["whole", shared],
  ["in blocks", inBlocks(shared, { strip: 8, block: 4, threads: 8 }).device],
])("%s, a NaN spoils the queries that see it, and no others", async (_, device) => {
  const [q, , v] = operands([12, 4], { device });
  const k = tensor(numbers([12, 4]).with(4 * 9, NaN), { shape: [12, 4], device });
  const rows = await attend(q, k, v, { scale: 1, lead: 0 }).toArray();
  expect(rows.map((row) => row.filter(Number.isNaN).length)).toEqual([0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 4, 4]);
});

test.each([
  ["causal", (length) => ({ lead: 0, isGrouped: true, mask: arange(length, { device: shared }).ne(3) }), 0],
  ["after earlier keys", () => ({ lead: 5, isGrouped: true }), 5],
])("under `dynamic`, one set of kernels serves all lengths and batches: %s", async (_, settingsFor, earlier) => {
  const [batch, length] = [dim("batch", { max: 8 }), dim("length", { max: 100_000 })];
  const resultsBy =
    (attention) =>
    (...given) => {
      const inputs = given.map((x) => x.detach().requiresGrad_(true));
      const result = attention(...inputs, { scale: 0.5, ...settingsFor(given[0].size(2)) });
      return [result.detach(), ...grad(result.square().sum(), inputs)];
    };
  const ofKeys = { 0: batch, 2: length.add(earlier) };
  const f = jit(resultsBy(attend), { dynamic: [{ 0: batch, 2: length }, ofKeys, ofKeys] });
  const compiled = [];
  for (const [rows, count] of [
    [2, 40],
    [1, 2],
    [3, 65],
    [1, 16],
    [5, 129],
    [1, 300],
  ]) {
    const inputs = [4, 2, 2].map((heads, i) =>
      filledWith([rows, heads, count + (i && earlier), 4], i, { device: shared }),
    );
    const before = stats(shared).kernelsCompiled;
    const got = f(...inputs);
    await Promise.all(got.map((each) => each.realize()));
    compiled.push(stats(shared).kernelsCompiled - before);
    const want = resultsBy(formula)(...inputs.map((x) => x.to("float64")));
    for (const [i, each] of got.entries()) await expectClose(each, want[i], 2e-5);
  }
  expect(compiled.slice(1)).toEqual([0, 0, 0, 0, 0]);
});

test.each([
  [1, 2],
  [1, 8],
  [32, 8],
])(
  "%i queries in %i heads over the start of a cache cost as its length, and copy none of it",
  async (queries, heads) => {
    const device = await wasm({ threads: 1 });
    const [keys, values] = [1, 2].map((salt) => filledWith([1, 2, 4096, 64], salt, { device }));
    const query = filledWith([1, heads, queries, 64], 0, { device });
    const over = (attention) => (q, k, v, n) =>
      attention(q, k.narrow(2, 0, n), v.narrow(2, 0, n), { scale: 0.125, isGrouped: true });
    const f = jit(over(attend), { dynamic: [null, null, null, dim("n", { max: 4096 })] });
    await f(query, keys, values, 1).realize();
    const { peakBytes } = stats(device);
    const flopsAt = async (n) =>
      (await profile(() => f(query, keys, values, n))).kernels.reduce((sum, { flops }) => sum + flops, 0);
    expect((await flopsAt(4096)) / (await flopsAt(512))).toBeCloseTo(8, 0);
    expect(stats(device).peakBytes - peakBytes).toBeLessThan((4 * keys.numel()) / 4);
    await expectClose(f(query, keys, values, 77), over(formula)(query, keys, values, 77));
  },
);

const T = (x) => x.transpose(-1, -2);
// biome-ignore format: a case a line
const writtenOut = {
  "a product, a scale and a softmax": [(q, k) => q.matmul(T(k)).mul(0.5)],
  "a scaled query, and padding added": [(q, k) => q.mul(0.5).matmul(T(k)).add(k.slice(null, [0, 1], null, 0).unsqueeze(2))],
  "a division, and a triangle filled with -Infinity": [(q, k) => q.matmul(T(k)).div(2).maskedFill(ones([96, 96]).tril().eq(0), -Infinity)],
  "a finite fill, which leaves a query with no key all of them": [(q, k) => where(ones([96, 96]).tril(-1).eq(1), q.matmul(T(k)), -1e9)],
  "heads that join the batch": [(q, k) => q.flatten(0, 1).matmul(T(k.flatten(0, 1))).reshape([2, 2, 96, 96]).add(k.sum(-1).unsqueeze(2)).flatten(0, 1), (w, v) => w.matmul(v.flatten(0, 1))],
  einsum: [(q, k) => einsum("bhqd,bhkd->bhqk", q, k).mul(0.5), (w, v) => einsum("bhqk,bhkd->bqhd", w, v)],
};

test.each(Object.keys(writtenOut))("written out, it is recognised: %s", async (name) => {
  const [scoresOf, mix = (weights, v) => weights.matmul(v)] = writtenOut[name];
  const [q, k, v] = operands([2, 2, 96, 4]);
  const result = mix(scoresOf(q, k).softmax(-1), v);
  expect(isFused(result)).toBe(true);
  await expectClose(result, mix(await scoresOf(q, k).softmax(-1).realize(), v));
});

test("written out, it is left alone if its weights are needed too", () => {
  const [q, k, v] = operands([2, 2, 96, 4]);
  const weights = q.matmul(T(k)).softmax(-1);
  expect(isFused(weights.matmul(v).sum().add(weights.square().sum()))).toBe(false);
});

test("one query, dropout, a mask with a gradient, and a mesh need no blocks", async () => {
  const [q, k, v] = operands([2, 512, 4]);
  const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
  expect(isFused(F.scaledDotProductAttention(q, k, v))).toBe(true);
  expect(isFused(F.scaledDotProductAttention(q.narrow(1, 0, 1), k, v))).toBe(false);
  expect(isFused(F.scaledDotProductAttention(q, k, v, { dropoutP: 0.5 }))).toBe(false);
  const attnMask = filledWith([512], 3, { requiresGrad: true });
  F.scaledDotProductAttention(q, k, v, { attnMask }).square().sum().backward();
  expect(await attnMask.grad.abs().sum().item()).toBeGreaterThan(0);
  const [got, want] = [(x) => shard(x, devices, { dim: 0 }), (x) => x.detach()].map((place) => {
    const inputs = [q, k, v].map((x) => place(x).requiresGrad_(true));
    const result = F.scaledDotProductAttention(...inputs, { isCausal: true });
    return [result, ...grad(result.square().sum(), inputs)];
  });
  for (const [i, each] of got.entries()) await expectClose(each, want[i]);
});
