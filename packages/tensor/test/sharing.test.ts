// Kernels that differ only in an offset or a constant are one kernel.
import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { wasm } from "@weft/runtime-wasm";
import { jit, stats, tensor, withRules } from "@weft/tensor";
import { rule, UPat } from "@weft/uop";
import { describe, expect, test } from "vitest";

const [ROWS, COLUMNS] = [50, 8];
const count = (length) => Array.from({ length }, (_, i) => i);
const element = (row, column) => ((row * 31 + column * 7) % 23) - 11;
const matrix = (device, dtype = "float32") =>
  tensor(
    count(ROWS).map((row) => count(COLUMNS).map((column) => element(row, column))),
    { device, dtype },
  );
const row = (x, i) => x.narrow(0, i, 1);
/** Computes all that `f` gives in one plan. */
const together = (f, x) => Promise.all(jit(f)(x).map(async (y) => [...(await y.data())]));

const devices = {
  Wasm: () => wasm({ threads: 1 }),
  "Wasm's target": () => reference({ renderer: wasmRenderer() }),
  "WebGPU's target": () => reference({ renderer: wgslRenderer() }),
  "WebGL's target": () => reference({ renderer: glslRenderer() }),
};

// Each has the tensor for a number, and its elements.
const programs = {
  rows: [(x, i) => row(x, i), (i, c) => element(i, c)],
  "rows with factors": [(x, i) => row(x, i).mul(i + 2), (i, c) => element(i, c) * (i + 2) + 0],
  "neighbouring rows": [(x, i) => row(x, i + 1).sub(row(x, i)), (i, c) => element(i + 1, c) - element(i, c)],
  "rows that move apart": [(x, i) => row(x, i).sub(row(x, 49 - i)), (i, c) => element(i, c) - element(49 - i, c)],
  limits: [(x, i) => row(x, 3).clamp(-i - 1, i + 1), (i, c) => Math.max(-i - 1, Math.min(i + 1, element(3, c)))],
};

describe.each(Object.entries(devices))("on %s", (_, open) => {
  test.each(Object.entries(programs))("%s of one plan are one kernel", async (_, [program, expected]) => {
    const device = await open();
    const results = await together((x) => count(49).map((i) => program(x, i)), matrix(device));
    expect(results).toEqual(count(49).map((i) => count(COLUMNS).map((c) => expected(i, c))));
    expect(stats(device).kernelsCompiled).toBe(1);
  });

  test.each(["int8", "int32", "float16", "bfloat16"])("constants of %s are shared too", async (dtype) => {
    const device = await open();
    const results = await together((x) => count(9).map((i) => row(x, i).add(-i - 1)), matrix(device, dtype));
    expect(results).toEqual(count(9).map((i) => count(COLUMNS).map((c) => element(i, c) - i - 1)));
    expect(stats(device).kernelsCompiled).toBe(1);
  });

  test("a GPU keeps a kernel for each alignment", async () => {
    const device = await open();
    const results = await together((x) => count(40).map((i) => x.flatten().narrow(0, i, 8).abs()), matrix(device));
    const flat = (i) => Math.abs(element(Math.floor(i / COLUMNS), i % COLUMNS));
    expect(results).toEqual(count(40).map((i) => count(8).map((c) => flat(i + c))));
    expect(stats(device).kernelsCompiled).toBe(device.renderer.name === "wasm" ? 1 : 4);
  });
});

test("plans share kernels, and numbers that only seemed related are still right", async () => {
  const device = await wasm({ threads: 1 });
  const x = matrix(device);
  const cases = [
    [0, 1, 2, 2],
    [1, 2, 3, 3],
    [5, 6, 4, 4],
    [7, 3, 5, 5],
    [2, 9, 6, -1],
    [0, 1, 2, 2],
    [9, 8, 7, 6],
  ];
  const compiled = [];
  for (const [n, [i, j, a, b]] of cases.entries()) {
    // Reshapes make each a graph of its own, which no earlier plan fits.
    const source = count(n).reduce((y) => y.flatten().reshape([ROWS, COLUMNS]), x.unsqueeze(0).squeeze(0));
    const y = row(source, i).mul(a).maximum(row(source, j).add(b));
    expect([...(await y.data())]).toEqual(count(COLUMNS).map((c) => Math.max(element(i, c) * a, element(j, c) + b)));
    compiled.push(stats(device).kernelsCompiled);
  }
  expect(compiled).toEqual([1, 2, 2, 3, 4, 4, 4]);
});

test("products with slices of a weight are still packed", async () => {
  const plain = await wasm({ threads: 1 });
  const names = [];
  const render = (program) => {
    names.push(program.buffers.map(({ name }) => name).join());
    return plain.renderer.render(program);
  };
  const device = { ...plain, renderer: { ...plain.renderer, render } };
  const w = await tensor(
    Float32Array.from({ length: 256 * 1024 }, (_, i) => (i % 1024) >> 8),
    { shape: [256, 1024], device },
  ).realize();
  const x = tensor(new Float32Array(16 * 256).fill(1), { shape: [16, 256], device });
  const results = await together((x) => w.chunk(4, { dim: 1 }).map((part) => x.matmul(part)), x);
  expect(results.map((each) => [...new Set(each)])).toEqual([[0], [256], [512], [768]]);
  // Each copy is a plan of its own, so the first has its own kernel and the rest share one.
  expect(names).toHaveLength(3);
  expect(names.filter((list) => list.includes("packed"))).toHaveLength(1);
});

test("a user's rules still see each constant, and offsets are still shared", async () => {
  const seen = new Set();
  const watch = rule("watch", UPat.var("x").mul(UPat.cvar("a")), ({ x, a }) => {
    if (x.dtype.lanes > 1) seen.add(a.value);
    return undefined;
  });
  const device = withRules(await wasm({ threads: 1 }), { kernel: [watch] });
  await together((x) => count(12).map((i) => row(x, i).mul(2 + (i % 3))), matrix(device));
  expect([seen, stats(device).kernelsCompiled]).toEqual([new Set([2, 3, 4]), 3]);
});
