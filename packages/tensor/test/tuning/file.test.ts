import { readFileSync } from "node:fs";
import { printProgram } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { loadTuning, saveTuning, tune } from "@weft/tensor";
import { hashArg } from "@weft/uop/internal";
import { afterEach, expect, test, vi } from "vitest";
import { accumulators, clocked, filled, smallIsQuick } from "./devices.js";

const real = await wasm({ threads: 1 });
afterEach(() => vi.restoreAllMocks());

// Written by the first release, for `product`. It must go on loading, so it is never written again.
const stored = readFileSync(new URL("version-1.json", import.meta.url), "utf8");
const product = (device) => filled(device, [9, 37]).matmul(filled(device, [37, 45]));
const want = await product(real).data();

/** Loads a file on a new device, and then multiplies. */
async function use(file) {
  const device = clocked(real, smallIsQuick);
  const problems = [];
  const taken = loadTuning(file, { device, onProblem: (message) => problems.push(message) });
  expect(await product(device).data()).toEqual(want);
  return { taken, problems, isTuned: accumulators(device.ran[0]) === 1, source: printProgram(device.ran[0]) };
}

const changed = (fields) => JSON.stringify({ ...JSON.parse(stored), ...fields });

/** The stored file with other transforms, and a checksum to match. */
function forged(transforms) {
  const [{ key }] = JSON.parse(stored).kernels;
  const checksum = (hashArg([key, transforms]) >>> 0).toString(16).padStart(8, "0");
  return changed({ kernels: [{ name: "*/ evil", key, transforms, checksum }] });
}

test("what a search found loads on another device, and saves the same", async () => {
  const device = clocked(real, smallIsQuick);
  await tune(() => product(device), { budgetMs: 1e5 });
  const file = saveTuning({ device });
  expect(await use(file)).toMatchObject({ taken: 1, problems: [], isTuned: true });
  const other = clocked(real, smallIsQuick);
  await product(other).data();
  loadTuning(file, { device: other });
  await product(other).data();
  expect(other.ran.map(accumulators).map((count) => count === 1)).toEqual([false, true]);
  expect(saveTuning({ device: other })).toBe(file);
});

test.each([
  ["as it was saved", stored],
  ["with a byte-order mark and CRLF", `\uFEFF${stored.replaceAll("\n", "\r\n")}`],
  ["as bytes", new TextEncoder().encode(`\uFEFF${stored}`)],
  ["as an ArrayBuffer", new TextEncoder().encode(stored).buffer],
])("a file of version 1 takes effect %s", async (_, file) => {
  expect(await use(file)).toMatchObject({ taken: 1, problems: [], isTuned: true });
});

const split = { kind: "split", range: "i0", factor: 2, tail: "mask" };

test.each([
  ["cut short", stored.slice(0, 400), "cut short"],
  ["empty", "", "cut short"],
  ["other JSON", "null", "saveTuning did not write it"],
  ["too long", " ".repeat(2 ** 24 + 1), "limit of 16 MiB"],
  ["of a later version", changed({ version: 2 }), "its version is 2, and this weft reads 1"],
  ["for another device", changed({ device: "webgpu (acme)" }), 'its device is "webgpu (acme)", and this one is "wasm"'],
  ["for another renderer", changed({ renderer: "c" }), 'its renderer is "c"'],
  ["for other limits", changed({ target: "lanes 8" }), 'its target is "lanes 8"'],
  ["without kernels", changed({ kernels: {} }), "no list of kernels"],
  ["changed by one digit", stored.replace(/"factor": (\d)/, '"factor": 1$1'), "has changed since it was saved"],
  ["with an unknown transform", forged([{ kind: "constructor" }]), 'no valid "kind"'],
  ["with a factor of 0", forged([{ ...split, factor: 0 }]), 'no valid "factor"'],
  ["with code for a range", forged([{ ...split, range: "i0; evil()" }]), 'no valid "range"'],
  ["with a stage named by the file", forged([{ kind: "stage", name: "evil", ranges: ["k0"] }]), 'no valid "name"'],
  ["with a range that the kernel lacks", forged([{ ...split, range: "i7" }]), "i7 is no range of the kernel"],
  ["with a fold on the grid", forged([{ kind: "bind", range: "k0", to: "grid" }]), "k0 cannot be the grid"],
  ["with threads on a processor", forged([{ kind: "bind", range: "i0", to: "thread" }]), "no workgroups"],
  [
    "that unrolls without end",
    forged([
      { ...split, factor: 2 ** 24 },
      { kind: "bind", range: "i0i", to: "unrolled" },
    ]),
    "too large",
  ],
  ["that peels what is too short", forged([{ ...split, factor: 99, tail: "peel" }]), "too short to peel"],
  [
    "with a stage past the limit",
    forged([
      { ...split, factor: 2 ** 24 },
      { kind: "stage", name: "stage0", ranges: ["i0i"] },
    ]),
    "past the limit",
  ],
])("a file %s is reported and ignored", async (_, file, reason) => {
  const { problems, isTuned, source } = await use(file);
  expect(problems).toEqual([expect.stringContaining(reason)]);
  expect([isTuned, /evil/.test(problems + source)]).toEqual([false, false]);
});

test("a damaged entry spares the others, and problems go to the console by default", async () => {
  const file = changed({ kernels: [null, ...JSON.parse(stored).kernels] });
  expect(await use(file)).toMatchObject({ taken: 1, problems: [expect.stringContaining("entry 0")], isTuned: true });
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  expect(loadTuning("{", { device: real })).toBe(0);
  expect(warn).toHaveBeenCalledOnce();
  expect(() => loadTuning(JSON.parse(stored))).toThrow("expected the text or bytes of a file");
});
