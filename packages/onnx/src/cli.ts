// The `weft-onnx` command: what a model takes, gives and uses, and how long it takes to run.
/// <reference types="node" />
import { openAsBlob } from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { parseArgs } from "node:util";
import { full, rand, stats, Tensor } from "@weft/tensor";
import { describeUnsupported } from "./errors.js";
import { decodeModel, externalTensors } from "./file/decode.js";
import { Reader } from "./file/reader.js";
import { placementOf } from "./file/tensors.js";
import type { ValueInfo } from "./graph.js";
import { loadOnnx } from "./load.js";
import { describeType, type OnnxOutput } from "./model.js";
import type { NestedStrings } from "./strings.js";

const USAGE = `usage: weft-onnx <model.onnx> [options]

Prints the model's inputs, outputs and operators, and anything in it that weft lacks.

  --bench                  also times it on Wasm, with random floats and with ones for other inputs
  --dim <name>=<size>      the size of a named dimension, which is otherwise 1
  --shape <input>=<1x3x8>  the whole shape of an input
  --fill <input>=<value>   the value of every element of an input
  --runs <n>               how many runs to time (default 20)

The exit status is 0 if weft can load the model, 1 if it lacks something, and 2 if the command could not run.`;

const OPTIONS = {
  bench: { type: "boolean" },
  dim: { type: "string", multiple: true },
  shape: { type: "string", multiple: true },
  fill: { type: "string", multiple: true },
  runs: { type: "string", default: "20" },
  help: { type: "boolean", short: "h" },
} as const;

type Settings = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

/** Prints a line. A model's names are anyone's text, and must not reach the terminal as control codes. */
const say = (text: string, print = console.log): void => print(text.replace(/(?!\n)\p{Cc}/gu, "?"));

function section(title: string, rows: readonly (readonly string[])[]): void {
  const width = rows.reduce((most, [first]) => Math.max(most, first.length), 0);
  say(`\n${title}`);
  for (const [first, second = ""] of rows.length > 0 ? rows : [["none"]])
    say(`  ${first.padEnd(width)}  ${second}`.trimEnd());
}

/** The `name=value` pairs of an option, whose names must be among `known`. */
function pairsOf(
  option: string,
  given: readonly string[] = [],
  known: readonly string[],
  form: RegExp,
): Map<string, string> {
  return new Map(
    given.map((pair) => {
      const [, name, value] = /^(.*)=(.*)$/.exec(pair) ?? [];
      if (!known.includes(name))
        throw new Error(`--${option} ${pair} must name one of: ${known.join(", ") || "(none)"}`);
      if (!form.test(value))
        throw new Error(`--${option} ${pair} has a value that is not of the form that --help shows`);
      return [name, value];
    }),
  );
}

function feedsFor(inputs: readonly ValueInfo[], settings: Settings): Record<string, Tensor | NestedStrings> {
  const names = inputs.map(({ name }) => name);
  const named = [...new Set(inputs.flatMap(({ shape }) => shape ?? []).filter((size) => typeof size === "string"))];
  const dims = pairsOf("dim", settings.dim, named, /^\d+$/);
  const shapes = pairsOf("shape", settings.shape, names, /^(\d+([x,]\d+)*)?$/);
  const fills = pairsOf("fill", settings.fill, names, /^-?\d+(\.\d+)?$/);
  const entries = inputs.map(({ name, kind, dtype, shape: declared }) => {
    const given = shapes.get(name)?.split(/[x,]/).filter(Boolean);
    const shape = (
      given ??
      declared?.map((size) => (typeof size === "number" ? size : (dims.get(size ?? "") ?? 1))) ??
      []
    ).map(Number);
    const fill = fills.get(name) ?? "1";
    if (kind === "strings")
      return [name, shape.reduceRight<NestedStrings>((inner, size) => Array(size).fill(inner), fill)];
    if (dtype.kind === "float" && !fills.has(name)) return [name, rand(shape, { dtype })];
    const isWide = dtype.kind !== "float" && dtype.bits === 64 && !fill.includes(".");
    return [name, full(shape, isWide ? BigInt(fill) : Number(fill), { dtype })];
  });
  return Object.fromEntries(entries);
}

