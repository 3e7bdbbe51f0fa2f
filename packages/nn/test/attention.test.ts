import { reference } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { F, MultiheadAttention } from "@weft/nn";
import { attend } from "@weft/nn/internal";
import { wasm } from "@weft/runtime-wasm";
import { grad, jit, shard, stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { attentionCases, checkAttention, expectClose, isFused, numbers } from "./support/attention-cases.js";

const filledWith = (shape, salt, options) => tensor(numbers(shape, salt), { shape, ...options });
const operands = (shape, options) => [0, 1, 2].map((salt) => filledWith(shape, salt, options));

test.each(Object.keys(attentionCases))("the fused kernels agree with the composed form: %s", (name) =>
  checkAttention(name, undefined),
);

test.each([
  ["a CPU", reference()],
  ["a GPU", reference({ renderer: wgslRenderer() })],
])("as tiled for %s, they race on nothing and stay in range", async (_, device) => {
  await checkAttention("a mask that is a transposed and expanded view", device);
});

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
    "a causal MultiheadAttention",
    (q, k, v) => {
      const layer = new MultiheadAttention(8, 1, { batchFirst: true, device: q.device });
      const keyPaddingMask = tensor(numbers(k.shape.slice(0, 2)), { shape: k.shape.slice(0, 2), device: q.device });
      return layer.forward(q, k, v, { isCausal: true, keyPaddingMask, needWeights: false })[0];
    },
  ],
])("the peak memory of %s, forward and backward, is linear in the length", async (_, attention) => {
  const [short, long] = [await peakBytes(512, attention), await peakBytes(2048, attention)];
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

test("under jit it gives the same, and so do the gradients through a jitted call", async () => {
  const inputs = operands([2, 20, 4], { requiresGrad: true });
  const attention = (fuses) => (q, k, v) =>
    attend(q.transpose(0, 1).transpose(0, 1), k, v, { scale: 1, lead: 0, fuses });
  const [got, want] = [jit(attention(true)), attention(false)].map((f) => {
    const result = f(...inputs);
    return [result, ...grad(result.square().sum(), inputs)];
  });
  for (const [i, each] of got.entries()) await expectClose(each, want[i]);
});

test("its gradients can be differentiated", async () => {
  const inputs = [4, 2, 2].map((heads, i) => filledWith([heads, 6, 4], i, { requiresGrad: true }));
  const mask = filledWith([6, 6], 4).gt(0);
  const [got, want] = [true, false].map((fuses) => {
    const loss = attend(...inputs, { scale: 0.5, mask, isGrouped: true, fuses })
      .square()
      .sum();
    const [a, b, c] = grad(loss, inputs, { createGraph: true }).map((each) => each.square().sum());
    return grad(a.add(b).add(c), inputs);
  });
  for (const [i, each] of got.entries()) await expectClose(each, want[i]);
});

test("a NaN spoils the queries that see it, and no others", async () => {
  const [q, , v] = operands([12, 4]);
  const k = tensor(numbers([12, 4]).with(4 * 9, NaN), { shape: [12, 4] });
  const rows = await attend(q, k, v, { scale: 1, lead: 0, fuses: true }).toArray();
  expect(rows.map((row) => row.filter(Number.isNaN).length)).toEqual([0, 0, 0, 0, 0, 0, 0, 0, 0, 4, 4, 4]);
});

test("what the kernels cannot do is composed", async () => {
  const [q, k, v] = operands([2, 512, 4]);
  const devices = [await wasm({ threads: 1 }), await wasm({ threads: 1 })];
  expect(isFused(F.scaledDotProductAttention(q, k, v))).toBe(true);
  expect(isFused(F.scaledDotProductAttention(q.narrow(1, 0, 1), k, v))).toBe(false);
  expect(isFused(F.scaledDotProductAttention(q, k, v, { dropoutP: 0.5 }))).toBe(false);
  expect(isFused(F.scaledDotProductAttention(...[q, k, v].map((x) => x.to("float64"))))).toBe(false);
  const attnMask = filledWith([512], 3, { requiresGrad: true });
  F.scaledDotProductAttention(q, k, v, { attnMask }).square().sum().backward();
  expect(await attnMask.grad.abs().sum().item()).toBeGreaterThan(0);
  const sharded = [q, k, v].map((x) => shard(x, devices, { dim: 0 }));
  await expectClose(F.scaledDotProductAttention(...sharded), F.scaledDotProductAttention(q, k, v));
});
