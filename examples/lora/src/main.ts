// Fine-tunes a model on a text, saves the adapter, and shows what it has changed.
import { openAsBlob } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import { type Llm, loadLlm } from "@weft/llm";
import { AdamW, clipGradNorm_, F } from "@weft/nn";
import { arange, jit, manualSeed, randint, type Tensor, tensor } from "@weft/tensor";

const USAGE =
  "usage: main.js <model.gguf> <text file> [--out adapter.safetensors] [--steps 200] [--length 64] [--lr 0.001]";
const BATCH = 4;

const OPTIONS = {
  out: { type: "string", default: "adapter.safetensors" },
  steps: { type: "string", default: "200" },
  length: { type: "string", default: "64" },
  lr: { type: "string", default: "0.001" },
} as const;

function positive(name: string, text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new Error(`--${name} must be a positive number, but is "${text}"`);
}

async function readText(path: string): Promise<string> {
  const text = legacyHookDecode(await readFile(path), "utf-8");
  if (/[\uFFFD\0]/.test(text)) throw new Error(`${path} is not UTF-8, nor UTF-16 with a byte order mark`);
  return text.replace(/\r\n?/g, "\n");
}

async function sample(llm: Llm, prompt: readonly number[]): Promise<string> {
  let reply = "";
  for await (const { text } of llm.generate(prompt, { temperature: 0, maxTokens: 32 })) reply += text;
  return JSON.stringify(llm.tokenizer.decode(prompt) + reply);
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true });
  if (positionals.length !== 2) throw new Error(USAGE);
  const [steps, length, lr] = (["steps", "length", "lr"] as const).map((name) => positive(name, values[name]));
  const text = await readText(positionals[1]);
  const llm = await loadLlm(await openAsBlob(positionals[0]), { contextLength: 64 });
  const tokens = llm.tokenizer.encode(text, { parseSpecial: false });
  if (tokens.length <= length) throw new Error(`the text has ${tokens.length} tokens; give a --length below that`);
  const prompt = tokens.slice(0, 8);
  console.log("before:", await sample(llm, prompt));

  manualSeed(1);
  const adapter = llm.addAdapter({ rank: 8 });
  const optimizer = new AdamW(adapter.parameters(), { lr });
  const corpus = tensor(Int32Array.from(tokens));
  const step = jit((): Tensor => {
    const starts = randint(0, tokens.length - length, [BATCH, 1]);
    const windows = corpus.indexSelect(0, starts.add(arange(length + 1)).flatten()).reshape([BATCH, length + 1]);
    optimizer.zeroGrad();
    const logits = llm.forward(windows.narrow(1, 0, length));
    const loss = F.crossEntropy(logits.flatten(0, 1), windows.narrow(1, 1, length).flatten());
    loss.backward();
    clipGradNorm_(adapter.parameters(), 1);
    optimizer.step();
    return loss;
  });
  for (let i = 1; i <= steps; i++) {
    const loss = await step().item();
    if (i === 1 || i % 20 === 0) console.log(`step ${i}: loss ${Number(loss).toFixed(3)}`);
  }

  await writeFile(values.out, await adapter.save());
  console.log("after:", await sample(llm, prompt));
  console.log(`Saved ${values.out}, which llm.loadAdapter reads.`);
}

main().catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
});
