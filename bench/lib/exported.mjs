// The programs that the benchmark exports before it times them. They are made in processes that have ended by then.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const ENGINE = "weft-exported";

let folder;

function pathFor(name) {
  if (!folder) {
    folder = mkdtempSync(join(tmpdir(), "weft-bench-"));
    process.on("exit", () => rmSync(folder, { recursive: true }));
  }
  return join(folder, `${name}.weft`);
}

const node = (...args) => execFileSync(process.execPath, args, { cwd: ROOT, stdio: ["ignore", "ignore", 2] });

/** Exports a real model with `weft-onnx`, and gives the program's path. */
export function exportModel(name, { path, inputs, dims, switches = [] }) {
  const first = inputs(0);
  const sizes = dims
    ? Object.entries(dims).map(([dim, range]) => `--dim=${dim}=${range}`)
    : Object.entries(first).map(([input, { shape }]) => `--shape=${input}=${shape.join("x")}`);
  const options = [...sizes, ...switches.map((input) => `--fill=${input}=${first[input].data[0]}`)];
  node("node_modules/@weft/onnx/bin/weft-onnx.js", path, "--export", pathFor(name), ...options);
  return pathFor(name);
}

/** The engine to measure beside those that were asked for. It finds its program in `BENCH_PROGRAM`. */
export function exportedEngines({ device, engines, names }) {
  if (!names.includes("cold_start") || device !== "wasm" || !engines.includes("weft")) return [];
  process.env.BENCH_PROGRAM = pathFor("matmul");
  node("adapters/support/export-matmul.mjs");
  return [ENGINE];
}

/** The exported matmul's cold start beside the fastest peer's, as lines of text. */
export function formatExported({ engines, workloads }) {
  const { [ENGINE]: own, ...others } = workloads.cold_start?.results ?? {};
  if (!own) return [];
  if (own.error) return [`FAIL cold_start, exported: ${own.error}`];
  const peers = Object.keys(others).filter((engine) => engine !== "weft" && engines[engine]?.kind === "wasm");
  const fastest = Math.min(...peers.map((engine) => others[engine].medianMs ?? Infinity));
  const ratio =
    fastest < Infinity ? `, which is ${(fastest / own.medianMs).toFixed(2)} times as fast as the fastest peer` : "";
  return [`cold_start, exported: ${own.medianMs.toFixed(1)} ms${ratio}`];
}
