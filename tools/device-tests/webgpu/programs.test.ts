// Hand-written programs, for what the simplifier and the planners seldom or never give the renderer.
import { verifyProgram } from "@weft/codegen";
import { dtypes, vectorOf } from "@weft/dtype";
import { execAlu, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { barrier, id, when } from "../../../packages/codegen/test/collectives/cases.ts";
import {
  declare,
  int,
  named,
  program,
  read,
  repeat,
  runOn,
  splat,
  vector,
  write,
} from "../../../packages/codegen/test/programs.ts";
import { deviceForFile, firstDifference } from "../support/device.ts";

const { bool, int32, uint32, float32 } = dtypes;
const device = await deviceForFile();

async function run(code, data, rest?) {
  verifyProgram(code, device.renderer.target);
  return [...(await runOn(device, code, data, rest))[0]];
}

test.each([int32, uint32])("constants of $name that WGSL would refuse to fold", async (dtype) => {
  const values = [0, -1, 33, -(2 ** 31)].map((value) => UOp.const(dtype, value));
  const loaded = read("a", dtype, int(0));
  const nodes = ["ADD", "MUL", "IDIV", "MOD", "SHL", "SHR"].flatMap((op) =>
    [...values, loaded].flatMap((a) => values.map((b) => a.alu(op, b))),
  );
  const wanted = nodes.map(({ op, src }) => execAlu(op, dtype, [src[0].value ?? 7, src[1].value]));
  const data = (dtype === int32 ? Int32Array : Uint32Array).of(7);
  const scalars = nodes.map((node, i) => write("out", int(i), node));
  expect(await run(program({ out: dtype, a: dtype }, scalars), [nodes.length, data])).toEqual(wanted);
  const vectors = nodes.flatMap(({ op, src: [a] }, i) =>
    i % 4 === 0 ? write("out", int(i), splat(a).alu(op, vector(values))) : [],
  );
  expect(await run(program({ out: dtype, a: dtype }, vectors), [nodes.length, data])).toEqual(wanted);
});

test("float constants are exact", async () => {
  const values = [0.5, 0.1, 1e21, -1e-7, 3.4028234663852886e38, 2 ** -126, 16777216, Infinity, -Infinity, NaN];
  const body = values.map((value, i) => write("out", int(i), UOp.const(float32, value)));
  expect(await run(program({ out: float32 }, body), [values.length])).toEqual(values.map(Math.fround));
});

test("names that WGSL or the renderer use", async () => {
  const names = ["loop", "select", "params", "point", "__x", "_", "Params", "i32", "test", "at_run_time_i32"];
  const total = names.reduce((sum, name) => sum.add(named(name)), int(1).add(1).add(named("zero")));
  const loads = ["i", "x", "m"].map((name) => read(name, int32, int(0), total.lt(99)));
  const body = [
    ...names.map((name) => declare(name, int(1))),
    write(
      "out",
      int(0),
      loads.reduce((a, b) => a.add(b), total),
    ),
  ];
  const code = program({ out: int32, i: int32, x: int32, m: int32 }, body, {
    scalars: [{ name: "zero", dtype: int32 }],
  });
  expect(await run(code, [1, ...[100, 200, 400].map((x) => Int32Array.of(x))], { scalars: [5] })).toEqual([717]);
});

test("masks, on aligned vectors and on others", async () => {
  const lanes = vector([0, 1, 2, 3].map(int));
  const [mask, never] = [lanes.lt(splat(named("n"))), named("n").lt(0)];
  const load = (name, at, gate) => read(name, vectorOf(int32, 4), int(at), gate);
  const body = [
    write("out", int(0), load("a", 4, mask)),
    write("out", int(4), load("b", 1, mask).add(load("a", -4, splat(never)))),
    write("out", int(8), load("a", 0), mask),
    write("out", int(12), load("a", 0), splat(never)),
    when(never, write("out", int(-1), int(0))),
  ];
  const code = program({ out: int32, a: int32, b: int32 }, body, { scalars: [{ name: "n", dtype: int32 }] });
  const data = Int32Array.of(1, 2, 3, 4, 5, 6);
  const result = await run(code, [new Int32Array(16).fill(9), data, data], { scalars: [2] });
  expect(result).toEqual([5, 6, 0, 0, 2, 3, 0, 0, 1, 2, 9, 9, 9, 9, 9, 9]);
});

test("each launch of a submit has its own scalars, of every type", async () => {
  const scalars = Object.entries({ i: int32, u: uint32, f: float32, b: bool }).map(([name, dtype]) => ({
    name,
    dtype,
  }));
  const body = scalars.map(({ name, dtype }, k) => write("out", int(k), named(name, dtype).cast(float32)));
  const code = program({ out: float32 }, body, { scalars });
  const { runtime, renderer } = device;
  const kernel = runtime.compile(renderer.render(code), code);
  // More than the first uniform buffer holds.
  const launches = Array.from({ length: 300 }, (_, k) => {
    const buffers = [runtime.alloc(float32, 4)];
    return { kernel, buffers, scalars: [-k - 1, 2 ** 31 + 256 * k, k / 4, k % 2], locals: [], grid: [], work: 1 };
  });
  runtime.run(launches);
  const results = await Promise.all(launches.map(async ({ buffers }) => [...(await runtime.read(buffers[0]))]));
  expect(results).toEqual(launches.map(({ scalars }) => scalars));
});

test.each([true, false])("a grid past one axis, with barriers, whose extent is fixed: %s", async (isFixed) => {
  const [rows, columns] = [21_847, 3];
  const point = named("y").mul(columns).add(named("x"));
  const body = [
    repeat("turn", int(1), write("shared", id("thread"), id("workgroup").add(id("thread"))), barrier),
    when(id("thread").eq(0), write("out", point, read("out", int32, point).add(read("shared", int32, int(1))))),
  ];
  const grid = [
    { name: "y", dtype: int32, ...(isFixed && { extent: rows }) },
    { name: "x", dtype: int32, extent: columns },
  ];
  const code = program({ out: int32 }, body, {
    grid,
    threads: 2,
    locals: [{ name: "shared", dtype: int32, length: 2 }],
  });
  const result = await run(code, [new Int32Array(rows * columns + 1)], { grid: [rows, columns], locals: [2] });
  expect(
    firstDifference(
      result,
      result.map((_, i) => (i < rows * columns ? i + 1 : 0)),
    ),
  ).toBe(-1);
});
