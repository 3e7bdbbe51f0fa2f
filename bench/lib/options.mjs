import { existsSync } from "node:fs";
import { parseArgs } from "node:util";

export const USAGE =
  "usage: pnpm bench [--device webgpu|native] [--engines a,b] [--only w1,w2] [--sizes second] [--json] [--threads 2] [--rounds 5]";

const DEFAULT_ENGINES = ["weft", "jax-js", "tfjs", "ort-web", "ort-node"];
const NATIVE_ENGINES = ["weft", "ort-node"];

function existing(path) {
  const url = new URL(`../${path}`, import.meta.url);
  if (!existsSync(url)) throw new Error(`no ${path}`);
  return url.href;
}

/** Reads the command line. Call it before anything imports the workloads, because --sizes changes them. */
export async function parseOptions() {
  const { values } = parseArgs({
    // pnpm passes on the "--" that npm needs.
    args: process.argv.slice(2).filter((arg) => arg !== "--"),
    options: {
      device: { type: "string", default: "wasm" },
      engines: { type: "string" },
      only: { type: "string" },
      sizes: { type: "string" },
      json: { type: "boolean" },
      threads: { type: "string", default: "2" },
      rounds: { type: "string", default: "5" },
    },
  });
  if (!["wasm", "webgpu", "native"].includes(values.device)) throw new Error("--device must be wasm, webgpu or native");
  // In the environment, they reach each engine's process too.
  process.env.BENCH_DEVICE = values.device;
  if (values.sizes) process.env.BENCH_SIZES = existing(`size-sets/${values.sizes}.mjs`);
  const { workloads, resized } = await import("../workloads.mjs");

  const list = (text) => text && [...new Set(text.split(","))];
  const engines = list(values.engines) || (values.device === "native" ? NATIVE_ENGINES : DEFAULT_ENGINES);
  const names = list(values.only) || Object.keys(values.sizes ? resized : workloads);
  for (const engine of engines) existing(`adapters/${engine}.mjs`);
  for (const name of names) {
    if (!Object.hasOwn(workloads, name))
      throw new Error(`no workload ${name} among ${Object.keys(workloads).join(", ")}`);
  }
  for (const key of ["threads", "rounds"]) {
    if (!/^[1-9]\d*$/.test(values[key])) throw new Error(`--${key} must be a positive integer`);
  }
  const sizes = values.sizes ?? (process.env.BENCH_SIZES ? "custom" : "standard");
  const { device, json } = values;
  return { device, engines, names, sizes, json, threads: +values.threads, rounds: +values.rounds };
}
