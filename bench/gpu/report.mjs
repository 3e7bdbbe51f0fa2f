// Checks WebGPU, times each workload beside the peers, and writes report.md and report.json. Each part is a process with
// a time limit, so that neither a crash nor a slow adapter costs more than its own lines.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

process.env.BENCH_DEVICE = "webgpu";
const { compare, format } = await import("../lib/report.mjs");
const { workloads } = await import("../workloads.mjs");

// Unpacking takes some of the ten minutes.
const SECONDS = 540;
const CHECK_SECONDS = 150;
const ENGINES = "weft,jax-js,tfjs,ort-web";

const secondsLeft = () => SECONDS - performance.now() / 1000;

/** What a script prints, and what went wrong if it did not end well. */
async function runScript(path, args, seconds) {
  const script = fileURLToPath(new URL(path, import.meta.url));
  // In a process group of its own, so that engines which are stuck in a call end with it.
  const child = spawn(process.execPath, [script, ...args], { detached: true, stdio: ["ignore", "pipe", "inherit"] });
  const stop = () => child.exitCode === null && child.signalCode === null && process.kill(-child.pid, "SIGKILL");
  const timer = setTimeout(stop, 1000 * seconds);
  process.on("exit", stop);
  const [output, [status, signal]] = await Promise.all([textOf(child.stdout), once(child, "exit")]);
  clearTimeout(timer);
  process.off("exit", stop);
  const problem =
    signal === "SIGKILL" ? `stopped, with a limit of ${seconds.toFixed(0)} s` : `ended with ${signal ?? status}`;
  return { output: output.trim(), problem: status === 0 ? undefined : problem };
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

const [folder] = process.argv.slice(2);
mkdirSync(folder, { recursive: true });
const commit = readFileSync(new URL("commit.txt", import.meta.url), "utf8");

console.error("checking results");
const checks = await runScript("check.mjs", [String(0.6 * CHECK_SECONDS)], CHECK_SECONDS);
const problems = checks.problem ? [`checks: ${checks.problem}`] : [];

let report;
const names = checks.output.startsWith("Adapter") ? Object.keys(workloads) : [];
for (const [i, name] of names.entries()) {
  // A workload may take three times its share of what is left.
  const seconds = secondsLeft() * Math.min(1, 3 / (names.length - i));
  const { output, problem } = await runScript(
    "../run.mjs",
    ["--device", "webgpu", "--engines", ENGINES, "--only", name, "--json"],
    seconds,
  );
  if (problem) problems.push(`${name}: ${problem}`);
  if (!output.endsWith("}")) continue;
  const own = JSON.parse(output);
  report ??= own;
  Object.assign(report.workloads, own.workloads);
  for (const [engine, info] of Object.entries(own.engines)) if (info?.kind) report.engines[engine] = info;
}
if (report) compare(report);

const sections = [
  `# WebGPU report for weft ${commit}`,
  `## Checks\n\n${checks.output}`,
  `## Times\n\n${report ? format(report) : "Nothing was timed."}`,
  ...(problems.length > 0 ? [`## Problems\n\n${problems.map((line) => `- ${line}`).join("\n")}`] : []),
];
const text = `${sections.join("\n\n")}\n`;
writeFileSync(join(folder, "report.md"), text);
writeFileSync(
  join(folder, "report.json"),
  JSON.stringify({ commit, checks: checks.output, problems, ...report }, null, 2),
);
console.log(`${text}\nThis is in ${join(folder, "report.md")}, with every figure in report.json.`);
process.exitCode = problems.length > 0 ? 1 : 0;
