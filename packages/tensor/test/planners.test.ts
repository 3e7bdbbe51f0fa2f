// The plans that only large tensors get, at sizes that no tile divides, beside plain loops.
import { reference } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { inspect, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

const wave = (length, scale = 1) => Float32Array.from({ length }, (_, i) => scale * Math.sin(i * 12.9898));
const worstOf = (actual, expected, error) =>
  expected.reduce((worst, value, i) => Math.max(worst, error(actual[i], value)), 0);

function softmaxOf(data, width) {
  const result = new Float64Array(data.length);
  for (let start = 0; start < data.length; start += width) {
    const row = Array.from(data.subarray(start, start + width));
    const top = Math.max(...row);
    const weights = row.map((x) => Math.exp(Math.fround(x - top)));
    const total = weights.reduce((a, b) => a + b);
    result.set(
      weights.map((weight) => weight / total),
      start,
    );
  }
  return result;
}

describe.each([
  ["Wasm", undefined],
  ["the reference device, which checks every access", reference({ renderer: wasmRenderer() })],
])("on %s", (_, device) => {
  test.each([
    [3, 5],
    [7, 37],
    [67, 1003],
  ])("a softmax of %i rows of %i is within 3 + |x| ULPs and the sum's error", async (rows, width) => {
    const data = wave(rows * width, 20);
    const actual = await tensor(data, { shape: [rows, width], device })
      .softmax(-1)
      .data();
    const excess = (got, want) => Math.abs(got / want - 1) / 2 ** -23 + Math.log(want);
    expect(worstOf(actual, softmaxOf(data, width), excess)).toBeLessThan(8);
  });

  test("a softmax keeps masks, denormals and NaN", async () => {
    const rows = [
      [0, -Infinity, -95, -200, -1e30, -Infinity, -Infinity, -Infinity],
      [1, 2, Number.NaN, 3, 4, 5, 6, 7],
      [1, 2, Infinity, 3, 4, 5, 6, 7],
    ];
    const [masked, ...others] = await tensor(rows, { device }).softmax(-1).toArray();
    expect(masked).toEqual([1, 0, Math.fround(Math.exp(-95)), 0, 0, 0, 0, 0]);
    expect(others.flat().every(Number.isNaN)).toBe(true);
  });

  test("a matrix of long rows times a vector", async () => {
    const [rows, width] = [19, 301];
    const [matrix, vector] = [wave(rows * width), wave(width)];
    const product = tensor(matrix, { shape: [rows, width], device }).matmul(tensor(vector, { device }));
    const expected = Array.from({ length: rows }, (_, i) =>
      vector.reduce((sum, x, k) => sum + x * matrix[i * width + k], 0),
    );
    expect(worstOf(await product.data(), expected, (a, b) => Math.abs(a - b))).toBeLessThan(1e-4);
  });

  test.each([
    [1031, 259],
    [35, 7507],
  ])("a large transpose of [%i, %i]", async (rows, width) => {
    const [a, b] = [wave(rows * width), wave(rows * width, 3)];
    const transposed = tensor(a, { shape: [rows, width], device }).transpose(0, 1);
    const sum = transposed.add(tensor(b, { shape: [width, rows], device }));
    // It is turned in squares, and so reads whole vectors and never one element.
    expect(inspect(sum)[0].source).toMatch(/in0\[[^\]]* :4\]/);
    expect(inspect(sum)[0].source).not.toMatch(/in[01]\[[^\]:]+\]/);
    const expected = b.map((x, i) => x + a[(i % rows) * width + Math.floor(i / rows)]);
    expect(worstOf(await sum.data(), expected, (x, y) => Math.abs(x - y))).toBe(0);
  });
});

test("many transposed slices of one tensor fit in a kernel's local memory", async () => {
  const [count, side] = [40, 520];
  const data = Float32Array.from({ length: count * side * side }, (_, i) => i % 7);
  const all = tensor(data, { shape: [count, side, side] });
  const slices = Array.from({ length: count }, (_, i) => all.select(0, i).transpose(0, 1));
  const sum = await slices.reduce((a, b) => a.add(b)).data();
  const expected = sum.map((_, at) => {
    const from = (at % side) * side + Math.floor(at / side);
    return slices.reduce((total, _, i) => total + data[i * side * side + from], 0);
  });
  expect(worstOf(sum, expected, (x, y) => Math.abs(x - y))).toBe(0);
});

test("a softmax computes each exponential once", () => {
  const [{ source }] = inspect(tensor(wave(64), { shape: [4, 16] }).softmax(-1));
  expect(source.match(/any-nan/g)).toHaveLength(1);
});

test.each([3, 6, 8])("a transpose is right with vectors of %i lanes", async (lanes) => {
  const { target } = wasmRenderer();
  const device = await reference({ target: { ...target, vectors: { ...target.vectors, lanes } } });
  const x = tensor(
    Float32Array.from({ length: 48 * 72 }, (_, i) => i),
    { shape: [48, 72], device },
  );
  const expected = Float32Array.from({ length: 48 * 72 }, (_, i) => (i % 48) * 72 + Math.floor(i / 48) + 1);
  expect(await x.transpose(0, 1).add(1).data()).toEqual(expected);
});

test("a product of int64 whose depth is no multiple of its stretch is right on a target with workgroups", async () => {
  const device = await reference({ target: wgslRenderer().target });
  const [rows, depth, columns] = [3, 75, 12];
  const a = BigInt64Array.from({ length: rows * depth }, (_, i) => BigInt(i % 7) << 33n);
  const b = BigInt64Array.from({ length: depth * columns }, (_, i) => BigInt((i % 5) - 2));
  const product = tensor(a, { shape: [rows, depth], device }).matmul(tensor(b, { shape: [depth, columns], device }));
  const expected = BigInt64Array.from({ length: rows * columns }, (_, i) => {
    const row = a.subarray(Math.floor(i / columns) * depth).subarray(0, depth);
    return row.reduce((sum, x, k) => sum + x * b[k * columns + (i % columns)], 0n);
  });
  expect(await product.data()).toEqual(expected);
});
