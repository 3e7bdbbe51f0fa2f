import { reference } from "@weft/codegen";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes } from "@weft/dtype";
import { describe, expect, test } from "vitest";
import { input, matmul } from "./support/graph.js";
import { checkProduct, halfMatmul, halfProducts } from "./support/half-products.js";

const unit = (rows, columns, depth) => ({ input: dtypes.float16, result: dtypes.float32, rows, columns, depth });

/** The reference device, with WebGPU's target. */
function deviceWith(subgroupSize, subgroups, limits = {}) {
  const { target } = wgslRenderer({ f16: true, subgroups: { matrices: [unit(8, 8, 8)], ...subgroups }, ...limits });
  return reference({ target, subgroupSize });
}

const fixed = deviceWith(8, { minSize: 8, maxSize: 8, numbered: true });

describe.each([
  ["subgroups of a known size", fixed],
  [
    "more subgroups than were sure, which number themselves",
    deviceWith(16, { minSize: 4, maxSize: 64 }, { maxLocalBytes: 32768 }),
  ],
  ["oblong matrices", deviceWith(32, { minSize: 16, maxSize: 32, numbered: true, matrices: [unit(8, 4, 2)] })],
])("with %s", (_, device) => {
  test.each(halfProducts)("%s", async (_, output, variables) => {
    const [first, ...rest] = await checkProduct(device, output, variables);
    expect(first).toMatch(/local strip_1: float16.*acc \+= left @ right/s);
    expect(rest.length).toBeLessThanOrEqual(1);
  });
});

test("the padding of a tile does not spread an infinity", async () => {
  await checkProduct(fixed, halfMatmul(9, 9, 9), {}, { a: { 8: Infinity, 80: -Infinity }, b: { 0: Number.NaN } });
});

test("other contractions go without matrices", async () => {
  const single = matmul(input("a", [16, 16]), input("b", [16, 16]));
  const mixed = matmul(input("a", [16, 16], dtypes.float16).cast(dtypes.float32), input("b", [16, 16]));
  const cramped = deviceWith(8, { minSize: 8, maxSize: 8 }, { maxLocalBytes: 1024 });
  for (const [device, output] of [
    [fixed, single],
    [fixed, mixed],
    [fixed, halfMatmul(3, 16, 16)],
    [cramped, halfMatmul(16, 16, 16)],
  ]) {
    expect((await checkProduct(device, output)).join()).not.toContain("matrix ");
  }
});
