// Turns the reports of several runs into the table and chart of docs/benchmark.md. It measures the hardware's limits
// itself, so run it on the same quiet machine.
import { readFileSync, writeFileSync } from "node:fs";
import { chart } from "./lib/chart.mjs";
import { measureLimits } from "./lib/limits.mjs";
import { digits, markdown } from "./lib/report.mjs";
import { median } from "./lib/util.mjs";
import { workloads } from "./workloads.mjs";

const reports = process.argv.slice(2).map((file) => JSON.parse(readFileSync(file, "utf8")));
if (reports.length === 0) {
  console.error("usage: node bench/summary.mjs run1.json run2.json run3.json, each from pnpm -s bench --json");
  process.exit(2);
}

const [{ engines, machine, workloads: measured }] = reports;
const across = (name, pick) => median(reports.map((report) => pick(report.workloads[name]) ?? NaN));
const ratios = Object.keys(measured).map((name) => [name, across(name, ({ ratio }) => ratio)]);
const limits = measureLimits(machine.threads);

const rows = ratios.map(([name, ratio]) => {
  const times = Object.keys(engines).map((engine) => across(name, ({ results }) => results[engine]?.medianMs));
  const share = across(name, ({ results }) => results.weft.rate) / limits[name];
  const unit = workloads[name].flops ? "GFLOP/s" : "GB/s";
  const ofLimit = share ? `${Math.round(100 * share)}% of ${limits[name].toFixed(0)} ${unit}` : "-";
  return [`\`${name}\``, ...times.map((ms) => (ms ? digits(ms) : "-")), ratio.toFixed(2), ofLimit];
});
console.log(markdown([["workload", ...Object.keys(engines), "ratio", "weft's share of the limit"], ...rows]));

const steady = ratios.filter(([name]) => limits[name] && !workloads[name].unscored).map(([, ratio]) => Math.log(ratio));
const mean = Math.exp(steady.reduce((a, b) => a + b) / steady.length);
console.log(`\ngeometric mean of the ${steady.length} workloads that have a rate: ${mean.toFixed(2)}`);
const title = "weft's speed on Wasm, over that of the fastest peer";
writeFileSync(new URL("../docs/benchmark.svg", import.meta.url), chart(title, ratios));
