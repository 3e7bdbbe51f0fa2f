import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, openAsBlob, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadLlm } from "@weft/llm";
import { afterAll, expect, test } from "vitest";
import { collect, SHAPE, tinyFile } from "./support/tiny.ts";

const BIN = fileURLToPath(new URL("../bin/weft-llm.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "weft-llm-"));
const path = join(folder, "tiny.gguf");
writeFileSync(path, tinyFile());
afterAll(() => rmSync(folder, { recursive: true }));

const run = (args, input = "") => spawnSync(process.execPath, [BIN, ...args], { input, encoding: "utf8" });

test("it answers each line, remembers the chat, and goes on after a line that is too long", async () => {
  const llm = await loadLlm(tinyFile(), { contextLength: 128 });
  const messages = [];
  for (const content of ["the", "he"]) {
    messages.push({ role: "user", content });
    const { text } = await collect(llm.chat(messages, { temperature: 0, maxTokens: 4 }));
    messages.push({ role: "assistant", content: text });
  }
  const options = ["--temperature", "0", "--max-tokens", "4", "--context", "128"];
  const { status, stdout, stderr } = run([path, ...options], `\ufeffthe\r\n\n${"x".repeat(200)}\nhe`);
  const shown = [1, 3].map((i) => `${messages[i].content.replace(/(?![\n\t])\p{Cc}/gu, "")}\n`);
  expect([status, stdout]).toEqual([1, shown.join("")]);
  expect(stderr).toMatch(/4 tokens: the first in .* tokens a second\]\n.*no room for a reply/);
});

test.each([
  [[join(folder, "missing.gguf")], /no such file .*missing.gguf/],
  [[path, "--seed", "x"], /--seed must be a number/],
  [["missing.gguf", "--top-p", "2"], /topP must be from 0 to 1/],
  [[], /usage: weft-llm/],
])("%j cannot run", (args, message) => {
  const { status, stderr } = run(args);
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});

test("input in UTF-16 is refused", () => {
  const { status, stdout, stderr } = run([path], Buffer.from("\ufeffthe\r\n", "utf16le"));
  expect([status, stdout, stderr]).toEqual([2, "", expect.stringMatching(/save it as UTF-8/)]);
});

test("it ends quietly when its reader has gone", async () => {
  const child = spawn(process.execPath, [BIN, path, "--prompt", "the", "--max-tokens", "0"]);
  child.stdout.destroy();
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("a file past 4 GiB is known for what it is, although Node 20's Blob of it is short", async () => {
  const large = join(folder, "large.gguf");
  const rows = 2 ** 25;
  const widened = ({ dims, ...rest }) => ({ ...rest, dims: [dims[0], rows] });
  const bytes = tinyFile({ edit: (tensors) => [...tensors.slice(0, -1), widened(tensors.at(-1))] });
  writeFileSync(large, bytes);
  truncateSync(large, bytes.length + rows * SHAPE.width * 4);
  const blob = await openAsBlob(large);
  const cause = blob.size < 2 ** 32 ? /cut short.*openAsBlob.*createReadStream/ : /too large for wasm/;
  await expect(loadLlm(blob)).rejects.toThrow(cause);
  const { status, stderr } = run([large]);
  expect([status, stderr]).toEqual([2, expect.stringMatching(/too large for wasm/)]);
});
