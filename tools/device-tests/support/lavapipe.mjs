// Runs the suite on Dawn with lavapipe, which has f16 and subgroup matrices, once for each size of subgroup.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL("..", import.meta.url));
const prefix = process.env.WEFT_LAVAPIPE ?? join(folder, "node_modules/.cache/lavapipe");
const manifest = join(prefix, `share/vulkan/icd.d/lvp_icd.${process.arch === "x64" ? "x86_64" : "aarch64"}.json`);

function run(command, args, env = {}) {
  const { status, error } = spawnSync(command, args, {
    cwd: folder,
    stdio: "inherit",
    env: { ...process.env, ...env },
  });
  if (error) console.error(`Cannot run ${command}: ${error.message}. Is it on PATH?`);
  if (status !== 0) process.exit(status ?? 1);
}

// Debian 12's own lavapipe is too old for Dawn.
if (!existsSync(manifest)) run("micromamba", ["create", "-y", "-p", prefix, "-c", "conda-forge", "mesa-lavapipe=26"]);

// A wider vector claims subgroups of 32, and computes them wrongly.
for (const size of [4, 8, 16]) {
  console.log(`\n== lavapipe with subgroups of ${size}`);
  run("vitest", ["run", ...process.argv.slice(2)], {
    WEFT_HOSTS: "dawn",
    WEFT_SUBGROUP_SIZE: String(size),
    VK_DRIVER_FILES: manifest,
    LP_NATIVE_VECTOR_WIDTH: String(32 * size),
  });
}
