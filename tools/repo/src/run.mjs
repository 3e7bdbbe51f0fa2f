// Runs other programs.
import { spawnSync } from "node:child_process";

const TIMEOUT_MS = 600_000;

/** Runs a program in `cwd` and gives its output. If it fails, throws with all that it printed. */
export function run(cwd, command, args, options = {}) {
  const result = spawnSync(command, args, { cwd, encoding: "utf8", timeout: TIMEOUT_MS, ...options });
  if (result.status === 0) return result.stdout;
  const why = result.error?.message ?? result.signal ?? `exit status ${result.status}`;
  const printed = `${result.stdout ?? ""}${result.stderr ?? ""}`;
  throw new Error(`${[command, ...args].join(" ")} failed in ${cwd} (${why})\n${printed}`);
}

/**
 * The environment of a user's shell. Tests set NODE_PATH, which finds packages that nobody installed, and a hook
 * that runs these checks sets git's own variables.
 */
export const userEnvironment = () =>
  Object.fromEntries(
    Object.entries(process.env).filter(([key]) => !/^(NODE_PATH|GIT_(DIR|INDEX_FILE|WORK_TREE))$/.test(key)),
  );

/** Runs a script with plain Node, as a user would. */
export const runNode = (cwd, file, options) =>
  run(cwd, process.execPath, [file], { env: userEnvironment(), ...options });
