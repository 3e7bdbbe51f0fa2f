// The `weft-llm` command: a chat with a model in a terminal.
/// <reference types="node" />
import { createReadStream, openAsBlob } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { parseArgs } from "node:util";
import type { Folder, Progress } from "@weft/nn";
import { wholeNumber } from "@weft/tensor/extend";
import { Presets, SingleBar } from "cli-progress";
import type { ChatMessage } from "./chat/template.js";
import type { GenerateOptions, Reply } from "./generation/generate.js";
import type { GgufSource } from "./gguf/load.js";
import type { Llm } from "./llm.js";
import { loadLlm } from "./load/load.js";
import { createSampler } from "./sampling/sampler.js";

const USAGE = `usage: weft-llm <model.gguf | folder> [options]

Chats with a model, a line at a time. One with no chat template goes on with each line. For a split model, name any part.
Ctrl-C stops a reply, and Ctrl-D ends the chat.

  --system <text>     a system message to begin with
  --prompt <text>     answers just this, and exits
  --max-tokens <n>    the most tokens in a reply
  --context <n>       the most tokens in the whole chat (default 4096, or the model's limit)
  --temperature <t>   0 takes the likeliest token (default 0.8)
  --top-k <n>         (default 40)
  --top-p <p>         (default 0.95)
  --min-p <p>         (default 0.05)
  --seed <n>          makes the replies repeatable

The exit status is 0 if all went well, 1 if a line got no reply, and 2 if the command could not run.`;

