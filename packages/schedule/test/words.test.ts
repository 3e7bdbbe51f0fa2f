import { CompileError, printProgram, reference } from "@weft/codegen";
import { lower } from "@weft/codegen/internal";
import { convert, dtypes, limits } from "@weft/dtype";
import { schedule } from "@weft/schedule";
import { evaluate, UOp } from "@weft/uop";
import { describe, expect, test } from "vitest";
import { minimal, words } from "../../codegen/test/decompose/targets.ts";
import { edgesOf, mistakes, runArithmetic, runCasts, tableTypes } from "./support/dtype-table.ts";
import * as g from "./support/graph.ts";
import { compile } from "./support/run.ts";

const { bool, float16, float32, float64, int32, int64, uint8, uint64 } = dtypes;
const device = reference({ target: words });

describe.each([
  ["a target of 32-bit words", words, tableTypes],
  [
    "one with float16 too",
    { ...words, dtypes: [...words.dtypes, float16] },
    tableTypes.filter(({ bits }) => bits === 16),
  ],
  ["one with the fewest operations", { ...words, ops: minimal.ops, vectors: undefined }, [dtypes.int8, int64]],
  ["one with int64 and no uint64", { ...words, dtypes: [...words.dtypes, int64] }, [int64, uint64]],
])("%s", (_, target, types) => {
  test.each(types)("computes with $name as execAlu does", async (dtype) => {
    const rows = await runArithmetic(reference({ target }), dtype, edgesOf(dtype));
    expect(mistakes(rows)).toEqual([]);
  });

  test.each(types)("casts $name as execAlu does", async (dtype) => {
    expect(mistakes(await runCasts(reference({ target }), dtype, edgesOf(dtype)))).toEqual([]);
  });
});

async function expectOracle(output, bindings) {
  const [result] = await compile(g.graphOf(output), device)(bindings);
  expect(result).toEqual([evaluate(output, bindings)].flat());
}

const programsOf = (output, target = words) =>
  schedule(g.graphOf(output), target).steps.map(({ kernel }) => lower(kernel, target).program);

test("a tensor of three bytes", () => expectOracle(g.input("x", [3], uint8).add(200), { x: [1, 100, 255] }));

describe.each(tableTypes.filter(({ bits, kind }) => bits !== 32 && kind !== "float"))("$name", (dtype) => {
  const values = edgesOf(dtype);
  const x = g.input("x", [values.length], dtype);

  test("is passed as a scalar", async () => {
    const scalar = UOp.variable("s", limits(dtype).min, limits(dtype).max, dtype);
    const run = compile(g.graphOf(x.xor(scalar)), device);
    for (const s of values) expect((await run({ x: values, s }))[0]).toEqual(evaluate(x.xor(scalar), { x: values, s }));
  });

  test("is read back by the kernel that wrote it", async () => {
    const positions = values.map((_, i) => (i * i) % 7);
    const added = UOp.of("SCATTER", dtype, [x, g.input("at", x.shape, int32), x], { axis: 0, mode: "add" });
    await expectOracle(added, { x: values, at: positions });
    await expectOracle(UOp.of("SCAN", dtype, [x], { reducer: "sum", axis: 0 }), { x: values });
  });

  test.each(["sum", "max", "argmin"])("has a long %s, through workgroup memory", (reducer) => {
    const long = Array.from({ length: 1500 }, (_, i) => values[(i * i + 3) % values.length]);
    return expectOracle(g.input("x", [long.length], dtype).reduce(reducer, [0]), { x: long });
  });
});

test.each([uint8, int64])("a product of $name matrices, through tiles", (dtype) => {
  const data = (length) => Array.from({ length }, (_, i) => convert(dtype, BigInt(i) ** 7n));
  return expectOracle(g.matmul(g.input("a", [33, 19], dtype), g.input("b", [19, 34], dtype)), {
    a: data(33 * 19),
    b: data(19 * 34),
  });
});

test("a thread that writes whole words needs no atomics", async () => {
  const mask = (length) => g.input("x", [length]).lt(0);
  const atomics = (length) => programsOf(mask(length)).flatMap(({ buffers }) => buffers.filter(({ atomic }) => atomic));
  expect([atomics(4096).length, atomics(3).length]).toEqual([0, 1]);
  for (const length of [4096, 1023, 3])
    await expectOracle(mask(length), { x: Array.from({ length }, (_, i) => Math.fround(Math.sin(i * i))) });
});

describe("indices past 2^31", () => {
  const iota = (size) => UOp.of("IOTA", int64, [], { size });

  test("are divided in 64 bits", async () => {
    const [size, start] = [3 * 7 * 2 ** 36, UOp.variable("start", 0, 2 ** 40)];
    const transposed = iota(size)
      .reshape([7, size / 7])
      .permute([1, 0])
      .reshape([size]);
    const run = compile(g.graphOf(transposed.shrink([start], [9])), device);
    for (const first of [0, 2 ** 32 - 4, 2 ** 40]) {
      const at = (i) => BigInt(((first + i) % 7) * (size / 7) + Math.floor((first + i) / 7));
      expect((await run({ start: first }))[0]).toEqual(Array.from({ length: 9 }, (_, i) => at(i)));
    }
  });

  test("count a loop", async () => {
    const total = iota(UOp.variable("n", 0, 2 ** 40))
      .xor(2 ** 33)
      .reduce("sum", [0]);
    for (const n of [0, 1, 777]) await expectOracle(total, { n });
  });
});

test("four bools that share a word are read at once", async () => {
  const chosen = g.input("m", [4096], bool).where(g.input("x", [4096]), 0);
  expect(printProgram(programsOf(chosen)[0]).match(/in0\[/g)).toHaveLength(1);
  const x = Array.from({ length: 4096 }, (_, i) => i);
  await expectOracle(chosen, { x, m: x.map((i) => Number(Math.sin(i * i) < 0)) });
});

test("a program of 32-bit types is left as it is", () => {
  const output = g.softmax(g.input("x", [8, 300]), 1);
  const all = { ...words, dtypes: Object.values(dtypes).filter(({ bits }) => bits > 0), boolInMemory: true };
  expect(programsOf(output).map(printProgram)).toEqual(programsOf(output, all).map(printProgram));
});

test("float64 is refused by name, even between two casts", () => {
  const output = g.input("x", [4]).cast(float64).mul(0.1).cast(float32);
  expect(() => programsOf(output)).toThrow(CompileError);
  expect(() => programsOf(output)).toThrow("the target lacks float64");
});

test("with no atomics, only a kernel that writes parts of words gives up its grid", () => {
  const target = { ...words, workgroups: undefined };
  const points = (output) => programsOf(output, target)[0].grid.reduce((all, { extent }) => all * extent, 1);
  expect(points(g.input("x", [2 ** 16]).lt(0))).toBeGreaterThan(1);
  expect(points(g.input("x", [2 ** 16 + 1]).lt(0))).toBe(1);
});
