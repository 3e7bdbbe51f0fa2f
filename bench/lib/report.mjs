import { workloads } from "../workloads.mjs";
import { device, median } from "./util.mjs";

const SUBJECT = "weft";
const DEVICE_NAMES = { wasm: "Wasm", webgpu: "WebGPU", webgl: "WebGL", native: "native" };
// No CPU core does 500 GFLOP/s or GB/s: such a run() reused a result or did not wait for it.
const IMPOSSIBLE_RATE_PER_THREAD = 500;
// Nor does any GPU do this many in float32.
const IMPOSSIBLE_GPU_RATE = 500_000;

/** One engine's numbers for one workload. A failure gets no time. */
export function summarize(name, { error, times, cpu, wall, relativeError }, threads) {
  if (error) return { error };
  const { flops, bytes } = workloads[name];
  const medianMs = median(times);
  const rate = (flops ?? bytes) / medianMs / 1e6 || null;
  const impossible = device.startsWith("webg") ? IMPOSSIBLE_GPU_RATE : IMPOSSIBLE_RATE_PER_THREAD * threads;
  if (rate > impossible) return { error: "too fast to have done the work" };
  const minMs = times.reduce((a, b) => Math.min(a, b));
  const samples = times.length;
  return { medianMs, minMs, samples, rate, cpuMs: cpu / samples, coresBusy: cpu / wall, relativeError };
}

/** Adds to each row its fastest peer on the same device, and that peer's median over weft's. */
export function compare(report) {
  const rows = Object.entries(report.workloads);
  for (const [, row] of rows) {
    const peers = Object.keys(row.results)
      .filter((e) => e !== SUBJECT && report.engines[e]?.kind === device && !row.results[e].error)
      .sort((a, b) => row.results[a].medianMs - row.results[b].medianMs);
    row.fastestPeer = peers[0] ?? null;
    const ratio = row.results[row.fastestPeer]?.medianMs / row.results[SUBJECT]?.medianMs;
    if (ratio) row.ratio = ratio;
  }
  if (!(SUBJECT in report.engines)) return;
  const isScored = ([name, row]) => row.ratio && !workloads[name].unscored;
  const logs = rows.filter(isScored).map(([, row]) => Math.log(row.ratio));
  report.geomean = logs.length ? Math.exp(logs.reduce((a, b) => a + b) / logs.length) : null;
  report.notInGeomean = rows.filter((row) => !isScored(row)).map(([name]) => name);
}

export const digits = (x) => (x >= 100 ? x.toFixed(0) : x.toPrecision(3));

function cell(result) {
  if (!result) return "-";
  return result.error ? "FAIL" : `${digits(result.medianMs)} (${digits(result.minMs)})`;
}

export function markdown(rows) {
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  const line = (row) => `| ${row.map((text, i) => text.padEnd(widths[i])).join(" | ")} |`;
  return [rows[0], widths.map((w) => "-".repeat(w)), ...rows.slice(1)].map(line).join("\n");
}

export function format(report) {
  const { node, chromium, cpu, adapter, threads, relaxedSimd, otherLoad } = report.machine;
  const engines = Object.keys(report.engines);
  const scored = SUBJECT in report.engines;
  const rows = [
    ["ms: median (min)", ...engines, `fastest ${DEVICE_NAMES[device]} peer`, ...(scored ? ["peer/weft"] : [])],
  ];
  const notes = [];
  for (const [name, { results, reference, fastestPeer, ratio }] of Object.entries(report.workloads)) {
    const rate = results[fastestPeer]?.rate;
    const speed = rate ? `, ${digits(rate)} ${workloads[name].flops ? "GFLOP/s" : "GB/s"}` : "";
    const score = scored ? [ratio?.toFixed(2) ?? "-"] : [];
    rows.push([name, ...engines.map((e) => cell(results[e])), (fastestPeer ?? "-") + speed, ...score]);
    if (!reference) notes.push(`UNCHECKED ${name}: no second result to compare with`);
    for (const e of engines) if (results[e]?.error) notes.push(`FAIL ${name} on ${e}: ${results[e].error}`);
  }
  if (scored) {
    const missing = report.notInGeomean.length ? ` (leaves out ${report.notInGeomean.join(", ")})` : "";
    notes.push(`geometric mean of peer/weft, above 1 is a win: ${report.geomean?.toFixed(2) ?? "-"}${missing}`);
  }
  return [
    `${chromium ? `Chromium ${chromium}` : `Node ${node}`}, ${cpu}, ${threads} thread(s), relaxed SIMD ${relaxedSimd ? "on" : "off"}, ${report.sizes} sizes`,
    ...(adapter ? [`${DEVICE_NAMES[device]} adapter: ${adapter.name}`] : []),
    ...(adapter?.software ? ["It is a software adapter: these times are not GPU figures"] : []),
    `Other processes were using ${otherLoad.map((x) => x.toFixed(1)).join(" and ")} cores before and after`,
    engines.map((e) => `${e} ${report.engines[e]?.version ?? ""}`.trim()).join(", "),
    "",
    markdown(rows),
    "",
    ...notes,
  ].join("\n");
}