const OPTIONS = {
  system: { type: "string" },
  prompt: { type: "string" },
  "max-tokens": { type: "string" },
  context: { type: "string" },
  temperature: { type: "string", default: "0.8" },
  "top-k": { type: "string", default: "40" },
  "top-p": { type: "string", default: "0.95" },
  "min-p": { type: "string", default: "0.05" },
  seed: { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

type Settings = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

/** A model's text is anyone's, and must not reach the terminal as control codes. */
const printable = (text: string): string => text.replace(/(?![\n\t])\p{Cc}/gu, "");

const complain = (error: unknown): void =>
  console.error(printable(`weft-llm: ${error instanceof Error ? error.message : String(error)}`));

/** A reader such as `head` may leave early, which is no fault. */
function stopWriting(error: NodeJS.ErrnoException): never {
  if (error.code === "EPIPE") process.exit(0);
  complain(error);
  process.exit(2);
}

function numberOf(settings: Settings, option: Exclude<keyof Settings, "help">): number | undefined {
  const text = settings[option];
  if (text === undefined) return undefined;
  if (text.trim() === "" || Number.isNaN(Number(text)))
    throw new Error(`--${option} must be a number, but is "${text}"`);
  return Number(text);
}

async function openFile(path: string): Promise<Blob | Response> {
  // `openAsBlob` does not say why it fails, and in Node 20 it gets the size wrong past 4 GiB.
  const { size } = await stat(path);
  const blob = await openAsBlob(path);
  if (blob.size === size) return blob;
  // A cast, since Node has a type of its own for the same stream.
  const body = Readable.toWeb(createReadStream(path)) as ReadableStream;
  return new Response(body, { headers: { "content-length": String(size) } });
}

async function sourceAt(path: string): Promise<GgufSource | Folder> {
  if ((await stat(path)).isDirectory()) return (name) => openFile(join(path, name));
  const [, stem, count] = /^(.*)-\d{5}-of-(\d{5})\.gguf$/.exec(path) ?? [];
  if (!count) return openFile(path);
  const partName = (i: number): string => `${stem}-${String(i + 1).padStart(5, "0")}-of-${count}.gguf`;
  return Promise.all(Array.from({ length: Number(count) }, (_, i) => openFile(partName(i))));
}

async function load(path: string, contextLength: number | undefined): Promise<Llm> {
  const source = await sourceAt(path);
  const format = "loading {bar} {percentage}% of {total} MiB";
  // Otherwise the bar turns the terminal's line wrapping off, and Ctrl-C would leave it so.
  const bar = new SingleBar({ format, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
  function onProgress({ loaded, total = loaded }: Progress): void {
    bar.setTotal(Math.ceil(total / 2 ** 20));
    bar.update(Math.ceil(loaded / 2 ** 20));
  }
  bar.start(1, 0);
  try {
    return await loadLlm(source, { contextLength, onProgress });
  } finally {
    bar.stop();
  }
}

/** Prints a reply as it comes, and then its speed. One that the signal stops is kept as far as it got. */
async function print(reply: Reply, signal: AbortSignal): Promise<string> {
  const start = performance.now();
  const times: number[] = [];
  let whole = "";
  try {
    for await (const { text } of reply) {
      times.push(performance.now());
      process.stdout.write(printable(text));
      whole += text;
    }
  } catch (error) {
    if (error !== signal.reason) throw error;
  }
  const [first = performance.now()] = times;
  const rate = (1000 * (times.length - 1)) / ((times.at(-1) ?? first) - first);
  const speed = times.length > 1 ? `, then ${rate.toFixed(1)} tokens a second` : "";
  console.log();
  console.error(`[${times.length} tokens: the first in ${((first - start) / 1000).toFixed(2)} s${speed}]`);
  return whole;
}

async function converse(llm: Llm, settings: Settings, options: GenerateOptions): Promise<number> {
  const isChat = llm.tokenizer.chatTemplate !== undefined;
  if (!isChat && settings.system !== undefined)
    throw new Error("--system needs a chat template, and this model has none");
  if (!isChat) console.error("This model has no chat template, so it goes on with each line.");
  const messages: ChatMessage[] = settings.system === undefined ? [] : [{ role: "system", content: settings.system }];
  const { stdin } = process;
  let isTyped = stdin.isTTY;
  const terminal =
    settings.prompt === undefined
      ? createInterface({ input: stdin, output: isTyped ? process.stderr : undefined })
      : undefined;
  let replying: AbortController | undefined;
  let status = 0;
  terminal?.on("SIGINT", () => (replying ? replying.abort() : terminal.close()));
  // Ctrl-D may come during a reply, and a prompt after that would wait for input again.
  terminal?.on("close", () => {
    isTyped = false;
  });
  const invite = (): unknown => isTyped && terminal?.prompt();

  async function answer(content: string): Promise<void> {
    replying = new AbortController();
    const given = { ...options, signal: replying.signal };
    const question = { role: "user", content };
    try {
      const reply = isChat ? llm.chat([...messages, question], given) : llm.generate(content, given);
      messages.push(question, { role: "assistant", content: await print(reply, given.signal) });
    } catch (error) {
      complain(error);
      status = 1;
    }
    replying = undefined;
  }

  invite();
  for await (const line of terminal ?? [settings.prompt ?? ""]) {
    if (line.includes("\0")) throw new Error("the input has NUL bytes, as UTF-16 does; save it as UTF-8");
    if (!terminal || line.trim() !== "") await answer(line.replace(/^\ufeff/, ""));
    invite();
  }
  return status;
}

/** Runs the command, and resolves to its exit status. */
export async function main(args: string[]): Promise<number> {
  try {
    const { values: settings, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    if (settings.help || positionals.length !== 1) {
      (settings.help ? console.log : console.error)(USAGE);
      return settings.help ? 0 : 2;
    }
    const maxTokens = numberOf(settings, "max-tokens");
    const sampling = {
      temperature: numberOf(settings, "temperature"),
      topK: numberOf(settings, "top-k"),
      topP: numberOf(settings, "top-p"),
      minP: numberOf(settings, "min-p"),
      seed: numberOf(settings, "seed"),
    };
    // Both are checked before the wait for the model.
    if (maxTokens !== undefined) wholeNumber("--max-tokens", "the count", maxTokens, 0);
    createSampler(sampling);
    process.stdout.on("error", stopWriting);
    const llm = await load(positionals[0], numberOf(settings, "context"));
    return await converse(llm, settings, { ...sampling, maxTokens });
  } catch (error) {
    complain(error);
    return 2;
  }
}
