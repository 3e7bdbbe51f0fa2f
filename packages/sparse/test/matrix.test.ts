import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { bsr, coo, csc, csr, fromDense, matmul, prune, sddmm, semiStructured } from "@weft/sparse";
import { arange, full, grad, jit, noGrad, ones, stats, tensor, zeros } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { properties } from "./cases.js";
import { matrix, randomInts } from "./matrices.js";

const ints = (data, dtype = "int32") => tensor(data, { dtype });
// [[1, 0, 2], [0, 0, 0], [0, 3, 0]]
const example = (values = tensor([1, 2, 3])) => csr(ints([0, 2, 2, 3]), ints([0, 2, 1]), values, [3, 3]);

describe("bad input", () => {
  const v = tensor([1, 2, 3]);
  const rows = (pointers, columns = [0, 1, 2]) => csr(ints(pointers), ints(columns), v, [3, 3]);

  test.each([
    ["csr: rowPointers[0] is 1, but the first pointer must be 0", () => rows([1, 1, 2, 3])],
    ["csr: rowPointers[2] is 1, but no pointer may be below", () => rows([0, 2, 1, 3])],
    ["csr: rowPointers[1] is -5, but no pointer may be below", () => rows([0, -5, 1, 3])],
    ["csr: rowPointers[1] is 2000000000, but there are only 3", () => rows([0, 2e9, 2e9, 3])],
    ["csr: rowPointers[3] is 2, but the last pointer must be 3", () => rows([0, 1, 2, 2])],
    ["rowPointers[1] is 1, but there are only 0", () => csr(ints([0, 1, 2, 3]), ints([]), tensor([]), [3, 3])],
    ["csr: columns[1] is 3, which is outside 0 to 2", () => rows([0, 1, 2, 3], [0, 3, -1])],
    ["csc: rows[2] is -1", () => csc(ints([0, 1, 2, 3]), ints([0, 1, -1]), v, [3, 3])],
    ["coo: rows[1] is 4294967296", () => coo(ints([0, 2 ** 32, 1], "int64"), ints([0, 0, 0]), v, [3, 3])],
    ["coo: indices[5] is 9", () => coo(ints([0, 0, 1, 1, 2, 9]), v, [3, 3])],
    ["coo: indices[1][0] is 7", () => coo(ints([0, 0, 7, 1, 2, 2]).reshape([3, 2]), v, [3, 3])],
    ["bsr: columns[0] is 1", () => bsr(ints([0, 1]), ints([1]), ones([1, 3, 3]), [3, 3])],
    ["semiStructured: positions[0][1] is 4", () => semiStructured(ints([[0, 4]]), ones([1, 2]), [1, 4])],
    [
      "row 0 has 3 nonzeros in columns 4 to 7",
      () => fromDense(tensor([[0, 0, 0, 1, 1, 0, 1, 1]]), { format: "semiStructured" }),
    ],
  ])("a read rejects with: %s", async (message, build) => {
    const a = await build();
    const [height, width] = a.shape;
    for (const result of [a.matmul(ones([width])), matmul(ones([height]), a), a.toDense()]) {
      if (a.nnz === 0 && result.shape.length === 1) continue;
      await expect(result.data()).rejects.toMatchObject({
        name: "IndexError",
        message: expect.stringContaining(message),
      });
    }
  });

  test.each([
    ["rowPointers must have the shape [4], one for each row and one more", () => rows([0, 3])],
    ["columns must have the shape [3]", () => rows([0, 1, 2, 3], [0])],
    ["must be integer", () => csr(tensor([0, 3]), ints([0, 1, 2]), v, [1, 3])],
    ["expected a tensor, but got an array", () => csr([0, 3], ints([0, 1, 2]), v, [1, 3])],
    ["the shape must be two sizes", () => coo(ints([0, 0, 0]), ints([0, 0, 0]), v, [3])],
    ["has no place in the shape [0, 3]", () => coo(ints([0, 0, 0]), ints([0, 0, 0]), v, [0, 3])],
    ["transpose PyTorch's [2, nnz]", () => coo(ints([0, 0, 0, 0, 0, 0]).reshape([2, 3]), v, [3, 3])],
    ["blocks of [2, 2] do not divide the shape [3, 3]", () => example().toBsr([2, 2])],
    ["not a multiple of 4", () => prune(ones([2, 6]))],
    ["the inner sizes 3 and 2 differ", () => example().matmul(ones([2, 3]))],
    ["differ in dtype", () => example().matmul(ones([3], { dtype: "float64" }))],
    ["right must have the shape [2, 3]", () => sddmm(example(), ones([3, 2]), ones([3, 2]))],
    ["a csr matrix has only rowPointers and columns", () => example().rows],
    ["jit cannot trace it", () => jit(() => example().coalesce())()],
    ["toDense:", () => coo(ints([0, 0, 0]), ints([0, 0, 0]), v, [1e6, 1e6]).toDense()],
  ])("the call throws: %s", (message, call) => expect(call).toThrow(message));

  test("too many products of stored values are refused", async () => {
    const [zero, each] = [zeros([50_000], { dtype: "int32" }), arange(50_000)];
    const column = coo(each, zero, ones([50_000]), [50_000, 1]);
    await expect(column.matmul(column.transpose())).rejects.toThrow("2.5e+9 products of stored values, past the limit");
  });
});

