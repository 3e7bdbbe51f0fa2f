// Without python3 the tests that need it are left out, except in CI.
import { spawnSync } from "node:child_process";

export const isMissing = !process.env.CI && spawnSync("python3", ["--version"]).status !== 0;

if (isMissing) console.warn("Left out: the tests of the Python back end, since there is no python3.");