/** Opens a file of weights, which must lie in the model's own folder or under it. */
async function readBeside(model: string, location: string): Promise<Blob> {
  const folder = await realpath(dirname(model));
  const assertInside = (path: string): string => {
    const route = relative(folder, path);
    if (route.split(sep)[0] === ".." || isAbsolute(route))
      throw new Error(`the external data ${location} is outside the model's folder`);
    return path;
  };
  return openAsBlob(assertInside(await realpath(assertInside(resolve(folder, location)))));
}

async function bench(path: string, bytes: Uint8Array, inputs: readonly ValueInfo[], settings: Settings): Promise<void> {
  if (!/^[1-9]\d*$/.test(settings.runs)) throw new Error("--runs must be a positive integer");
  const feeds = feedsFor(inputs, settings);
  for (const feed of Object.values(feeds)) if (feed instanceof Tensor) await feed.realize();
  section(
    "Timed with",
    Object.entries(feeds).map(([name, feed]) => [name, feed instanceof Tensor ? String(feed) : "strings"]),
  );
  const [start, before] = [performance.now(), stats()];
  const model = await loadOnnx(bytes, { externalData: (location) => readBeside(path, location) });
  async function timedRun(since = performance.now()): Promise<number> {
    const outputs = await model.run<Record<string, OnnxOutput>>(feeds);
    for (const output of Object.values(outputs)) if (output instanceof Tensor) output.dispose();
    return performance.now() - since;
  }
  const [loaded, first] = [performance.now() - start, await timedRun(start)];
  const [warm, times]: [ReturnType<typeof stats>, number[]] = [stats(), []];
  while (times.length < Number(settings.runs)) times.push(await timedRun());
  times.sort((a, b) => a - b);
  const ms = (time: number): string => `${time.toFixed(time < 10 ? 2 : 1)} ms`;
  section("Time", [
    ["load", ms(loaded)],
    [
      "first result",
      `${ms(first)} from the bytes, with ${warm.kernelsCompiled - before.kernelsCompiled} kernels compiled`,
    ],
    ["each run", `${ms(times[times.length >> 1])} (median of ${times.length}; least ${ms(times[0])})`],
  ]);
}

async function describe(path: string, settings: Settings): Promise<number> {
  const bytes = await readFile(path);
  const [model, graph] = decodeModel(bytes);
  const { inputs, outputs, counts, unsupported } = new Reader(model, graph, new Map());
  const opsets = model.opsetImport.map(({ domain, version }) => `${domain || "opset"} ${version}`);
  say(
    `${path}: ${opsets.join(", ")}${model.producerName ? `; made by ${model.producerName} ${model.producerVersion}` : ""}`.trimEnd(),
  );
  section(
    "Inputs",
    inputs.map((info) => [info.name, describeType(info)]),
  );
  section(
    "Outputs",
    outputs.map((info) => [info.name, describeType(info)]),
  );
  section(
    "Operators",
    [...counts].sort(([a], [b]) => a.localeCompare(b, "en")).map(([name, count]) => [name, String(count)]),
  );
  const files = [
    ...new Set(externalTensors(model, graph).flatMap((tensor) => placementOf(tensor)?.location ?? [])),
  ].map((location) => [location]);
  if (files.length > 0) section("External data", files);
  section(
    "Unsupported",
    unsupported.map((entry) => [describeUnsupported(entry)]),
  );
  if (unsupported.length > 0) return 1;
  if (settings.bench) await bench(path, bytes, inputs, settings);
  return 0;
}

/** Runs the command, and resolves to its exit status. */
export async function main(args: string[]): Promise<number> {
  try {
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    if (!values.help && positionals.length === 1) return await describe(positionals[0], values);
    say(USAGE, values.help ? console.log : console.error);
    return values.help ? 0 : 2;
  } catch (error) {
    say(`weft-onnx: ${error instanceof Error ? error.message : String(error)}`, console.error);
    return 2;
  }
}
