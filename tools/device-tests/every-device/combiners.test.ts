// Folds with several accumulators, long enough for a workgroup to share them and for passes to split them.
import { tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { deviceForFile, isFull } from "../support/device.ts";

const device = await deviceForFile();

test("topk and argmax of long rows are stable, with NaN greatest", async () => {
  const row = Array.from({ length: 700 }, (_, i) => (i * 37) % 101);
  const x = tensor([row, row.with(650, Number.NaN).with(9, Infinity)], { dtype: "float32", device });
  expect(await x.argmax(1).toArray()).toEqual([30, 650]);
  expect(await x.topk(3).indices.toArray()).toEqual([
    [30, 131, 232],
    [650, 9, 30],
  ]);
});

test.runIf(isFull)("logsumexp and var of one very long row", async () => {
  const length = 2 ** 19;
  const x = tensor(
    Float32Array.from({ length }, (_, i) => (i % 4 ? 200 : 201)),
    { device },
  );
  expect(await x.logsumexp(0).item()).toBeCloseTo(200 + Math.log((length / 4) * (3 + Math.E)), 3);
  expect(await x.var({ correction: 0 }).item()).toBeCloseTo(3 / 16, 5);
});
