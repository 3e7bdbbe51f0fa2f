import { cpus } from "node:os";
import { runsInPage } from "./lib/engine.mjs";
import { exportedEngines, formatExported } from "./lib/exported.mjs";
import { hasRelaxedSimd, otherLoad } from "./lib/machine.mjs";
import { parseOptions, USAGE } from "./lib/options.mjs";
import { compareSharding, formatSharding, shardingEngines } from "./lib/sharding.mjs";

let options;
try {
  options = await parseOptions();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}

// These load the workloads, whose sizes depend on the options.
const { check } = await import("./lib/check.mjs");
const { measure } = await import("./lib/measure.mjs");
const { compare, format, summarize } = await import("./lib/report.mjs");
const { formatModels, measureModels } = await import("./models/measure.mjs");
const { formatSparse, measureSparse } = await import("./sparse/measure.mjs");

const { device, engines, names, threads } = options;
const exported = exportedEngines(options);
let adapter;
let browser;
try {
  if (options.host === "chromium") {
    browser = await (await import("./lib/chromium.mjs")).openChromium(
      [...engines, ...exported].filter(runsInPage),
      device,
    );
    adapter = browser.adapter;
  } else if (device === "webgpu") adapter = await (await import("./lib/gpu.mjs")).installWebGpu();
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
const report = {
  machine: {
    node: process.version,
    chromium: browser?.version,
    cpu: cpus()[0]?.model,
    adapter,
    threads,
    relaxedSimd: browser ? browser.relaxedSimd : hasRelaxedSimd(),
    otherLoad: [await otherLoad()],
  },
  device,
  sizes: options.sizes,
  engines: Object.fromEntries(engines.map((engine) => [engine, null])),
  workloads: {},
};
for (const name of names) {
  const start = performance.now();
  const extra = name === "cold_start" ? exported : browser ? [] : shardingEngines(name, options);
  const entries = await measure(name, [...engines, ...extra], options, browser);
  const row = { reference: check(name, entries), results: {} };
  report.workloads[name] = row;
  for (const entry of entries) {
    if (engines.includes(entry.engine))
      report.engines[entry.engine] ??= { kind: entry.info?.kind, version: entry.info?.version };
    row.results[entry.engine] = summarize(name, entry, threads);
    // Not every peer starts on every adapter, or has every workload on WebGL.
    const isExcused = entry.engine !== "weft" && (device === "webgl" || (device === "webgpu" && !entry.info));
    if (row.results[entry.engine].error && !isExcused) process.exitCode = 1;
  }
  console.error(`${name}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
}
// Each round of a model starts three processes and takes seconds, so there are fewer.
report.models = await measureModels(options.modelNames, [...new Set([1, threads])], Math.min(options.rounds, 3), {
  browser,
});
report.sparse = await measureSparse(options.sparseNames, threads, options.rounds);
if ([...report.models, ...report.sparse].some(({ error }) => error)) process.exitCode = 1;
report.machine.otherLoad.push(await otherLoad());
compare(report);
compareSharding(report);
const tables = [
  format(report),
  ...formatExported(report),
  ...formatSharding(report),
  ...formatModels(report.models),
  ...formatSparse(report.sparse),
];
console.log(options.json ? JSON.stringify(report, null, 2) : tables.join("\n"));
