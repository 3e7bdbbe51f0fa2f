// Sparse products as the dialect's own ops. `mlir-opt` verifies and lowers each module on its way to the simulator.
import { mlirRenderer } from "@weft/codegen/mlir";
import { fromDense } from "@weft/sparse";
import { inspectPlan } from "@weft/tensor";
import { expect, test } from "vitest";
import { simulatorTools } from "../support/simulator.ts";
import { expectSameAsPlan, productsOf, sparseRenderer, wholeNumbers } from "../support/sparse.ts";
import { describeWith } from "../support/tools.ts";

describeWith(simulatorTools, "sparse products in MLIR", () => {
  test("they and their gradients give what weft's kernels give", async () => {
    const source = await expectSameAsPlan(await productsOf());
    const counts = ["spmv", "spmm", "sddmm"].map((op) => source.split(`gpu.${op} async`).length - 1);
    expect(counts).toEqual([2, 4, 3]);
    expect(source).not.toContain("gpu.func @sparse_");
  });
});

test("a product takes just its operands and no sums of chunks, and is a kernel unless the user asks", async () => {
  const a = await fromDense(wholeNumbers([40, 800]));
  await a.values.realize();
  const y = a.matmul(wholeNumbers([800, 2]));
  const plan = inspectPlan(y, { renderer: sparseRenderer });
  const kernels = plan.launches.map(({ kernel }) => kernel).filter(({ name }) => !name.startsWith("copy"));
  expect(kernels).toMatchObject([{ sparseProduct: { kind: "spmm", rows: 40, columns: 800, count: a.nnz, width: 2 } }]);
  expect(plan.tensors.map((each) => each.numel()).sort()).toEqual([41, a.nnz, a.nnz, 1600].sort());
  const renderer = mlirRenderer();
  expect(renderer.renderPlan(inspectPlan(y, { renderer })).source).not.toMatch(/create_csr|SparseEnv/);
});
