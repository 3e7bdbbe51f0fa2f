// The `weft-onnx` command: what a model takes, gives and uses.
/// <reference types="node" />
import { readFile } from "node:fs/promises";
import { parseArgs } from "node:util";
import { bench } from "./cli/bench.js";
import { exportModel } from "./cli/export.js";
import { OPTIONS, type Settings, USAGE } from "./cli/options.js";
import { say, section } from "./cli/print.js";
import { describeUnsupported } from "./errors.js";
import { decodeModel, externalTensors } from "./file/decode.js";
import { Reader } from "./file/reader.js";
import { placementOf } from "./file/tensors.js";
import { describeType } from "./model.js";

async function describe(path: string, settings: Settings): Promise<number> {
  if (settings.export === undefined && (settings.target || settings.wasm))
    throw new Error("--target and --wasm go with --export");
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
  if (settings.export !== undefined) await exportModel(path, bytes, inputs, settings.export, settings);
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
