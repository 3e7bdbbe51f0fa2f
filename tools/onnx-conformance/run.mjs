// Runs every case in a folder on each device, and prints the counts, with a reason for each case that does not pass.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { hosts } from "./hosts.mjs";

const USAGE = `usage: pnpm onnx:conformance <folder> [--devices ${Object.keys(hosts)}] [--only <regex>] [--part 1/4] [--dynamic]`;

const numbered = (folder, prefix) =>
  readdirSync(folder)
    .filter((name) => name.startsWith(prefix))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((name) => join(folder, name));

/** Every folder under this one that has a model and data for it. */
function casesIn(folder) {
  const model = join(folder, "model.onnx");
  if (!existsSync(model)) {
    const inner = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    return inner
      .map(({ name }) => join(folder, name))
      .sort()
      .flatMap(casesIn);
  }
  const sets = numbered(folder, "test_data_set_").map((set) => ({
    inputs: numbered(set, "input_"),
    outputs: numbered(set, "output_"),
  }));
  return sets.length > 0 ? [{ name: basename(folder), model, sets }] : [];
}

function readArguments() {
  const { values, positionals } = parseArgs({
    // pnpm passes on the "--" that npm needs.
    args: process.argv.slice(2).filter((arg) => arg !== "--"),
    allowPositionals: true,
    options: {
      devices: { type: "string", default: Object.keys(hosts).join() },
      only: { type: "string", default: "" },
      part: { type: "string", default: "1/1" },
      dynamic: { type: "boolean", default: false },
    },
  });
  const [devices, [part, parts]] = [values.devices.split(","), values.part.split("/").map(Number)];
  if (positionals.length !== 1) throw new Error("name one folder of cases");
  if (!devices.every((name) => Object.hasOwn(hosts, name))) throw new Error(`no such device in ${values.devices}`);
  if (!(Number.isInteger(part) && part >= 1 && part <= parts)) throw new Error(`${values.part} is no part`);
  // pnpm runs a script at the root, wherever it was called.
  const folder = resolve(process.env.INIT_CWD ?? ".", positionals[0]);
  const only = new RegExp(values.only);
  const cases = casesIn(folder)
    .filter(({ name }) => only.test(name))
    .filter((_, i) => i % parts === part - 1);
  if (cases.length === 0) throw new Error(`there are no cases in ${folder}`);
  return { devices, cases: cases.map((testCase) => ({ ...testCase, isDynamic: values.dynamic })) };
}

async function count(device, cases) {
  const host = await hosts[device]();
  const counts = { passed: 0, refused: 0, failed: 0 };
  for (const testCase of cases) {
    const { status, reason } = await host.run(testCase);
    counts[status]++;
    if (reason) console.log(`${device} ${status} ${testCase.name}: ${reason}`);
  }
  await host.close();
  console.log(
    `${device}: ${counts.passed} of ${cases.length} passed, ${counts.refused} refused, ${counts.failed} failed`,
  );
}

/** Dawn finds its driver by variables that must be set when a process starts. */
async function restartForDawn() {
  const { dawnEnvironment } = await import("../device-tests/support/hosts.mjs");
  const env = { ...process.env, ...dawnEnvironment(), WEFT_DAWN_READY: "1" };
  process.exit(spawnSync(process.execPath, process.argv.slice(1), { env, stdio: "inherit" }).status ?? 1);
}

let settings;
try {
  settings = readArguments();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}
if (settings.devices.includes("webgpu") && !process.env.WEFT_DAWN_READY) await restartForDawn();
for (const device of settings.devices) {
  await count(device, settings.cases).catch((error) => {
    console.log(`${device}: could not run: ${error.message.split("\n")[0]}`);
    process.exitCode = 1;
  });
}