describe("under jit", () => {
  test("a closed-over matrix trains, and is sorted for its gradient only once", async () => {
    const [w, x] = [tensor([1, 2, 3], { requiresGrad: true }), tensor([1, 1, 1], { requiresGrad: true })];
    const a = example(w);
    const step = jit(() => {
      [w.grad, x.grad] = [null, null];
      a.matmul(x).sum().backward();
      noGrad(() => w.sub_(w.grad));
    });
    const launches = [];
    for (let i = 0; i < 3; i++) {
      const before = stats().kernelsLaunched;
      step();
      launches.push(stats().kernelsLaunched - before);
    }
    expect(await x.grad.toArray()).toEqual([-1, 1, 0]);
    expect(await a.toDense().flatten().toArray()).toEqual([-2, 0, -1, 0, 0, 0, 0, 0, 0]);
    expect(launches[2]).toBeLessThan(launches[0] / 2);
  });

  test("a matrix passes in and out, and new values need no new trace", async () => {
    let traces = 0;
    const scaled = jit((a, x) => {
      traces++;
      return sddmm(a, x, x.transpose(0, 1));
    });
    const [a, x] = [example(), tensor([[1], [2], [3]], { requiresGrad: true })];
    expect(await scaled(a, x).values.toArray()).toEqual([1, 6, 18]);
    const result = scaled(a.withValues(ones([3])), x);
    result
      .matmul(ones([3]))
      .sum()
      .backward();
    expect(await x.grad.flatten().toArray()).toEqual([5, 3, 3]);
    expect(traces).toBe(2);
  });

  test("indices may be arguments, and are checked at each call", async () => {
    const build = jit((rows, values) => coo(rows, ints([0, 1]), values, [2, 2]).toCsr());
    const apply = jit((rows, values, x) => build(rows, values).matmul(x));
    const [values, x] = [tensor([1, 2], { requiresGrad: true }), tensor([10, 100], { requiresGrad: true })];
    expect(
      await build(ints([1, 0]), values)
        .toDense()
        .flatten()
        .toArray(),
    ).toEqual([0, 2, 1, 0]);
    expect(await build(ints([0, 0]), values).rowPointers.toArray()).toEqual([0, 2, 2]);
    await expect(apply(ints([0, 5]), values, x).data()).rejects.toThrow("coo: rows[1] is 5");
    apply(ints([1, 0]), values, x).backward(tensor([1, 3]));
    expect([await values.grad.toArray(), await x.grad.toArray()]).toEqual([
      [30, 100],
      [3, 2],
    ]);
  });
});

test("a row of two million values is summed accurately", async () => {
  const count = 2_000_000;
  const a = csr(ints([0, 0, count]), zeros([count], { dtype: "int32" }), full([count], 0.1), [2, 1]);
  const [empty, sum] = await a.matmul(ones([1])).data();
  expect(empty).toBe(0);
  expect(Math.abs(sum / 200_000 - 1)).toBeLessThan(5e-6);
});

