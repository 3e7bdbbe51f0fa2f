import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadLlm } from "@weft/llm";
import { expect, onTestFinished, test } from "vitest";
import { collect, tinyFile } from "../../../packages/llm/test/support/tiny.ts";

test("the loss falls, and the saved adapter gives the sample that was shown", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "weft-lora-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const [model, text] = [tinyFile({ type: "Q4_0", shape: { layers: 1 } }), "the cat sat on the mat.\n".repeat(8)];
  writeFileSync(join(cwd, "model.gguf"), model);
  writeFileSync(join(cwd, "text.txt"), `\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const main = fileURLToPath(new URL("../dist/main.js", import.meta.url));
  const args = [main, "model.gguf", "text.txt", "--steps", "60", "--length", "16", "--lr", "0.01"];
  const output = execFileSync(process.execPath, args, { cwd, encoding: "utf8" });
  const losses = [...output.matchAll(/loss (\S+)/g)].map(([, loss]) => Number(loss));
  expect(losses.at(-1)).toBeLessThan(losses[0] / 2);

  const llm = await loadLlm(model, { contextLength: 64 });
  await llm.loadAdapter(readFileSync(join(cwd, "adapter.safetensors")));
  const prompt = llm.tokenizer.encode(text).slice(0, 8);
  const reply = await collect(llm.generate(prompt, { temperature: 0, maxTokens: 32 }));
  expect(output).toContain(`after: ${JSON.stringify(llm.tokenizer.decode(prompt) + reply.text)}`);
});
