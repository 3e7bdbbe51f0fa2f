import { dtypes } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { onOwnThread } from "@weft/runtime-wasm/internal";
import { describe, expect, test } from "vitest";
import { isRight, launch, overlapsCaller, scale, trapper, witness } from "./kernels.js";

const driven = (device, kernel, options) => onOwnThread(device.runtime, () => launch(device, kernel, options));

describe("on its own thread", { timeout: 60_000 }, () => {
  test("two devices work at once, while the calling thread does something else", async () => {
    expect(await overlapsCaller([await wasm({ threads: 1 }), await wasm({ threads: 1 })], onOwnThread)).toBe(true);
  });

  test("calls that come meanwhile wait their turn, and afterwards the device is as it was", async () => {
    const device = await wasm({ threads: 1 });
    const { runtime } = device;
    const kernel = scale(device);
    const out = runtime.alloc(dtypes.int32, 2);
    const add = (n, work) => runtime.run([{ kernel, buffers: [out], scalars: [n], locals: [n], grid: [2], work }]);
    runtime.write(out, Int32Array.of(0, 0));
    await onOwnThread(runtime, async () => add(1e6, 1e9));
    const reads = [runtime.read(out)];
    add(3, 1);
    reads.push(runtime.read(out));
    const data = Int32Array.of(7, 8);
    runtime.write(out, data);
    data.fill(0);
    reads.push(runtime.read(out));
    runtime.free(out);
    expect((await Promise.all(reads)).flatMap((each) => [...each])).toEqual([1e6, 2e6, 1e6 + 3, 2e6 + 6, 7, 8]);
    expect(runtime.detour).toBeUndefined();
    expect(await isRight(device)).toBe(true);
  });

  test("the device's other threads help, in memory that has grown", async () => {
    const device = await wasm({ threads: 2 });
    const kernel = witness(device);
    await expect
      .poll(async () => (await driven(device, kernel, { points: 2, n: 2e6 }))[1], { interval: 5, timeout: 30_000 })
      .toBe(1);
    const out = await driven(device, scale(device), { points: 64, n: 2 ** 12, tile: 2 ** 12, length: 2 ** 20 });
    expect(out.slice(0, 64)).toEqual(Array.from({ length: 64 }, (_, point) => 2 ** 12 * (point + 1)));
  });

  test("a trap rejects the read with the kernel's name", async () => {
    const device = await wasm({ threads: 1 });
    // With a negative count, point 1 never finds it finished.
    const failed = driven(device, trapper(device), { points: 2, n: -1 });
    await expect(failed).rejects.toThrow("wasm: overlap failed: RuntimeError");
    await expect(device.runtime.finish()).rejects.toThrow("wasm: overlap failed");
  });
});
