// The program as a user runs it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, watch, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { loadCheckpoint } from "../dist/checkpoint.js";
import { readCorpus } from "../dist/text.js";

const MAIN = fileURLToPath(new URL("../dist/main.js", import.meta.url));
const SMALL = "--context 8 --width 8 --heads 2 --layers 1 --batch 4 --dropout 0.1 --lr 0.02 --steps 60".split(" ");
const TEXT = "Déjà vu, the cat 🐈 sat on the mat.\n".repeat(20);

const cwd = mkdtempSync(join(tmpdir(), "weft-gpt-"));
afterAll(() => rmSync(cwd, { recursive: true }));

function write(name, content) {
  writeFileSync(join(cwd, name), content);
  return join(cwd, name);
}

const run = async (...args) => (await promisify(execFile)(process.execPath, [MAIN, ...args], { cwd })).stdout;
const lossesIn = (output) => [...output.matchAll(/^step \d+: loss (\S+)/gm)].map(([, loss]) => Number(loss));

test("a run that is killed during a save resumes to the same losses and weights, and generates", async () => {
  const train = (checkpoint) => [
    "train",
    write("text.txt", TEXT),
    "--checkpoint",
    join(cwd, checkpoint),
    "--log-every",
    "1",
  ];
  const losses = lossesIn(await run(...train("whole"), ...SMALL));
  expect(losses.at(-1)).toBeLessThan(losses[0] * 0.7);

  const child = spawn(process.execPath, [MAIN, ...train("broken"), ...SMALL, "--save-every", "1"], { stdio: "ignore" });
  let hasSaved = false;
  const watcher = watch(cwd, (_, name) => {
    if (name === "broken") hasSaved = true;
    else if (hasSaved) child.kill("SIGKILL");
  });
  await once(child, "exit");
  watcher.close();
  const { step } = await loadCheckpoint(join(cwd, "broken"));
  expect(lossesIn(await run(...train("broken")))).toEqual(losses.slice(step));
  expect(readFileSync(join(cwd, "broken")).equals(readFileSync(join(cwd, "whole")))).toBe(true);

  await expect(run(...train("whole"), "--width", "16")).rejects.toThrow("was trained with --width 8");
  const written = await run("generate", "--checkpoint", join(cwd, "whole"), "--prompt", "cat 🐈", "--length", "20");
  expect([written.startsWith("cat 🐈"), [...written].length]).toEqual([true, 5 + 20 + 1]);
});

test.each([
  ["CRLF", TEXT.replaceAll("\n", "\r\n")],
  ["a byte order mark", `\uFEFF${TEXT}`],
  ["UTF-16", Buffer.from(`\uFEFF${TEXT}`, "utf16le")],
  ["separate accents", TEXT.normalize("NFD")],
])("a file with %s is the same text", async (_, content) => {
  const corpus = await readCorpus(write("variant.txt", content));
  expect(corpus).toEqual(await readCorpus(write("plain.txt", TEXT)));
  expect(corpus.vocabulary).toContain("🐈");
});

test("a checkpoint is never written over the text", async () => {
  const text = write("notes.partial", TEXT);
  await expect(run("train", text, "--checkpoint", "notes", ...SMALL)).rejects.toThrow("would overwrite the text");
  await expect(run("train", text, "--checkpoint", text, ...SMALL)).rejects.toThrow("loadSafetensors");
  expect(readFileSync(text, "utf8")).toBe(TEXT);
});

test("an encoding can be named, and an empty file is refused", async () => {
  const { vocabulary } = await readCorpus(write("old.txt", Buffer.from("café", "latin1")), "windows-1252");
  expect(vocabulary).toEqual([..."acfé"]);
  await expect(readCorpus(write("empty.txt", ""))).rejects.toThrow("has 0 characters");
});