test("nothing takes memory for rows times columns", async () => {
  const [device, side, count] = [await wasm({ threads: 2 }), 200_000, 5000];
  const spread = (step) => arange(count, { device }).mul(step).remainder(side);
  const values = ones([count], { device, requiresGrad: true });
  const a = coo(spread(40), spread(120), values, [side, side]);
  const x = ones([side, 2], { device, requiresGrad: true });
  const square = await (await a.toCsc().toBsr([2, 2])).transpose().matmul(await a.coalesce());
  sddmm(square, x, x.transpose(0, 1)).matmul(x).sum().backward();
  // The square is the identity on the columns that hold a value, and each of those adds 2 * 2 to the sum twice over.
  expect(new Set(await values.grad.data())).toEqual(new Set([8]));
  expect(stats(device).peakBytes).toBeLessThan(200 * side);
});

test("a product of sparse matrices that takes several batches has a value for each place", async () => {
  const a = await fromDense(ones([110, 110]));
  const square = await a.matmul(a);
  expect(square.nnz).toBe(110 * 110);
  expect(new Set(await square.values.data())).toEqual(new Set([110]));
});

test("one row of such a product may span the batches, and gradients pass through them", async () => {
  const [depth, width] = [2200, 500];
  const [left, right] = [ones([1, depth], { requiresGrad: true }), ones([depth, width], { requiresGrad: true })];
  const { nnz, values } = await (await fromDense(left)).matmul(await fromDense(right));
  values.sum().backward();
  expect(nnz).toBe(width);
  const distinct = async (x) => [...new Set(await x.data())];
  expect(await Promise.all([values, left.grad, right.grad].map(distinct))).toEqual([[depth], [width], [1]]);
});

test("the kernels neither race nor leave their memory, as the reference device sees it", async () => {
  const [device, next] = [reference(), randomInts(1)];
  const a = matrix("coo", [4, 8], 400, next, device);
  await properties["times a dense matrix or vector"](a, { height: 4, depth: 8, width: 5 }, next, device);
});

test.each(["float64", "float16", "int8", "int64"])("values may be %s", async (dtype) => {
  const result = example()
    .to(dtype)
    .matmul(tensor([1, 10, 20], { dtype }));
  expect(result.dtype.name).toBe(dtype);
  expect(Array.from(await result.data(), Number)).toEqual([41, 0, 30]);
});

test("a batch of dense matrices multiplies on either side", async () => {
  const [a, x] = [example(), arange(18).to("float32").reshape([2, 3, 3])];
  expect(await a.matmul(x).toArray()).toEqual(await a.toDense().matmul(x).toArray());
  expect(await matmul(x, a).toArray()).toEqual(await x.matmul(a.toDense()).toArray());
});

test("gradients have gradients", async () => {
  const [w, x] = [tensor([1, 2, 3], { requiresGrad: true }), tensor([1, 2, 3], { requiresGrad: true })];
  const second = (y) => grad(grad(y.square().sum(), [x], { createGraph: true })[0].square().sum(), [w])[0].toArray();
  expect(await second(example(w).matmul(x))).toEqual(await second(example(w).toDense().matmul(x)));
});

test("prune keeps the two greatest magnitudes of every four, and the earlier in a tie", async () => {
  const dense = tensor([[1, -5, 2, 4, 3, 3, 3, 3, 0, 0, 0, 9]], { requiresGrad: true });
  const pruned = prune(dense);
  expect(await pruned.positions.toArray()).toEqual([[1, 3, 0, 1, 0, 3]]);
  expect(await pruned.toCoo().toSemiStructured().values.toArray()).toEqual([[-5, 4, 3, 3, 0, 9]]);
  pruned
    .matmul(ones([12]))
    .sum()
    .backward();
  expect(await dense.grad.toArray()).toEqual([[0, 1, 0, 1, 1, 1, 0, 0, 1, 0, 0, 1]]);
});

test("a matrix keeps its indices when their tensors change, and moves between devices", async () => {
  const columns = ints([0, 2, 1]);
  const a = csr(ints([0, 2, 2, 3]), columns, tensor([1, 2, 3]), [3, 3]);
  columns.add_(100).dispose();
  const device = await wasm({ threads: 1 });
  const moved = a.to(device);
  expect(await moved.matmul(tensor([1, 10, 100], { device })).toArray()).toEqual([201, 0, 30]);
});
