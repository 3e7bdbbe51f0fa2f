// Attention in blocks, on any device, against its formula in float64.
import { attend } from "@weft/nn/internal";
import { wasm } from "@weft/runtime-wasm";
import { blockRules } from "@weft/schedule/internal";
import { arange, grad, inspect, tensor, where, withRules } from "@weft/tensor";
import { rule, UPat } from "@weft/uop";
import { bodyOf } from "@weft/uop/internal";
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
  "wide heads": { shapes: [[5, 260], [6, 260], [6, 260]], scale: 0.1 },
  float16: { shapes: [[9, 4], [10, 4], [10, 4]], dtype: "float16", tolerance: 1e-3 },
  float64: { shapes: [[9, 4], [70, 4], [70, 4]], lead: 61, dtype: "float64", tolerance: 1e-13 },
  "a lead that is neither end's": { shapes: [[2, 20, 4], [2, 40, 4], [2, 40, 4]], lead: 7 },
  bfloat16: { shapes: [[9, 4], [10, 4], [10, 4]], dtype: "bfloat16", tolerance: 8e-3 },
};

/** What `attend` means, in ops that no rule takes for attention. */
export function formula(query, key, value, { mask, scale, lead, isGrouped }) {
  const served = (x) => arange(query.size(-3), { device: x.device }).floorDivide(query.size(-3) / x.size(-3));
  const [k, v] = [key, value].map((x) => (isGrouped ? x.indexSelect(-3, served(x)) : x));
  let scores = query.matmul(k.transpose(-1, -2)).mul(scale);
  if (mask) scores = mask.dtype.kind === "bool" ? where(mask, scores, -Infinity) : scores.add(mask);
  if (lead !== undefined) {
    const [rows, columns] = scores.shape.slice(-2).map((length) => arange(length, { device: query.device }));
    scores = where(columns.le(rows.unsqueeze(1).add(lead)), scores, -Infinity);
  }
  const isBlind = scores.eq(-Infinity).all(-1, { keepdim: true });
  return where(isBlind, 0, where(isBlind, 0, scores).softmax(-1)).matmul(v);
}

function resultsOf({ shapes, view = (...all) => all, mask, needs, scale = 0.5, lead, isGrouped }, on, attention) {
  const leaves = shapes.map((shape, i) =>
    tensor(numbers(shape, i), { shape, ...on, requiresGrad: needs?.includes(i) ?? true }),
  );
  const result = attention(...view(...leaves), { mask: mask?.(on.device), scale, lead, isGrouped });
  const gradOutputs = tensor(numbers(result.shape, 5), { shape: result.shape, ...on });
  const wanted = leaves.filter((leaf) => leaf.requiresGrad);
  return [result, ...grad(result, wanted, { gradOutputs })];
}

/** Whether a processor would compute a tensor with attention in blocks, which is one kernel. */
export const isFused = (x) => inspect(x).some(({ name }) => name.startsWith("attention"));

/** A device that computes every attention in blocks, however small, and the names of the rules that have done so. */
export function inBlocks(device, blocking?) {
  const { vectors, workgroups, writes } = device.renderer.target;
  const isProcessor = vectors && !workgroups && writes === "anywhere";
  const chosen = blocking ?? (isProcessor ? { strip: 8, block: 64, threads: 8 } : { strip: 8, block: Infinity });
  const fired = new Set();
  const rules = blockRules.rules.map(({ name, pattern, rewrite }) =>
    rule(name, pattern, (captures) => {
      const result = rewrite(captures, () => chosen);
      if (result) fired.add(name);
      return result;
    }),
  );
  return { device: withRules(device, { tensor: rules }), fired };
}

/** A device that computes every composite by its body. */
export const byBodies = (device) =>
  withRules(device, { tensor: [rule("body", UPat.op("COMPOSITE", { name: "node" }), ({ node }) => bodyOf(node))] });

/** Expects two tensors to agree, to within a share of the second's largest element, or of `least`. */
export async function expectClose(actual, expected, tolerance = 1e-5, least = 0) {
  expect(actual.shape).toEqual(expected.shape);
  const [got, want] = await Promise.all([actual.data(), expected.data()]);
  const largest = (of) => want.reduce((most, x, i) => Math.max(most, Math.abs(of(x, i))), 0);
  expect(largest((x, i) => got[i] - x)).toBeLessThan(
    tolerance *
      Math.max(
        least,
        largest((x) => x),
      ),
  );
}

/** Checks the result and the gradients of an attention on a device. */
export async function checkAttention({ dtype = "float32", tolerance, least, ...given }, device) {
  const [got, want] = [resultsOf(given, { device, dtype }, attend), resultsOf(given, { dtype: "float64" }, formula)];
  for (const [i, each] of got.entries()) {
    expect(each.dtype.name).toBe(dtype);
    await expectClose(each, want[i], tolerance, least);
  }
}

/** The same for a case of the table, in blocks. */
export async function checkInBlocks(name, base?, blocking?) {
  const { device, fired } = inBlocks(base ?? (await wasm({ threads: 1 })), blocking);
  await checkAttention(attentionCases[name], device);
  expect(fired.size).toBe(2);
}
