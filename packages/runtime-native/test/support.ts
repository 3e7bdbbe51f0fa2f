// What tests of the native device share.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { cRenderer } from "@weft/codegen/c";
import { dtypes } from "@weft/dtype";
import { onTestFinished } from "vitest";
import { named, program, runOn, write } from "../../codegen/test/programs.ts";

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

/** A compiler that passes its work to the system's, and counts the kernel files. `before` is shell code to run first. */
export function spyCompiler(name = "spy", before = ":") {
  const dir = folder();
  const [compiler, log] = [join(dir, name), join(dir, "log")];
  writeFileSync(log, "");
  const count = `case "$*" in *-pthread*) ;; *-shared*) echo >> "${log}"; ${before};; esac`;
  writeFileSync(compiler, `#!/bin/sh\n${count}\nexec ${process.env.CC ?? "cc"} "$@"\n`, { mode: 0o700 });
  return { compiler, builds: () => readFileSync(log, "utf8").length };
}

/** A program that fills its buffer with `i * factor`, an element at each grid point. */
export const ramp = (factor) =>
  program({ out: dtypes.int32 }, [write("out", named("i"), named("i").mul(factor))], {
    name: "ramp",
    grid: [{ name: "i", dtype: dtypes.int32 }],
  });

/** The first three elements that `ramp` writes on a device. */
export const runRamp = async (device, factor) => [...(await runOn(device, ramp(factor), [3], { grid: [3] }))[0]];

/** A module that runs `ramp(7)` on threads and then prints its last element, for another process or thread to run. */
export function rampScript(options) {
  const [length, path] = [100_000, join(folder(), "ramp.mjs")];
  const code = cRenderer().render(ramp(7));
  const script = `import { dtypes } from "${new URL("../../dtype/dist/index.js", import.meta.url)}";
    import { native } from "${new URL("../dist/index.js", import.meta.url)}";
    const { runtime } = await native(${JSON.stringify({ threads: 4, ...options })});
    const kernel = runtime.compile(${JSON.stringify(code)}, { name: "ramp", scalars: [], locals: [] });
    const out = runtime.alloc(dtypes.int32, ${length});
    runtime.run([{ kernel, buffers: [out], scalars: [], locals: [], grid: [${length}], work: 1e9 }]);
    console.log((await runtime.read(out)).at(-1));`;
  writeFileSync(path, script);
  return { path, output: `${7 * (length - 1)}\n` };
}
