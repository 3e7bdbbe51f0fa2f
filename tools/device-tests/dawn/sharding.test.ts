import { wasm } from "@weft/runtime-wasm";
import { webgpu } from "@weft/runtime-webgpu";
import { shard, tensor } from "@weft/tensor";
import { describe, expect, test } from "vitest";
import { expectOneDeviceLosses, setups } from "../../../packages/nn/test/support/sharded-training.ts";
import { checkShardedPrograms } from "../../../packages/tensor/test/shard/random-programs.ts";
import { deviceForFile, runs, seed } from "../support/device.js";

const devices = [await wasm({ threads: 1 }), await deviceForFile()];

describe("on Wasm with WebGPU", () => {
  for (const [name, setup] of Object.entries(setups)) {
    test(`${name} follows the losses of one device`, () => expectOneDeviceLosses(setup, devices, true));
  }

  test("random programs equal the oracle", () => checkShardedPrograms(devices, { seed, numRuns: runs }));

  test("float64 is refused at the call", () => {
    expect(() => shard(tensor([1], { dtype: "float64" }), devices)).toThrow("shard: the webgpu device has no float64");
  });

  test("if the GPU is lost, the read names it, and the other device goes on", async () => {
    const gpu = await webgpu();
    const x = await shard(tensor([1, 2, 3]), [devices[0], gpu], { dim: 0 }).realize();
    gpu.destroy();
    await expect(x.sum().item()).rejects.toThrow(/^shard: device 1 \(webgpu\) failed: /);
    expect(await tensor([1, 2], { device: devices[0] }).sum().item()).toBe(3);
  });
});
