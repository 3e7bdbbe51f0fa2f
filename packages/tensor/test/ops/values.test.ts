// What PyTorch's recorded cases cannot show: JavaScript's data, handles and memory.
import { wasm } from "@weft/runtime-wasm";
import { arange, cat, full, inspect, ones, stats, sub, tensor, where, zeros } from "@weft/tensor";
import { expect, test } from "vitest";

// biome-ignore format: a case a line
test.each([
  ["numbers", () => tensor([[1, 2]]), "float32", [[1, 2]]],
  ["one number", () => tensor(3), "float32", 3],
  ["booleans", () => tensor([true, false]), "bool", [true, false]],
  ["bigints", () => tensor([2n ** 60n + 1n]), "int64", [2n ** 60n + 1n]],
  ["nothing", () => tensor([[], []]), "float32", [[], []]],
  ["a typed array", () => tensor(Int16Array.of(1, -2)), "int16", [1, -2]],
  ["part of a buffer", () => tensor(Buffer.from([1, 2, 3]).subarray(1)), "uint8", [2, 3]],
  ["clamped bytes", () => tensor(Uint8ClampedArray.of(1, 255)), "uint8", [1, 255]],
  ["typed rows", () => tensor([Float64Array.of(0.1), Float64Array.of(0.2)]), "float64", [[0.1], [0.2]]],
  ["bytes as floats", () => tensor(Uint8Array.of(1, 2), { dtype: "float32", shape: [2, 1] }), "float32", [[1], [2]]],
  ["bytes as bool", () => tensor(Uint8Array.of(0, 2), { dtype: "bool" }).to("int32"), "int32", [0, 1]],
  ["words as float16", () => tensor(Uint16Array.of(3), { dtype: "float16" }), "float16", [3]],
  ["zeros", () => zeros([2], { dtype: "int64" }), "int64", [0n, 0n]],
  ["a whole fill", () => full([1], 2), "float32", [2]],
  ["a range past int32", () => arange(2 ** 40, 2 ** 40 + 1, { dtype: "int64" }), "int64", [2n ** 40n]],
  ["a scalar on the left", () => sub(1, tensor([3])), "float32", [-2]],
  ["two whole scalars", () => where(tensor([true, false]), 1, 0), "int32", [1, 0]],
  ["options in place of a dim", () => ones([2, 2]).sum({ keepdim: true }), "float32", [[4]]],
  ["a dtype for a mean", () => arange(4).mean(null, { dtype: "float64" }), "float64", 1.5],
  ["a skipped empty vector", () => cat([tensor([]), ones([1, 2])]), "float32", [[1, 1]]],
  ["an update from a wider dtype", () => ones([1]).add_(tensor([2], { dtype: "float64" })), "float32", [3]],
  ["a copy that casts and broadcasts", () => zeros([2], { dtype: "int32" }).copy_(tensor(2.5)), "int32", [2, 2]],
])("%s", async (_, build, dtype, expected) => {
  expect(build().dtype.name).toBe(dtype);
  expect(await build().toArray()).toEqual(expected);
});

test("the caller's arrays stay the caller's", async () => {
  const [data, shape] = [Float32Array.of(1, 2), [2, 1]];
  const made = [tensor(data, { shape }), ones(shape), ones([2]).reshape(shape), ones([1]).expand(shape)];
  data[0] = 9;
  shape[0] = 9;
  expect(made.map((x) => x.shape)).toEqual(Array(4).fill([2, 1]));
  expect(await made[0].toArray()).toEqual([[1], [2]]);
});

test("an update leaves earlier results and views as they were", async () => {
  const x = tensor([1, 2]);
  const earlier = [x.clone(), x.reshape([2]), x.flip([]), cat([x]), x.add(0)];
  expect(x.mul_(2).sub_(1, { alpha: 2 }).div_(2)).toBe(x);
  expect(await x.toArray()).toEqual([0, 1]);
  for (const other of earlier) expect(await other.toArray()).toEqual([1, 2]);
});

test("results that are no views in PyTorch can be updated", async () => {
  const x = ones([2, 2]);
  const index = tensor([0], { dtype: "int32" });
  for (const result of [x.matmul(x), x.sum(0), x.flip([0]), x.indexSelect(0, index), x.max(0).indices, x.cumsum(0)]) {
    expect(await result.zero_().any().item()).toBe(false);
  }
});

test("disposing an op's inputs and result frees all its memory at once", async () => {
  const device = await wasm({ threads: 1 });
  for (const op of [
    (a, b) => a.matmul(b),
    (a, b) => a.add(b),
    (a) => a.softmax(1),
    (a) => a.mean(0),
    (a) => a.slice(1),
  ]) {
    const [a, b] = [tensor(new Float32Array(12), { shape: [3, 4], device }), tensor(new Float32Array(4), { device })];
    const result = await op(a, b).realize();
    for (const x of [a, b, result]) x.dispose();
    expect(stats(device).liveBytes).toBe(0);
  }
});

test("a matmul with bias and relu is one kernel, and so is softmax", () => {
  const x = tensor(new Float32Array(64 * 64), { shape: [64, 64] });
  expect(
    inspect(
      x
        .matmul(x)
        .add(tensor(new Float32Array(64)))
        .relu(),
    ),
  ).toHaveLength(1);
  expect(inspect(x.softmax(-1))).toHaveLength(1);
  expect(inspect(x.logSoftmax(-1))).toHaveLength(1);
});
