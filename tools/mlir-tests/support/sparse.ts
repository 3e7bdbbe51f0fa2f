// Sparse products with their gradients, as one plan for cuSPARSE.
import { mlirRenderer } from "@weft/codegen/mlir";
import { fromStorage, toStorage } from "@weft/dtype";
import { fromDense, sddmm } from "@weft/sparse";
import { inspectPlan, tensor } from "@weft/tensor";
import { expect } from "vitest";
import { simulate } from "./simulator.ts";

export const sparseRenderer = mlirRenderer({ sparse: true });

/** Small whole numbers, whose sums and products are exact. A third of them are 0. */
export function wholeNumbers(shape, options = {}) {
  const element = (_, i) => [0, 2, -1, 0, 1, -2][(Math.imul(i + shape[0], 0x9e3779b1) >>> 16) % 6];
  return tensor(Array.from({ length: shape.reduce((a, b) => a * b) }, element), { shape, ...options });
}

/** Each kind of product of one matrix, and the gradients of them all. */
export async function productsOf({
  format = "csr",
  dtype = "float32",
  rows = 6,
  columns = 8,
  width = 3,
  device = undefined,
} = {}) {
  const blockShape = format === "bsr" ? [2, 2] : undefined;
  const places = await fromDense(wholeNumbers([rows, columns], { device }), { format, blockShape });
  const leaves = [places.values.shape, [columns], [columns, width], [rows, width]].map((shape) =>
    wholeNumbers(shape, { dtype, device, requiresGrad: true }),
  );
  const [values, vector, right, left] = leaves;
  const a = places.withValues(values);
  const products = [a.matmul(vector), a.matmul(right), sddmm(a, left, right.transpose(0, 1)).values];
  const terms = products.map((product) => product.mul(wholeNumbers(product.shape, { dtype, device })).sum());
  terms.reduce((a, b) => a.add(b)).backward();
  return [...products, ...leaves.map(({ grad }) => grad)];
}

/** Runs the plan for some tensors, and expects what their own device gives. It returns the plan's text. */
export async function expectSameAsPlan(results) {
  const plan = inspectPlan(results, { renderer: sparseRenderer });
  const { source } = sparseRenderer.renderPlan(plan);
  const given = await Promise.all(plan.tensors.map(async (each) => toStorage(each.dtype, await each.data())));
  const { outputs } = simulate(source, plan, given);
  // Adding 0 makes -0 equal to 0.
  const numbers = (array) => Array.from(array, (value) => Number(value) + 0);
  for (const [i, result] of results.entries()) {
    expect(numbers(fromStorage(result.dtype, outputs[i]))).toEqual(numbers(await result.data()));
  }
  return source;
}
