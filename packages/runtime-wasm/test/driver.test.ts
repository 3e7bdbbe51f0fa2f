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
    await device.runtime.finish();
    expect([await isRight(device), await onOwnThread(device.runtime, () => isRight(device))]).toEqual([true, true]);
  });

  test("a trap spoils what the launch wrote and what is computed from that, and nothing else", async () => {
    const device = await wasm({ threads: 1 });
    const { runtime } = device;
    const [sound, spoiled] = [0, 1].map(() => runtime.alloc(dtypes.int32, 2));
    for (const buffer of [sound, spoiled]) runtime.write(buffer, new Int32Array(2));
    const on = (out, kernel, n) => ({ kernel, buffers: [out], scalars: [n], locals: [1], grid: [2], work: 1e9 });
    await onOwnThread(runtime, async () => {
      runtime.run([on(sound, scale(device), 1), on(spoiled, trapper(device), -1)]);
      runtime.run([on(spoiled, scale(device), 1)]);
    });
    await expect(runtime.finish(spoiled)).rejects.toThrow("overlap failed");
    await expect(runtime.read(spoiled)).rejects.toThrow("overlap failed");
    await runtime.finish(sound);
    expect(await runtime.read(sound)).toEqual(Int32Array.of(1, 2));
    runtime.write(spoiled, Int32Array.of(3, 4));
    expect(await runtime.read(spoiled)).toEqual(Int32Array.of(3, 4));
  });

  test("a Node Buffer that waits its turn is copied", async () => {
    const device = await wasm({ threads: 1 });
    const { runtime } = device;
    const [bytes, buffer] = [Buffer.from([1, 2]), runtime.alloc(dtypes.uint8, 2)];
    await onOwnThread(runtime, () => {
      const work = isRight(device);
      runtime.write(buffer, bytes);
      bytes.fill(9);
      return work;
    });
    expect(await runtime.read(buffer)).toEqual(Uint8Array.of(1, 2));
  });
});
