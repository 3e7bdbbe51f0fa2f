// Sparse products in every format and type, through the dialect's sparse ops and the stand-in for cuSPARSE.
import { coo, fromDense, matmul, prune } from "@weft/sparse";
import { tensor, zeros } from "@weft/tensor";
import { expect, test } from "vitest";
import { simulator } from "../support/simulator.ts";
import { expectSameAsPlan, productsOf, wholeNumbers } from "../support/sparse.ts";

const ints = (...data) => tensor(data, { dtype: "int32" });
const kernelsIn = (source) => [...new Set(source.match(/(?<=gpu\.func @)sparse_(matmul|dots)\b/g))].sort();

test.each([
  [{ format: "csc" }, []],
  [{ format: "coo" }, []],
  [{ format: "bsr" }, ["sparse_dots"]],
  [{ dtype: "float64" }, []],
  [{ dtype: "float16" }, []],
  [{ rows: 3, columns: 700, width: 37 }, []],
  [{ rows: 50, columns: 1, width: 1 }, []],
])("the products of %j leave the kernels %j", async (options, kernels) => {
  expect(kernelsIn(await expectSameAsPlan(await productsOf(options)))).toEqual(kernels);
});

test("2:4 matrices, batches, and a dense matrix on the left", async () => {
  const a = prune(wholeNumbers([4, 8]));
  const source = await expectSameAsPlan([a.matmul(wholeNumbers([2, 8, 3])), matmul(wholeNumbers([5, 4]), a)]);
  expect(kernelsIn(source)).toEqual([]);
});

test("coordinates in any order are multiplied by the library, and sampled by a kernel", async () => {
  const values = tensor([3, 1, 4], { requiresGrad: true });
  const y = coo(ints(1, 0, 1), ints(2, 1, 0), values, [2, 3]).matmul(wholeNumbers([3, 2]));
  y.sum().backward();
  expect(kernelsIn(await expectSameAsPlan([y, values.grad]))).toEqual(["sparse_dots"]);
});

test("integers, empty matrices and the sums of repeats are left to kernels", async () => {
  const results = [
    (await fromDense(wholeNumbers([4, 5], { dtype: "int32" }))).matmul(wholeNumbers([5], { dtype: "int32" })),
    (await fromDense(zeros([4, 5]))).matmul(wholeNumbers([5, 2])),
    coo(ints(1, 0, 1), ints(2, 0, 2), tensor([3, 1, 4]), [2, 3]).toDense(),
  ];
  expect(await expectSameAsPlan(results)).not.toContain("create_csr");
});

test("the kernel that the library replaces is right too", async () => {
  const device = simulator({ sparse: true });
  const compile = (_, { sparseProduct, ...program }) => program;
  const unaided = { ...device, runtime: { ...device.runtime, compile } };
  const [got, want] = await Promise.all([productsOf({ device: unaided }), productsOf()]);
  for (const [i, result] of got.entries())
    expect(await result.add(0).toArray()).toEqual(await want[i].add(0).toArray());
});
