// Ops that are quadratic when done naively, counted in loop iterations.
import { reference } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { einsum, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";

/** How often the innermost bodies of a block run. */
function iterationsOf(statements) {
  const counts = statements.map(({ kind, extent, body }) => {
    if (kind !== "for") return body ? iterationsOf(body) : 0;
    expect(extent.op, "a loop's extent").toBe("CONST");
    return Number(extent.arg) * Math.max(iterationsOf(body), 1);
  });
  return counts.reduce((a, b) => a + b, 0);
}

describe.each([
  ["wasm", () => wasm({ threads: 1 })],
  ["a scalar target", () => reference()],
])("on %s", (name, makeDevice) => {
  /** The iterations that a function of one tensor takes, on a device that launches nothing. */
  async function iterations(shape, f) {
    const device = await makeDevice();
    let total = 0;
    Object.assign(device.runtime, {
      compile: (_, program) => program,
      release() {},
      run(launches) {
        for (const { kernel, grid } of launches)
          total += grid.reduce((a, b) => a * b, Math.max(iterationsOf(kernel.body), 1));
      },
    });
    await f(tensor(new Float32Array(shape.reduce((a, b) => a * b)), { shape, device })).realize();
    expect(total).toBeGreaterThan(0);
    return total;
  }

  test.each([100, 257, 4096, 100_003])("cumsum of %i elements takes at most 4n", async (n) => {
    expect(await iterations([n], (x) => x.cumsum(0))).toBeLessThanOrEqual(4 * n);
  });

  // A processor sorts these by radix, in loops whose extents are loaded. sorting-radix.test.ts bounds that work.
  if (name !== "wasm") {
    test.each([
      [1, 17],
      [1, 1025],
      [8, 256],
    ])("sorting %i rows of %i takes at most n log² n each", async (rows, n) => {
      expect(await iterations([rows, n], (x) => x.sort().values)).toBeLessThanOrEqual(rows * n * Math.log2(n) ** 2);
    });

    test("the top 8 of a long line take a few passes", async () => {
      expect(await iterations([4096], (x) => x.topk(8).values)).toBeLessThanOrEqual(16 * 4096);
    });
  }

  test("einsum contracts in a cheap order", async () => {
    const chain = (x) => einsum("ij,jk,kl,l->i", x, x, x, x.slice(0));
    expect(await iterations([64, 64], chain)).toBeLessThanOrEqual(4 * 64 * 64);
  });
});
