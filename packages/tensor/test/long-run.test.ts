import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { wasm } from "@weft/runtime-wasm";
import { stats, tensor } from "@weft/tensor";
import { expect, test } from "vitest";

test("after 10,000 steps with a changing scalar, buffers, nodes and kernels have stayed flat", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const device = await wasm({ threads: 1 });
  const total = tensor([0, 0], { device });

  async function run(from, to) {
    for (let i = from; i < to; i++) await total.add_(i % 2 ? 0.5 - i : i + 1.5).realize();
    collect();
    await new Promise((resolve) => setTimeout(resolve));
    collect();
    return { ...stats(device), heapBytes: process.memoryUsage().heapUsed };
  }

  const [early, late] = [await run(0, 1000), await run(1000, 11_000)];
  expect(await total.toArray()).toEqual([5500, 5500]);
  expect(late).toMatchObject({ liveBytes: early.liveBytes, kernelsCompiled: early.kernelsCompiled });
  // One node kept from each step would be more than this.
  expect(late.heapBytes - early.heapBytes).toBeLessThan(10_000 * 100);
});
