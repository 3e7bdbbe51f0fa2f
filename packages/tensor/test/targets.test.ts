// Small targets, unlike any that weft ships. The tests of `@weft/nn` draw random ones.
import { reference, runKernel, verifyProgram } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { inspect, ones, tensor, zeros } from "@weft/tensor";
import { buffer, fold, load, loop, range, store, UOp } from "@weft/uop";
import { expect, test } from "vitest";
import { baseTypes as base, baseOps } from "../../codegen/test/random-target.ts";

const { float32, float64, uint8 } = dtypes;

/** The reference device, with a renderer that refuses whatever its target does not allow. */
function deviceFor(changes) {
  const { renderer, runtime } = reference({ target: changes });
  const render = (program) => {
    verifyProgram(program, renderer.target);
    return renderer.render(program);
  };
  return { name: "reference", runtime, renderer: { ...renderer, render } };
}

test.each([[base], [[float32]]])("vectors with only ADD and MUL do the rest lane by lane: %#", async (types) => {
  const device = deviceFor({ vectors: { lanes: 4, dtypes: types, ops: ["ADD", "MUL"], registers: 16 } });
  expect(await ones([64], { device }).amax().item()).toBe(1);
  const x = tensor(Array(64).fill(1), { device });
  expect(await x.amax().item()).toBe(1);
  const square = x.reshape([8, 8]).matmul(x.reshape([8, 8]));
  expect(inspect(square)[0].source).toContain("float32x4");
  expect([...(await square.data())]).toEqual(Array(64).fill(8));
});

test.each([
  ["int64", [1n, -2n, 3n, 0n, 5n]],
  ["int8", [1, -2, 3, 0, 5]],
  ["float16", [1, -2, 3, 0, 5]],
  ["bool", [1, 1, 1, 0, 1]],
])("a target of 32-bit types stores %s, however it writes", async (dtype, expected) => {
  for (const writes of ["own-element", "anywhere"]) {
    const device = deviceFor({ dtypes: base, boolInMemory: false, writes });
    expect([...(await tensor([1, -2, 3, 0, 5], { device }).to(dtype).data())]).toEqual(expected);
  }
});

test("int8 lies in uint8 memory where there is that", async () => {
  const narrow = tensor([1, -2], { device: deviceFor({ dtypes: [...base, uint8] }) }).to("int8");
  expect(inspect(narrow)[0].source).toContain("uint8[]");
  expect([...(await narrow.data())]).toEqual([1, -2]);
});

test.each([0, 40, 200])("workgroups with %i bytes of local memory sum", async (maxLocalBytes) => {
  const device = deviceFor({ workgroups: { maxThreads: 64 }, maxLocalBytes });
  expect(await tensor(Array(64).fill(1), { device }).sum().item()).toBe(64);
});

test("float64 has its functions with no 64-bit integers", async () => {
  const device = deviceFor({ dtypes: [...base, float64] });
  expect(await zeros([], { device, dtype: "float64" }).exp().item()).toBe(1);
  const values = [0, 1, -700, 0.1];
  const results = await tensor(values, { device, dtype: "float64" }).exp().data();
  for (const [i, value] of values.entries()) expect(results[i] / Math.exp(value)).toBeCloseTo(1, 15);
});

test("a target that lacks SQRT gets it correctly rounded", async () => {
  const values = Float32Array.from({ length: 300 }, (_, i) => 1.37 ** (i - 150) * (i + 1));
  const roots = await tensor(values, { device: deviceFor({ ops: baseOps }) })
    .sqrt()
    .data();
  expect(roots).toEqual(values.map(Math.sqrt));
});

test("a target that cannot work is refused by a factory, or else at the device's first use", async () => {
  const standard = wasmRenderer();
  const renderer = { ...standard, target: { ...standard.target, ops: ["ADD"] } };
  await expect(wasm({ renderer })).rejects.toThrow("wasm: the target's ops must have MUL");
  const device = { ...reference(), name: "mine", renderer };
  expect(() => tensor([1], { device })).toThrow("tensor: device mine: the target's ops must have MUL");
});

test("many registers make no taller a tile than a size that varies can have", async () => {
  const device = deviceFor({ vectors: { lanes: 16, dtypes: [float32], ops: ["ADD", "MUL"], registers: 64 } });
  const [x, w, out] = ["x", "w", "out"].map((name) => buffer(name, float32));
  const [row, column, k] = [range("row", UOp.variable("rows", 1, 4096)), range("column", 16), range("k", 16)];
  const [sum] = fold([k], ["sum"], [load(x, row.mul(16).add(k)).mul(load(w, k.mul(16).add(column)))]);
  const kernel = loop([row, column], [store(out, row.mul(16).add(column), sum)]);
  const bindings = { x: Array(48).fill(1), w: Array(256).fill(1), out: Array(48).fill(0), rows: 3 };
  expect([...(await runKernel(kernel, device, bindings)).out]).toEqual(Array(48).fill(16));
});

test.each([4, 5, 6])("a sort keeps within %i buffers, although it gathers from positions", async (maxBuffers) => {
  const values = Array.from({ length: 201 }, (_, i) => (i * 7) % 13);
  const order = (device) =>
    tensor(values, { shape: [3, 67], device })
      .sort(1)
      .indices.data();
  expect(await order(deviceFor({ maxBuffers }))).toEqual(await order(undefined));
});
