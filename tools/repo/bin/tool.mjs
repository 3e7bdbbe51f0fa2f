// Runs turbo or changesets at the root, with telemetry off. They are installed here because a git install
// downloads every development dependency of the root.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { ROOT } from "../src/workspace.mjs";

const ENTRIES = { turbo: "turbo/bin/turbo", changeset: "@changesets/cli/bin.js" };

const [tool, ...args] = process.argv.slice(2);
const entry = fileURLToPath(new URL(`../node_modules/${ENTRIES[tool]}`, import.meta.url));
const env = { ...process.env, TURBO_TELEMETRY_DISABLED: "1", TURBO_GLOBAL_WARNING_DISABLED: "1" };
process.exitCode = spawnSync(process.execPath, [entry, ...args], { cwd: ROOT, env, stdio: "inherit" }).status ?? 1;
