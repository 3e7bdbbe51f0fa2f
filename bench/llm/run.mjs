// Times weft and llama.cpp on models of real shapes with random weights. bench/README.md has the options.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { randomGguf, SHAPES } from "../../packages/llm/test/support/make-gguf.mjs";
import { otherLoad } from "../lib/machine.mjs";
import { engines } from "./engines.mjs";

const PROMPT = 128;
const GENERATED = 64;
const CONTEXT = 512;
// llama.cpp rounds more than weft, so its likeliest token need only be among weft's likeliest few.
const MOST_RANK = 10;
const PAIRS = [
  ["weft-wasm", "wllama"],
  ["weft-chromium", "wllama"],
  ["weft-native", "llama.cpp"],
];

const { values: options } = parseArgs({
  options: {
    models: { type: "string", default: "smollm2-135m:Q4_0,smollm2-135m:Q8_0,qwen3-0.6b:Q4_K_M" },
    engines: { type: "string", default: Object.keys(engines).join() },
    threads: { type: "string", default: "2" },
    runs: { type: "string", default: "3" },
    cold: { type: "string", default: "64" },
  },
});
const threads = Number(options.threads);
const names = options.engines.split(",");
const unknown = names.find((name) => !Object.hasOwn(engines, name));
if (unknown) throw new Error(`--engines: ${unknown} is none of ${Object.keys(engines).join(", ")}`);

/** Tokens that are ordinary in any vocabulary. Prompts with other salts share no prefix, so each starts from nothing. */
const promptOf = (length, salt) => Array.from({ length }, (_, i) => 300 + ((salt + i * 37) % 200));
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const mebibytes = (bytes) => Math.round(bytes / 2 ** 20);

/** Warms each engine, and checks the token that it picks against the logits of a weft engine in Node. */
async function warmAndCheck(opened) {
  const prompt = promptOf(16, 199);
  const judge = [...opened.values()].find(({ llm }) => llm)?.llm;
  if (!judge) throw new Error("--engines needs weft-wasm or weft-native, by which the others are checked");
  const logits = (await (await judge.logits(prompt)).data()).slice(-judge.vocabularySize);
  for (const [name, engine] of opened) {
    const [token] = (await engine.run(prompt, GENERATED)).tokens;
    const rank = logits.filter((logit) => !(logit < logits[token])).length;
    if (rank > MOST_RANK) throw new Error(`${name} picked token ${token}, which is number ${rank} by weft's logits`);
  }
}

/** Each engine's median tokens a second. The engines take turns, so that all meet the same machine. */
async function measure(path) {
  const opened = new Map();
  try {
    for (const name of names) opened.set(name, await engines[name](path, threads, CONTEXT));
    await warmAndCheck(opened);
    const rates = new Map(names.map((name) => [name, { prompt: [], generation: [] }]));
    for (let run = 0; run < Number(options.runs); run++) {
      for (const [name, engine] of opened) {
        // The last engine's threads spin for a moment.
        await sleep(200);
        const { times: read } = await engine.run(promptOf(PROMPT, 2 * run), 0);
        const { times } = await engine.run(promptOf(4, 2 * run + 1), GENERATED);
        rates.get(name).prompt.push((1000 * PROMPT) / (read[1] - read[0]));
        rates.get(name).generation.push((1000 * GENERATED) / (times[GENERATED + 1] - times[1]));
      }
    }
    const medians = ({ prompt, generation }) => ({ prompt: median(prompt), generation: median(generation) });
    return new Map([...rates].map(([name, each]) => [name, medians(each)]));
  } finally {
    for (const engine of opened.values()) await engine.close();
  }
}

function reportCold(path, { layers, kv, head }) {
  const script = fileURLToPath(new URL("cold.mjs", import.meta.url));
  // A process starts with its parent's peak memory, so a small one goes between.
  const relay = 'child_process.execFileSync(process.execPath, process.argv.slice(1), { stdio: "inherit" })';
  const cold = JSON.parse(execFileSync(process.execPath, ["-e", relay, script, path, options.threads, options.cold]));
  const cache = 2 * layers * kv * head * cold.contextLength * Float32Array.BYTES_PER_ELEMENT;
  console.log(
    `  first token on Wasm ${(cold.firstTokenMs / 1000).toFixed(2)} s; file ${mebibytes(statSync(path).size)} MiB, ` +
      `cache ${mebibytes(cache)}, peak ${mebibytes(cold.earlyPeakBytes)} after 16 tokens and ` +
      `${mebibytes(cold.peakBytes)} after ${options.cold}`,
  );
}

console.log(`${cpus()[0].model}, ${threads} threads, Node ${process.versions.node}`);
console.log(`Other work keeps ${(await otherLoad()).toFixed(2)} cores busy.`);
console.log(`Tokens a second, for a prompt of ${PROMPT} and for ${GENERATED} generated:`);
const folder = mkdtempSync(join(tmpdir(), "weft-bench-"));
const results = [];
try {
  for (const model of options.models.split(",")) {
    const [shape, type] = model.split(":");
    if (!SHAPES[shape]) throw new Error(`--models: ${shape} is none of ${Object.keys(SHAPES).join(", ")}`);
    const path = join(folder, "model.gguf");
    writeFileSync(path, randomGguf(SHAPES[shape], type));
    console.log(`${shape} ${type}`);
    if (Number(options.cold) >= 16) reportCold(path, SHAPES[shape]);
    results.push(await measure(path));
    for (const [name, { prompt, generation }] of results.at(-1))
      console.log(`  ${name.padEnd(14)}${prompt.toFixed(1).padStart(8)}${generation.toFixed(1).padStart(8)}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
console.log("Geometric means of the ratios:");
for (const [own, peer] of PAIRS.filter((pair) => pair.every((name) => names.includes(name)))) {
  const mean = (kind) =>
    results.reduce((product, rates) => (product * rates.get(own)[kind]) / rates.get(peer)[kind], 1) **
    (1 / results.length);
  console.log(`  ${own} to ${peer}: prompts ${mean("prompt").toFixed(2)}, generation ${mean("generation").toFixed(2)}`);
}
