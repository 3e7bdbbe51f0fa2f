import { existsSync } from "node:fs";
import { parseArgs } from "node:util";

export const USAGE =
  "usage: pnpm bench [--device webgpu|webgl|native] [--host chromium] [--engines a,b] [--only w1,w2] [--sizes second] [--json] [--threads 2] [--rounds 5]";

const DEFAULT_ENGINES = ["weft", "jax-js", "tfjs", "ort-web", "ort-node"];
const ENGINES_BY_DEVICE = { native: ["weft", "ort-node"], webgl: ["weft", "jax-js", "tfjs", "ort-node"] };
// The first is the default.
const HOSTS = { wasm: ["node", "chromium"], webgpu: ["node", "chromium"], webgl: ["chromium"], native: ["node"] };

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
      host: { type: "string" },
      engines: { type: "string" },
      only: { type: "string" },
      sizes: { type: "string" },
      json: { type: "boolean" },
      threads: { type: "string", default: "2" },
      rounds: { type: "string", default: "5" },
    },
  });
  if (!Object.hasOwn(HOSTS, values.device)) throw new Error(`--device must be one of ${Object.keys(HOSTS).join(", ")}`);
  const hosts = HOSTS[values.device];
  const { host = hosts[0] } = values;
  if (!hosts.includes(host)) throw new Error(`--host must be ${hosts.join(" or ")} for ${values.device}`);
  // In the environment, they reach each engine's process too.
  process.env.BENCH_DEVICE = values.device;
  if (values.sizes) process.env.BENCH_SIZES = existing(`size-sets/${values.sizes}.mjs`);
  const { workloads, resized } = await import("../workloads.mjs");

  const list = (text) => text && [...new Set(text.split(","))];
  const engines = list(values.engines) || (ENGINES_BY_DEVICE[values.device] ?? DEFAULT_ENGINES);
  const { models } = await import("../models/list.mjs");
  const { products } = await import("../sparse/list.mjs");
  // These run by default only in Node, and always as weft on Wasm beside peers of their own.
  const groups = { models: Object.keys(models), sparse: Object.keys(products) };
  const hasGroups = values.device === "wasm" && host === "node" && !values.sizes && !values.engines;
  const chosen = list(values.only)?.flatMap((name) => (Object.hasOwn(groups, name) ? groups[name] : name)) || [
    ...Object.keys(values.sizes ? resized : workloads),
    ...(hasGroups ? Object.values(groups).flat() : []),
  ];
  const [modelNames, sparseNames] = Object.values(groups).map((group) => chosen.filter((name) => group.includes(name)));
  const names = chosen.filter((name) => !modelNames.includes(name) && !sparseNames.includes(name));
  if (sparseNames.length > 0 && host !== "node") throw new Error("the sparse products run only with --host node");
  for (const engine of engines) existing(`adapters/${engine}.mjs`);
  for (const name of names) {
    if (!Object.hasOwn(workloads, name))
      throw new Error(`no workload ${name} among ${Object.keys({ ...workloads, ...models, ...products }).join(", ")}`);
  }
  for (const key of ["threads", "rounds"]) {
    if (!/^[1-9]\d*$/.test(values[key])) throw new Error(`--${key} must be a positive integer`);
  }
  const sizes = values.sizes ?? (process.env.BENCH_SIZES ? "custom" : "standard");
  const { device, json } = values;
  return {
    device,
    host,
    engines,
    names,
    modelNames,
    sparseNames,
    sizes,
    json,
    threads: +values.threads,
    rounds: +values.rounds,
  };
}
