// What tests of the native device share.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** Skips a test on a machine with no C compiler, except in CI, where it then fails. */
export function needsCompiler({ skip }) {
  const isThere = process.env.CC || spawnSync("cc", ["--version"]).status === 0;
  skip(!isThere && !process.env.CI, "no cc is on PATH");
}

/** A new folder, which is removed after the test. */
export function folder() {
  const path = mkdtempSync(join(tmpdir(), "weft-native-test-"));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}
