import { type Device, printProgram, reference, verifyProgram } from "@weft/codegen";
import { lowerCollectives } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { describe, expect, test } from "vitest";
import { declare, named, program, write } from "../programs.js";
import { atomics, type Case, id, ids, matrices, reduce, reductions, runCase, scan, shuffles } from "./cases.js";
import { halves, plain, sized } from "./devices.js";

const { bool, int8, int32, int64, uint32, float16, float32, float64 } = dtypes;
const stored = Object.values(dtypes).filter(({ bits }) => bits > 0);

/** Runs a case as a renderer would get it, and gives that program's listing. */
async function runLowered(device: Device, each: Case, lanes?: number) {
  const { target } = device.renderer;
  const lowered = lowerCollectives(each.program, target, lanes);
  verifyProgram(lowered, target);
  await runCase(device, each, lowered);
  return printProgram(lowered);
}

describe.each([4, 8, 16, 32, 64])("with subgroups of %i", (size) => {
  test.each<[string, Case]>([
    ["ids", ids(70)],
    ["shuffles", shuffles(float32, 64)],
    ["shuffles, with lanes that have no thread", shuffles(int32, 45)],
    ["a scan by shuffles", scan(128)],
    ["subgroup reductions of floats", reductions("SUBGROUP_REDUCE", float32, 70)],
    ["subgroup reductions of integers", reductions("SUBGROUP_REDUCE", uint32, 33)],
    ["workgroup reductions of floats", reductions("WORKGROUP_REDUCE", float32, 101)],
    ["workgroup reductions of halves", reductions("WORKGROUP_REDUCE", float16, 3)],
    ["matrices", matrices(halves, 64)],
  ])("%s: as written, lowered, and without subgroups", async (_, each) => {
    await runCase(sized(size), each);
    expect(await runLowered(sized(size), each)).not.toContain("own_");
    expect(await runLowered(sized(size, { numbered: false }), each)).toContain("tickets");
    expect(await runLowered(plain(), each, size)).not.toMatch(/shuffle\(|_reduce\(|matrix |id\((lane|subgroup)/);
  });
});

test.each([int32, uint32])("atomics on %s", async (dtype) => {
  await runLowered(plain(), atomics(dtype, 50));
});

test.each(stored)("%s is reduced and shuffled, whether or not subgroups have it", async (dtype) => {
  for (const device of [sized(8), plain()]) {
    await runLowered(device, reductions("WORKGROUP_REDUCE", dtype, 21));
    await runLowered(device, reductions("SUBGROUP_REDUCE", dtype, 21));
    await runLowered(device, shuffles(dtype, 21));
  }
});

test.each([1, 2, 4, 5, 16, 17, 63, 65, 255, 256])("a workgroup of %i threads is reduced", async (threads) => {
  for (const device of [sized(4), plain()]) await runLowered(device, reductions("WORKGROUP_REDUCE", int32, threads));
});

test("subgroups reduce a workgroup only for the types that they have", async () => {
  for (const dtype of [int32, float32, float16, bool, int8, int64, float64]) {
    const listing = await runLowered(sized(8), reductions("WORKGROUP_REDUCE", dtype, 16));
    expect(listing.includes("subgroup_reduce("), dtype.name).toBe([int32, float32, float16].includes(dtype));
  }
});

test("matrices that the target lacks are emulated, and its subgroups with them", async () => {
  const bytes = { input: int8, result: int32, rows: 3, columns: 5, depth: 4 };
  for (const each of [matrices(bytes, 64), matrices({ ...halves, depth: 4 }, 64), matrices(halves, 70)]) {
    expect(await runLowered(sized(8), each)).not.toMatch(/matrix |id\(lane/);
  }
});

test("new names avoid the program's, and reductions of one type share a local", () => {
  const body = ["thread", "total", "exchange_int32"].map((name) =>
    declare(name, reduce("WORKGROUP_REDUCE", "sum", id("thread"))),
  );
  const code = program({ out: int32 }, [...body, write("out", named("thread"), named("total"))], { threads: 9 });
  const { target } = plain().renderer;
  const lowered = lowerCollectives(code, target);
  verifyProgram(lowered, target);
  expect(lowered.locals).toEqual([{ name: "exchange_int32_1", dtype: int32, length: 10 }]);
  expect(lowerCollectives(code, reference().renderer.target)).toBe(code);
});
