// Each primitive, in workgroups whose last subgroup is full and in ones where it is not.
import { reference, verifyProgram } from "@weft/codegen";
import { lowerCollectives } from "@weft/codegen/internal";
import { dtypes } from "@weft/dtype";
import { expect, test } from "vitest";
import * as cases from "../../../packages/codegen/test/collectives/cases.ts";
import {
  assign,
  declare,
  int,
  named,
  program,
  read,
  repeat,
  runOn,
  write,
} from "../../../packages/codegen/test/programs.ts";
import { tensorCores } from "../support/programs.ts";
import { simulator } from "../support/simulator.ts";

const { int32, uint32, int64, float16, float32 } = dtypes;
const device = simulator();

async function run(each: cases.Case, on = device) {
  const lowered = lowerCollectives(each.program, on.renderer.target);
  verifyProgram(lowered, on.renderer.target);
  await cases.runCase(on, each, lowered);
  return on.renderer.render(lowered).source;
}

test.each([1, 4, 7])("ids, in clusters of %i", (cluster) => run(cases.ids(70), simulator({ cluster })));

test.each([int32, uint32])("atomics on $name", (dtype) => run(cases.atomics(dtype, 50)));

test.each([8, 21, 45, 64, 96, 256])("shuffles and reductions among %i threads", async (threads) => {
  expect(await run(cases.shuffles(float32, threads))).toContain("gpu.shuffle");
  for (const dtype of [int32, uint32, float32]) {
    const subgroup = await run(cases.reductions("SUBGROUP_REDUCE", dtype, threads));
    expect(subgroup.includes("gpu.subgroup_reduce")).toBe(threads % 32 === 0);
    const workgroup = await run(cases.reductions("WORKGROUP_REDUCE", dtype, threads));
    expect(workgroup.includes("gpu.all_reduce")).toBe(Math.log2(threads) % 1 === 0);
  }
});

test.each([int64, float16])("shuffles and reductions of $name go through memory", async (dtype) => {
  await run(cases.shuffles(dtype, 45));
  await run(cases.reductions("WORKGROUP_REDUCE", dtype, 64));
});

test("a scan by shuffles", () => run(cases.scan(128)));

test("one workgroup reduction, again and again", async () => {
  const total = cases.reduce("WORKGROUP_REDUCE", "sum", named("own").add(cases.id("thread")));
  const turn = [declare("total", total), assign("own", named("total").mod(1001))];
  const body = [
    declare("own", int(0), true),
    repeat("turn", int(20), ...turn),
    write("out", cases.id("thread"), named("own")),
  ];
  const code = program({ out: int32 }, body, { threads: 128 });
  expect(await runOn(device, code, [128])).toEqual(await runOn(reference({ renderer: device.renderer }), code, [128]));
});

test.each([float32, float16])("matrices that sum in $name", async (result) => {
  expect(await run(cases.matrices({ ...tensorCores, result }, 128))).not.toContain("staged");
});

test("matrices whose rows are not aligned, or whose layout changes", async () => {
  const each = cases.matrices(tensorCores, 128);
  const shift = named("shift");
  // The same accesses, at a place that the renderer cannot know to be aligned.
  const moved = (statement) =>
    "stride" in statement ? { ...statement, index: statement.index.add(shift) } : statement;
  const body = [declare("shift", cases.id("workgroup")), ...each.program.body.map(moved)];
  expect(await run({ ...each, program: { ...each.program, body } })).toContain("staged");

  const on = (name, rest) => ({ kind: "matrix", name, ...rest });
  const tile = (role, dtype) => ({ op: "declare", type: { role, dtype, rows: 16, columns: 16 } });
  const from = (index, stride, columnMajor) => ({ op: "load", buffer: "a", index: int(index), stride, columnMajor });
  const multiply = on("c", { op: "multiply", left: "x", right: "y" });
  const code = program(
    { out: float32, a: float16 },
    [
      ...[on("x", tile("left", float16)), on("y", tile("right", float16)), on("c", tile("result", float32))],
      ...[on("x", from(0, 16, true)), on("y", from(3, 17, true)), multiply],
      cases.when(read("a", float16, int(0)).eq(0), on("x", from(16, 16, false)), multiply),
      on("c", { op: "store", buffer: "out", index: int(1), stride: 19, columnMajor: true }),
    ],
    { threads: 32 },
  );
  const halves = Uint16Array.from({ length: 300 }, (_, i) => [0, 0x3c00, 0x4000, 0xbc00][((i * i) % 7) & 3]);
  const data = [new Float32Array(310), halves];
  expect(await runOn(device, code, data)).toEqual(await runOn(reference({ renderer: device.renderer }), code, data));
});

test("the simulator reports what a GPU would get wrong", async () => {
  const thread = cases.id("thread");
  const attempt = async (...body) => runOn(device, program({ out: int32 }, body, { threads: 64 }), [60]);
  await expect(attempt(write("out", thread, thread))).rejects.toThrow("outside a buffer");
  await expect(attempt(cases.when(thread.lt(40), cases.barrier))).rejects.toThrow("not all threads");
  const lonely = [declare("v", cases.shuffle("xor", thread, int(1))), write("out", thread, named("v"))];
  await expect(attempt(cases.when(thread.lt(40), ...lonely))).rejects.toThrow("never comes");
});
