import { Readable } from "node:stream";
import { loadLlm } from "@weft/llm";
import { wasm } from "@weft/runtime-wasm";
import { stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { randomFolder } from "./support/folder.mjs";
import { gguf } from "./support/gguf.mjs";
import { randomModel } from "./support/make-gguf.mjs";
import { collect, SHAPE, tinyFile } from "./support/tiny.ts";

const device = await wasm({ threads: 1 });
const file = tinyFile();

async function logitsOf(source, options = {}) {
  const llm = await loadLlm(source, { device, ...options });
  const logits = await llm.logits([1, 300, 301]);
  const data = await logits.data();
  logits.dispose();
  llm.dispose();
  return data;
}

test("bytes, a Blob, a Response and a split file are one model, and progress reaches the end", async () => {
  const wanted = await logitsOf(file);
  const { metadata, tensors } = randomModel(SHAPE, "F32");
  const part = (no, own, rest = {}) => gguf({ ...rest, "split.no": no, "split.count": 2 }, own);
  const parts = [part(1, tensors.slice(5)), part(0, tensors.slice(0, 5), metadata)];
  expect(await logitsOf(parts.map((bytes) => new Response(bytes)))).toEqual(wanted);
  expect(await logitsOf(new Response(file))).toEqual(wanted);
  const reports = [];
  expect(await logitsOf(new Blob([file]), { onProgress: (progress) => reports.push(progress) })).toEqual(wanted);
  expect(reports.at(-1)).toEqual({ loaded: file.length, total: file.length });
});

test("the text model of a folder for images and text loads alone", async () => {
  const each = { shape: { ...SHAPE, arch: "gemma3", untied: false }, type: "F32", config: { sliding_window: 2 } };
  const plain = randomFolder(each);
  const config = { model_type: "gemma3", text_config: JSON.parse(plain["config.json"]) };
  const nested = randomFolder(each, (name) => `language_model.${name}`);
  expect(await logitsOf({ ...nested, "config.json": Buffer.from(JSON.stringify(config)) })).toEqual(
    await logitsOf(plain),
  );
});

const withMetadata = (metadata) => () => tinyFile({ metadata });
const withConfig = (config) => () => randomFolder({ shape: SHAPE, type: "F32", config });
const withTensors = (edit) => () => tinyFile({ edit });

test.each([
  ["a cut file", () => file.subarray(0, -1000), /cut short/],
  ["a cut download", () => new Response(file.subarray(0, -1000)), /cut short/],
  ["a page", () => Buffer.from("<!doctype html><title>Not found</title>"), /HTML page/],
  [
    "a pointer",
    () => Buffer.from("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"),
    /Git LFS pointer/,
  ],
  ["an architecture", withMetadata({ "general.architecture": "mamba" }), /"mamba", and weft has only llama, qwen2/],
  ["experts", withMetadata({ "llama.expert_count": 8 }), /llama.expert_count .* is 8/],
  ["a missing size", withMetadata({ "llama.block_count": undefined }), /llama.block_count .* is missing/],
  ["more layers than tensors", withMetadata({ "llama.block_count": 3 }), /lacks the tensor "blk.2.attn_norm.weight"/],
  [
    "fewer layers than tensors",
    withMetadata({ "llama.block_count": 1 }),
    /"blk.1.attn_norm.weight", for which llama has no place/,
  ],
  [
    "a wrong size",
    withMetadata({ "llama.feed_forward_length": 64 }),
    /"blk.0.ffn_gate.weight" is \[32, 32\].* \[64, 32\]/,
  ],
  ["heads that cannot share", withMetadata({ "llama.attention.head_count_kv": 3 }), /3 heads of keys/],
  ["a rope scaling", withMetadata({ "llama.rope.scaling.type": "longrope" }), /rope.scaling.type .* "longrope"/],
  [
    "a cache that is too large",
    withMetadata({ "llama.block_count": 2 ** 20 }),
    /too large for wasm.*lower contextLength/,
  ],
  [
    "a type",
    withTensors((all) => [...all, { name: "x", dims: [256, 1], type: 16, data: Buffer.alloc(66) }]),
    /x has the type IQ2_XXS/,
  ],
  ["a folder's architecture", withConfig({ model_type: "gpt2" }), /"gpt2"/],
  ["a folder's activation", withConfig({ hidden_act: "relu" }), /hidden_act in config.json is "relu"/],
  ["a quantised folder", withConfig({ quantization_config: { bits: 4 } }), /quantization_config/],
  ["a folder's rope", withConfig({ rope_scaling: { type: "dynamic", factor: 2 } }), /"dynamic"/],
  [
    "a folder that is too large",
    withConfig({ hidden_size: 4096, intermediate_size: 14_336, num_hidden_layers: 32 }),
    /too large for wasm.*at least 10,780 MiB/,
  ],
  [
    "a folder without its head",
    () => randomFolder({ shape: { ...SHAPE, untied: false }, type: "F32", config: { tie_word_embeddings: false } }),
    /lacks the tensor "lm_head.weight"/,
  ],
  ["a factor on the rotations", withMetadata({ "llama.rope.scaling.attn_factor": 1.5 }), /attn_factor .* is 1.5/],
  ["a stream of Node's", () => Readable.from([file]), /expected the file's bytes, a Blob or a Response/],
  ["an empty folder", () => ({}), /has no config.json/],
])("%s is refused by name, and leaves no memory in use", async (_, source, message) => {
  const before = stats(device).liveBytes;
  await expect(loadLlm(source(), { device })).rejects.toThrow(message);
  expect(stats(device).liveBytes).toBeLessThanOrEqual(before + 1024);
});

test("a signal stops a load", async () => {
  const controller = new AbortController();
  const onProgress = ({ loaded, total }) => loaded > total * 0.8 && controller.abort();
  await expect(loadLlm(new Blob([file]), { device, onProgress, signal: controller.signal })).rejects.toThrow(/abort/);
});

test("a disposed model frees its memory, and says so", async () => {
  const before = stats(device).liveBytes;
  const llm = await loadLlm(file, { device });
  expect(stats(device).liveBytes).toBeGreaterThan(before + file.length / 2);
  const reply = llm.generate([1], { ignoreEos: true });
  await reply.next();
  llm.dispose();
  expect(stats(device).liveBytes).toBeLessThanOrEqual(before + 1024);
  await expect(reply.next()).rejects.toThrow(/the model has been disposed/);
  expect(() => llm.generate([1])).toThrow(/the model has been disposed/);
});

test("a model that is disposed while it reads a prompt says so", async () => {
  const llm = await loadLlm(file, { device });
  const first = llm.generate(Array(400).fill(5)).next();
  llm.dispose();
  await expect(first).rejects.toThrow("generate: the model has been disposed");
});

test("a token that has no logit is never written, although a schema could use it", async () => {
  const folder = randomFolder({ shape: SHAPE, type: "F32" });
  const tokenizer = JSON.parse(folder["tokenizer.json"]);
  tokenizer.added_tokens.push({ id: SHAPE.vocab, content: "true" });
  const llm = await loadLlm({ ...folder, "tokenizer.json": Buffer.from(JSON.stringify(tokenizer)) }, { device });
  expect((await collect(llm.generate([1], { schema: { const: true }, maxTokens: 4 }))).text).toBe("true");
});

test("blocks whose weights differ only in their type do not share a trace", async () => {
  const IQ4_NL = 20;
  const edit = (tensors) => tensors.map((t) => (t.name === "blk.1.ffn_up.weight" ? { ...t, type: IQ4_NL } : t));
  const llm = await loadLlm(tinyFile({ type: "Q4_0", edit }), { device });
  const found = await (await llm.logits([1, 5, 9])).data();
  const wanted = await llm.forward(tensor([1, 5, 9], { dtype: "int32", device })).data();
  expect([...found]).toEqual([...wanted].map((logit) => expect.closeTo(logit, 2)));
});
