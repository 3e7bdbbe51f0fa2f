import { readFileSync } from "node:fs";
import { loadLlm } from "@weft/llm";
import { Adam, F, loadSafetensors, saveSafetensors } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { jit, manualSeed, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { collect, tinyFile } from "./support/tiny.ts";

const device = await wasm({ threads: 1 });
const load = (shape = {}) =>
  loadLlm(tinyFile({ type: "Q8_0", shape: { layers: 1, ...shape } }), { device, contextLength: 32 });
const text = [1, 300, 410, 320, 470, 305, 333];
const replyOf = async (llm) =>
  (await collect(llm.generate(text.slice(0, 3), { temperature: 0, maxTokens: 4, ignoreEos: true }))).tokens;
const logitsOf = async (llm) => (await llm.logits(text)).data();

test("an adapter learns a text on quantised weights, saves, loads and comes off", async () => {
  const llm = await load();
  const [plainReply, plainLogits] = [await replyOf(llm), await logitsOf(llm)];
  manualSeed(1);
  const adapter = llm.addAdapter({ rank: 8, targets: ["attn_v", "ffn_down"] });
  expect(adapter.parameters().map(({ shape }) => shape)).toEqual([
    [8, 32],
    [16, 8],
    [8, 32],
    [32, 8],
  ]);
  // This leaves the untrained adapter's keys and values in the cache.
  expect(await replyOf(llm)).toEqual(plainReply);

  const optimizer = new Adam(adapter.parameters(), { lr: 0.01 });
  const step = jit((tokens) => {
    optimizer.zeroGrad();
    F.crossEntropy(llm.forward(tokens.narrow(0, 0, 6)), tokens.narrow(0, 1, 6)).backward();
    optimizer.step();
  });
  for (let i = 0; i < 150; i++) step(tensor(text, { dtype: "int32", device }));
  expect(await replyOf(llm)).toEqual(text.slice(3));
  const viaCache = await llm.context.logitsAfter(text, true);
  const trained = await logitsOf(llm);
  expect(Math.max(...viaCache.map((logit, i) => Math.abs(logit - trained[6 * 512 + i])))).toBeLessThan(0.01);

  const bytes = await adapter.save();
  llm.adapter = undefined;
  expect([await replyOf(llm), await logitsOf(llm)]).toEqual([plainReply, plainLogits]);
  await llm.loadAdapter(new Blob([bytes]));
  expect(await logitsOf(llm)).toEqual(trained);
});

test("an adapter of format 1 opens", async () => {
  const llm = await load();
  await llm.loadAdapter(readFileSync(new URL("support/adapter-1.safetensors", import.meta.url)));
  expect(await replyOf(llm)).toEqual(text.slice(3));
});

test("an adapter that does not fit is refused, and changes nothing", async () => {
  const [llm, other] = [await load(), await load({ layers: 2, ffn: 64 })];
  const own = llm.addAdapter({ targets: ["attn_q"] });
  const { tensors, metadata } = loadSafetensors(await own.save());
  const refusals = [
    [await saveSafetensors(tensors), /not an adapter that weft saved/],
    [await saveSafetensors(tensors, { metadata: { ...metadata, version: "2" } }), /has version "2"/],
    [await saveSafetensors(tensors, { metadata: { ...metadata, architecture: "qwen2" } }), /is for "qwen2"/],
    [await other.addAdapter({ targets: ["attn_q"] }).save(), /no place for the tensor "blk.1.attn_q.lora_a"/],
    [await other.addAdapter({ targets: ["ffn_up"] }).save(), /blk.0.ffn_up has .* \[32, 32\]/],
  ];
  for (const [bytes, message] of refusals) await expect(llm.loadAdapter(bytes)).rejects.toThrow(message);
  expect(() => Object.assign(llm, { adapter: other.adapter })).toThrow(/this model's addAdapter/);
  expect(() => llm.addAdapter({ targets: ["q_proj"] })).toThrow(/targets must be an array of some of attn_q/);
  expect(llm.adapter).toBe(own);
});
