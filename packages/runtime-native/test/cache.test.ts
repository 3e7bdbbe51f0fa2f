import { execFile } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { native } from "@weft/runtime-native";
import { afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { folder, needsCompiler, rampScript, runRamp, spyCompiler } from "./support.ts";

beforeEach(needsCompiler);
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});
// The runtime's own library is compiled once in a process, and would otherwise be an entry of the first test's cache.
beforeAll(() => native({ cache: false }).catch(() => {}));

const entriesOf = (cache) => readdirSync(cache).map((name) => join(cache, name));

test("code is compiled once for each source and compiler", async () => {
  const [cache, first, second] = [folder(), spyCompiler(), spyCompiler()];
  const run = async ({ compiler }, factor) => runRamp(await native({ compiler, cache }), factor);
  expect([await run(first, 2), await run(first, 2), first.builds()]).toEqual([[0, 2, 4], [0, 2, 4], 1]);
  expect([await run(first, 3), first.builds()]).toEqual([[0, 3, 6], 2]);
  expect([await run(second, 2), second.builds()]).toEqual([[0, 2, 4], 1]);
  expect(entriesOf(cache)).toHaveLength(3);
});

test("and for each processor, as the compiler describes it", async () => {
  const { compiler, builds } = spyCompiler();
  const cache = folder();
  writeFileSync(compiler, readFileSync(compiler, "utf8").replace('"$@"', '$PROCESSOR "$@"'));
  for (const processor of ["-D__ONE__", "-D__OTHER__", "-D__ONE__"]) {
    vi.stubEnv("PROCESSOR", processor);
    await runRamp(await native({ compiler, cache }), 2);
  }
  expect(builds()).toBe(2);
});

test("a damaged entry is compiled again, and mended", async () => {
  const { compiler, builds } = spyCompiler();
  const cache = folder();
  const device = await native({ compiler, cache });
  await runRamp(device, 5);
  const [other] = entriesOf(cache);
  await runRamp(device, 2);
  const path = entriesOf(cache).find((entry) => entry !== other);
  const whole = readFileSync(path);
  for (const damaged of [
    new Uint8Array(),
    whole.subarray(0, 1000),
    whole.map((byte, i) => (i === 4096 ? ~byte : byte)),
    readFileSync(other),
  ]) {
    const before = builds();
    writeFileSync(path, damaged);
    expect([await runRamp(device, 2), await runRamp(device, 2), builds() - before]).toEqual([[0, 2, 4], [0, 2, 4], 1]);
  }
});

test("a device outlives its cache", async () => {
  const cache = join(folder(), "cache");
  const device = await native({ cache });
  rmSync(cache, { recursive: true });
  expect(await runRamp(device, 2)).toEqual([0, 2, 4]);
});

test("processes that start together share a cache, and end by themselves", async () => {
  const cache = join(folder(), "new");
  const { path, output } = rampScript({ cache });
  const run = async () => (await promisify(execFile)(process.execPath, [path])).stdout;
  expect(await Promise.all([run(), run()])).toEqual([output, output]);
  expect([await run(), entriesOf(cache).length]).toEqual([output, 2]);
});

test("the default is a private folder in the user's cache folder", async () => {
  const home = folder();
  vi.stubEnv("XDG_CACHE_HOME", home);
  await runRamp(await native(), 2);
  const cache = join(home, "weft", "native");
  expect([entriesOf(cache).length, statSync(cache).mode & 0o777]).toEqual([1, 0o700]);
});

test("a folder that others can write, or that cannot be made, is not used", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const [open, file] = [folder(), join(folder(), "file")];
  chmodSync(open, 0o777);
  writeFileSync(file, "");
  for (const cache of [open, join(file, "cache")]) expect(await runRamp(await native({ cache }), 2)).toEqual([0, 2, 4]);
  expect(entriesOf(open)).toEqual([]);
  expect(warn.mock.calls.flat()).toEqual([
    expect.stringMatching(/other users can write/),
    expect.stringMatching(/ENOTDIR/),
  ]);
});

test("a full cache drops its oldest entries, and nothing else", async () => {
  const cache = folder();
  const entry = (age) => join(cache, `weft-${String(age).padStart(64, "0")}`);
  for (const path of [join(cache, "notes.txt"), ...Array.from({ length: 4097 }, (_, age) => entry(age))]) {
    writeFileSync(path, "");
  }
  for (const path of [join(cache, "notes.txt"), entry(4096)]) utimesSync(path, 1, 1);
  utimesSync(entry(0), 2e9, 2e9);
  await runRamp(await native({ cache }), 2);
  expect([entry(0), entry(4096), join(cache, "notes.txt")].map(existsSync)).toEqual([true, false, true]);
  expect(entriesOf(cache).length).toBeLessThan(2100);
});
