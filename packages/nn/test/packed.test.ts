import { reference } from "@weft/codegen";
import { glslRenderer } from "@weft/codegen/glsl";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { PackedMatrix } from "@weft/nn";
import { wasm } from "@weft/runtime-wasm";
import { dim, eye, IndexError, jit, ones, randn, ShapeError, stats, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { activations, checkScheme, expectProduct, matrixOf, randomFrom, schemes } from "./support/packed-cases.js";

const device = await wasm({ threads: 1 });

test.each(Object.keys(schemes))("%s", (name) => checkScheme(name, device));

describe("on other targets", () => {
  const { target } = wasmRenderer({ relaxedSimd: false });
  const withDot = (op) => ({
    target: { ...target, ops: [...target.ops, op], vectors: { ...target.vectors, ops: [...target.vectors.ops, op] } },
  });
  test.each([
    ["DOT_U8", "8 bits", withDot("DOT_U8"), 13],
    ["DOT_U7", "6 bits in groups of 16", withDot("DOT_U7"), 1],
    ["DOT_I8", "4 bits with a table", withDot("DOT_I8"), 1],
    ["WGSL", "4 bits with a table", { renderer: wgslRenderer() }, 1],
    ["WGSL", "8 bits", { renderer: wgslRenderer({ packedDot: true }) }, 2],
    ["WGSL with four buffers", "4 bits with an offset", { renderer: wgslRenderer({ maxBuffers: 4 }) }, 2],
    ["GLSL", "5 bits", { renderer: glslRenderer() }, 2],
  ])("%s: %s", (_, name, options, count) => checkScheme(name, reference(options), { rows: 5, counts: [count] }));
});

test("one set of kernels serves any number of rows, and the weight is never copied", async () => {
  const { matrix, values } = matrixOf(schemes["6 bits in groups of 16"], 72, 256, device);
  const forward = jit((x) => matrix.forward(x), { dynamic: [{ 0: dim("rows", { max: 64 }) }] });
  let compiled: number | undefined;
  for (const count of [5, 2, 1, 4, 19]) {
    const x = activations(count, 256);
    expectProduct(await forward(tensor(x, { device })).data(), x, values);
    compiled ??= stats(device).kernelsCompiled;
  }
  expect(stats(device).kernelsCompiled).toBe(compiled);
});

test("the gradient is that of the product with nothing rounded", async () => {
  const { matrix, values } = matrixOf(schemes["4 bits with an offset"], 9, 64, device);
  const x = randn([1, 9, 64], { device, requiresGrad: true });
  matrix.forward(x).mul(eye(9, { device })).sum().backward();
  expect(Array.from(await x.grad.data())).toEqual(values.flat().map((value) => value + 0));
});

test("a row of zeros gives zeros, and a NaN or an infinity shows in its own row alone", async () => {
  const { matrix } = matrixOf(schemes["5 bits"], 3, 32, device);
  const x = [0, Number.NaN, Infinity, 1e-44].map((first) => [first, ...Array(31).fill(0)]);
  const result = await matrix.forward(tensor(x, { device })).toArray();
  expect(result.map((row) => row.map((value) => (Number.isFinite(value) ? Math.round(value) + 0 : "lost")))).toEqual([
    [0, 0, 0],
    ["lost", "lost", "lost"],
    ["lost", "lost", "lost"],
    [0, 0, 0],
  ]);
});

test("a product by float16 takes every finite one exactly, and no other for a number", async () => {
  const bits = tensor(
    Uint16Array.from({ length: 2 ** 16 }, (_, i) => i),
    { shape: [2 ** 16, 1], device },
  );
  const halves = bits.bitcast("float16");
  const matrix = PackedMatrix.from(halves);
  const [got, kept, wanted] = await Promise.all(
    [matrix.forward(ones([1], { device })), matrix.dequantize(), halves.to("float32")].map((each) => each.data()),
  );
  expect(wanted.findIndex((value, i) => (Number.isFinite(value) ? got[i] !== value : Number.isFinite(got[i])))).toBe(
    -1,
  );
  expect(wanted.findIndex((value, i) => !Object.is(kept[i], value))).toBe(-1);
});

const bytesAsCodes = (bits) => ({
  blockSize: 32,
  blockBytes: 33,
  unpack: (blocks) => ({ codes: blocks.narrow(2, 1, 32), bits, scale: [blocks.narrow(2, 0, 1)] }),
});

describe("memory", () => {
  const noise = (length) => {
    const random = randomFrom(length);
    return Uint8Array.from({ length }, () => random() * 256);
  };

  test.each([
    [
      "6-bit codes",
      (own) => PackedMatrix.load(bytesAsCodes(6), noise(512 * 16 * 33), { shape: [512, 512], device: own }),
    ],
    ["float16", (own) => PackedMatrix.from(ones([512, 512], { dtype: "float16", device: own }))],
    ["float32", (own) => PackedMatrix.from(ones([512, 512], { device: own }))],
  ])("a jitted product keeps no other copy of %s", async (_, make) => {
    const own = await wasm({ threads: 1 });
    const matrix = await make(own);
    const forward = jit((x) => matrix.forward(x));
    await Promise.all(matrix.tensors.map((each) => each.realize()));
    const before = stats(own).liveBytes;
    for (const rows of [1, 2, 16]) await forward(ones([rows, 512], { device: own })).realize();
    expect(stats(own).liveBytes - before).toBeLessThan(150_000);
  });

  test("a large matrix is read in order and in pieces, and is never in memory twice", async () => {
    const own = await wasm({ threads: 1 });
    const shape = [25_003, 1024];
    const bytes = new Uint8Array(shape[0] * 32 * 33);
    for (let i = 0; i < bytes.length; i++) bytes[i] = i % 251;
    let position = 0;
    function read(start, end) {
      expect(start).toBe(position);
      position = end;
      return bytes.subarray(start, end);
    }
    const matrix = await PackedMatrix.load(bytesAsCodes(8), read, { shape, device: own });
    expect(position).toBe(bytes.length);
    expect(stats(own).liveBytes).toBeLessThan(bytes.length * 1.01);
    // Beside the matrix there are at most three pieces of 4 MiB.
    expect(stats(own).peakBytes).toBeLessThan(bytes.length + 13 * 2 ** 20);
    // Every row near the start of the last piece, which is the short one.
    const rows = [0, 12_345, 25_002, ...Array.from({ length: 200 }, (_, i) => 21_400 + i)];
    const valueAt = (row, column) => {
      const block = (row * 32 + (column >> 5)) * 33;
      return bytes[block] * bytes[block + 1 + (column % 32)];
    };
    expect(await matrix.rows(tensor(rows, { dtype: "int32", device: own })).toArray()).toEqual(
      rows.map((row) => Array.from({ length: 1024 }, (_, column) => valueAt(row, column))),
    );
    matrix.dispose();

    const after = stats(own).liveBytes;
    const cut = (start, end) => bytes.subarray(start, Math.min(end, 6_000_000));
    await expect(PackedMatrix.load(bytesAsCodes(8), cut, { shape, device: own })).rejects.toThrow(/expected \d+ bytes/);
    expect(stats(own).liveBytes).toBe(after);
  });
});

test("bad input is refused by name", async () => {
  const { matrix } = matrixOf(schemes["5 bits"], 3, 32, device);
  expect(() => matrix.forward(ones([2, 31], { device }))).toThrow(/\[2, 31\] does not end in the columns of \[3, 32\]/);
  // The rows that fill the last tile are no rows of the matrix.
  await expect(matrix.rows(tensor([3], { dtype: "int32", device })).data()).rejects.toThrow(IndexError);
  expect(() => matrix.rows(ones([1], { device }))).toThrow(/must be integer/);

  const load = (bytes, shape) => PackedMatrix.load(bytesAsCodes(8), bytes, { shape, device });
  await expect(load(new Uint8Array(33), [1, 40])).rejects.toThrow(/40 elements are not whole blocks of 32/);
  await expect(load(new Uint8Array(34), [1, 32])).rejects.toThrow(/expected 33 bytes .* but got 34/);
  await expect(load("bytes", [1, 32])).rejects.toThrow(/bytes must be a Uint8Array/);
  await expect(load(new Uint8Array(33), [32])).rejects.toThrow(ShapeError);

  const codes = ones([2, 1, 32], { dtype: "uint8", device });
  const scale = [ones([2, 1, 1], { device })];
  expect(() => PackedMatrix.from({ codes, bits: 9, scale })).toThrow(/bits must be from 1 to 8/);
  expect(() => PackedMatrix.from({ codes, bits: 2, scale, table: [1, 2] })).toThrow(/a table needs/);
  expect(() => PackedMatrix.from({ codes, bits: 2, scale: [ones([2, 1, 4], { device })] })).toThrow(/a factor must/);
  expect(() => PackedMatrix.from({ codes, bits: 2, scale, zero: Number.NaN })).toThrow(/zero must be/);
  expect(() => PackedMatrix.from({ codes, bits: 2, scale, offsets: [] })).toThrow(/offsets/);
});
