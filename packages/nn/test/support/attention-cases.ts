// The fused attention kernels, on any device, against the composed form in float64.
import { attend } from "@weft/nn/internal";
import { grad, inspect, tensor } from "@weft/tensor";
import { expect } from "vitest";

/** The same numbers from -1 to 1 on every run, which every float type holds. */
export const numbers = (shape, salt = 0) =>
  Float32Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, i) => {
    const mixed = Math.imul(i + 7919 * salt + 1, 0x9e3779b1);
    return (Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >> 25) / 64;
  });

const maskOf = (shape, dtype, elementAt) => (device) =>
  tensor(
    Array.from(numbers(shape, 9), (x, i) => elementAt(x, Math.floor(i / shape.at(-1)), i % shape.at(-1))),
    { shape, dtype, device },
  );

/** Each has the shapes of a query, a key and a value, and perhaps a `view` that makes the real ones of them. */
// biome-ignore format: a table
export const attentionCases = {
  "causal, over several blocks": { shapes: [[2, 70, 8], [2, 70, 8], [2, 70, 8]], lead: 0 },
  "odd widths, and a bool mask that leaves some queries no key": {
    shapes: [[2, 11, 5], [2, 67, 5], [2, 67, 11]],
    mask: maskOf([11, 67], "bool", (x, row, column) => row % 4 !== 1 && (row === 2 ? column === 66 : x > -0.5)),
  },
  "no batch, and a negative scale": { shapes: [[9, 13], [130, 13], [130, 1]], scale: -2 },
  "causal, with more queries than keys": { shapes: [[75, 8], [10, 8], [10, 8]], lead: 0 },
  "causal, with keys that no query sees": { shapes: [[10, 8], [75, 8], [75, 8]], lead: 0 },
  "causal after earlier keys, with padding": {
    shapes: [[2, 2, 9, 4], [2, 2, 71, 4], [2, 2, 71, 4]],
    lead: 62,
    mask: maskOf([2, 1, 1, 71], "bool", (_, row, column) => column >= 66 * row),
  },
  "a float mask with infinities, and rows that are very low throughout": {
    shapes: [[2, 9, 4], [2, 66, 4], [2, 66, 4]],
    mask: maskOf([2, 9, 66], "float32", (x, row) => (row === 3 || x < -0.7 ? -Infinity : row === 5 ? -(2 ** 100) : 4 * x)),
  },
  "a mask of 16-bit floats along the queries alone": {
    shapes: [[9, 4], [10, 4], [10, 4]],
    mask: maskOf([9, 1], "float16", (x, row) => (row === 3 ? -Infinity : x)),
  },
  "a mask that is a transposed and expanded view": {
    shapes: [[2, 9, 4], [2, 10, 4], [2, 10, 4]],
    mask: (device) => maskOf([12, 9], "bool", (x) => x > -0.5)(device).narrow(0, 1, 10).transpose(0, 1).expand([2, 9, 10]),
  },
  "grouped heads": { shapes: [[2, 6, 9, 4], [2, 2, 10, 4], [1, 3, 10, 4]], isGrouped: true },
  "batches that broadcast": { shapes: [[2, 1, 9, 4], [3, 10, 4], [2, 1, 1, 10, 4]] },
  "operands that are views of one tensor": {
    shapes: [[2, 9, 24]],
    view: (x) => x.reshape([2, 9, 6, 4]).transpose(1, 2).chunk(3, { dim: 1 }),
  },
  "a transposed key": { shapes: [[9, 4], [4, 10], [10, 4]], view: (q, k, v) => [q, k.transpose(0, 1), v] },
  "scores far past the range of exp": { shapes: [[9, 4], [130, 4], [130, 4]], scale: 128, tolerance: 1e-3 },
  "only the query's gradient": { shapes: [[2, 70, 5], [2, 70, 5], [2, 70, 6]], lead: 0, needs: [0] },
  "only the value's gradient": { shapes: [[9, 4], [10, 4], [10, 4]], needs: [2] },
  "heads so wide that a GPU's strip must narrow": { shapes: [[5, 260], [6, 260], [6, 260]], scale: 0.1 },
  float16: { shapes: [[9, 4], [10, 4], [10, 4]], dtype: "float16", tolerance: 1e-3 },
  bfloat16: { shapes: [[9, 4], [10, 4], [10, 4]], dtype: "bfloat16", tolerance: 8e-3 },
};

function resultsOf({ shapes, view = (...all) => all, mask, needs, scale = 0.5, lead, isGrouped }, on, fuses) {
  const leaves = shapes.map((shape, i) =>
    tensor(numbers(shape, i), { shape, ...on, requiresGrad: needs?.includes(i) ?? true }),
  );
  const result = attend(...view(...leaves), { mask: mask?.(on.device), scale, lead, isGrouped, fuses });
  const gradOutputs = tensor(numbers(result.shape, 5), { shape: result.shape, ...on });
  const wanted = leaves.filter((leaf) => leaf.requiresGrad);
  return [result, ...grad(result, wanted, { gradOutputs })];
}

/** Whether the kernels that would compute a tensor include fused attention's. */
export const isFused = (x) => inspect(x).some(({ name }) => name.startsWith("attention"));

/** Expects two tensors to agree, to within a share of the second's largest element. */
export async function expectClose(actual, expected, tolerance = 1e-5) {
  expect(actual.shape).toEqual(expected.shape);
  const [got, want] = await Promise.all([actual.data(), expected.data()]);
  const largest = (of) => want.reduce((most, x, i) => Math.max(most, Math.abs(of(x, i))), 0);
  expect(largest((x, i) => got[i] - x)).toBeLessThan(tolerance * largest((x) => x));
}

/** Checks a case's result and gradients on a device. */
export async function checkAttention(name, device) {
  const { dtype = "float32", tolerance, ...given } = attentionCases[name];
  const [fused, composed] = [resultsOf(given, { device, dtype }, true), resultsOf(given, { dtype: "float64" }, false)];
  expect(isFused(fused[0])).toBe(true);
  for (const [i, each] of fused.entries()) {
    expect(each.dtype.name).toBe(dtype);
    await expectClose(each, composed[i], tolerance);
  }
}
