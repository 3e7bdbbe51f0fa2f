import { reference } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { wasm } from "@weft/runtime-wasm";
import { jit, stats, tensor } from "@weft/tensor";
import fc from "fast-check";
import { describe, expect, test } from "vitest";

// Small whole numbers, so that every order of summing gives the same result.
const filled = (device, shape, seed = 1) =>
  tensor(
    Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => ((i * (7 + seed) + (i >> 5)) % 11) - 5),
    { shape, device },
  );

async function counted(device, work) {
  const before = stats(device).kernelsLaunched;
  const result = await work().data();
  return { result, launches: stats(device).kernelsLaunched - before };
}

describe.each([
  ["Wasm", () => wasm({ threads: 1 })],
  ["the reference device, which checks every access", () => reference({ renderer: wasmRenderer() })],
])("closed-over weights on %s", (_, open) => {
  test.each([
    ["a matrix", [9, 37], [37, 45], (x, w) => x.matmul(w)],
    ["a transposed matrix", [9, 37], [45, 37], (x, w) => x.matmul(w.transpose(0, 1)).relu()],
    ["the left operand", [37, 3], [45, 37], (x, w) => w.matmul(x)],
    ["a matrix under one row", [1, 67], [67, 131], (x, w) => x.matmul(w)],
    ["a batch", [3, 5, 21], [3, 21, 34], (x, w) => x.matmul(w)],
  ])("are packed once, as %s", async (_, left, right, product) => {
    const device = await open();
    const [x, w] = [filled(device, left), filled(device, right, 2)];
    const jitted = jit((x) => product(x, w));
    const [first, second] = [await counted(device, () => jitted(x)), await counted(device, () => jitted(x))];
    expect([first.launches, second.launches]).toEqual([2, 1]);
    expect(second.result).toEqual(await product(x, w).data());
  });

  test("are packed again after any kind of write", async () => {
    const device = await open();
    const [x, w] = [filled(device, [9, 37]), filled(device, [37, 45], 2)];
    const jitted = jit((x) => x.matmul(w));
    const writes = [
      () => {},
      () => w.add_(1),
      () => w.indexCopy_(0, tensor([3], { dtype: "int32", device }), filled(device, [1, 45], 5)),
      () => w.copy_(filled(device, [37, 45], 3)),
    ];
    for (const write of writes) {
      write();
      expect(await jitted(x).data()).toEqual(await x.matmul(w).data());
    }
  });

  test("take their packed copy with them", async () => {
    const device = await open();
    const x = await filled(device, [9, 37]).realize();
    const before = stats(device).liveBytes;
    const w = filled(device, [37, 45], 2);
    const y = await jit((x) => x.matmul(w))(x).realize();
    expect(stats(device).liveBytes - before).toBeGreaterThan(2 * 4 * 37 * 45);
    y.dispose();
    w.dispose();
    expect(stats(device).liveBytes).toBe(before);
  });

  test("are not packed if the function writes them", async () => {
    const device = await open();
    const [x, w] = [filled(device, [9, 37]), filled(device, [37, 45], 2)];
    const step = jit((x) => {
      const y = x.matmul(w);
      w.add_(1);
      return y;
    });
    expect((await counted(device, () => step(x))).launches).toBe(2);
  });
});

test("packed copies of a weight's windows are right, whatever was packed or written before", async () => {
  const [ROWS, COLUMNS, INNER, WIDTH, BATCH] = [48, 96, 32, 40, 9];
  const corner = fc.tuple(fc.constantFrom(0, 5, 16), fc.constantFrom(0, 1, 8, 32, 56));
  const functions = fc.array(fc.array(corner, { minLength: 1, maxLength: 4 }), { minLength: 3, maxLength: 3 });
  const actions = fc.array(fc.constantFrom(0, 1, 2, "write"), { minLength: 8, maxLength: 12 });
  const history = fc.asyncProperty(functions, actions, async (windows, order) => {
    const device = await wasm({ threads: 1 });
    const [x, w] = [filled(device, [BATCH, INNER]), filled(device, [ROWS, COLUMNS], 2)];
    const [left, right] = [[...(await x.data())], [...(await w.data())]];
    const product = ([top, start]) =>
      Array.from({ length: BATCH * WIDTH }, (_, at) => {
        const row = left.slice(Math.floor(at / WIDTH) * INNER).slice(0, INNER);
        return row.reduce((sum, value, k) => sum + value * right[(top + k) * COLUMNS + start + (at % WIDTH)], 0);
      });
    const jitted = windows.map((corners) =>
      jit((x) => corners.map(([top, start]) => x.matmul(w.narrow(0, top, INNER).narrow(1, start, WIDTH)))),
    );
    for (const action of order) {
      if (action === "write") {
        w.add_(1);
        for (const at of right.keys()) right[at]++;
      } else {
        const results = await Promise.all(jitted[action](x).map(async (y) => [...(await y.data())]));
        expect(results).toEqual(windows[action].map(product));
      }
    }
  });
  await fc.assert(history, { seed: 1, numRuns: 12 });
});
