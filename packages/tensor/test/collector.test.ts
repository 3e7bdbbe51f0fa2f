import { wasm } from "@weft/runtime-wasm";
import { DeviceError, OutOfMemoryError, stats, tensor } from "@weft/tensor";
import { expect, onTestFinished, test, vi } from "vitest";

const data = new Float32Array(2 ** 16).fill(1);

/** A device with room for four tensors of `data`, and a few small ones. */
async function smallDevice() {
  const device = await wasm({ threads: 1 });
  const alloc = device.runtime.alloc.bind(device.runtime);
  device.runtime.alloc = (dtype, length) => {
    if (stats(device).liveBytes + 4 * length > 4.5 * data.byteLength) throw new OutOfMemoryError("no room");
    return alloc(dtype, length);
  };
  return device;
}

function fill(device) {
  const kept = Array.from({ length: 4 }, () => tensor(data, { device }));
  expect(() => tensor(data, { device })).toThrow(OutOfMemoryError);
  return kept;
}

test("a Wasm device that has no room says so with an OutOfMemoryError", async () => {
  const { runtime } = await wasm({ threads: 1 });
  const { dtype } = tensor([1]);
  const take = () => runtime.alloc(dtype, 2 ** 29);
  take();
  expect(take).toThrow(OutOfMemoryError);
  expect(take).toThrow(DeviceError);
});

test("running out of memory starts a collection, which finds what the program then drops", async () => {
  const device = await smallDevice();
  fill(device).length = 0;
  await vi.waitFor(() => expect(stats(device).liveBytes).toBe(0), { timeout: 100_000 });
});

test("after a shortage, a new tensor waits on the host until there is room for it", async () => {
  const device = await smallDevice();
  const kept = fill(device);
  const source = data.slice();
  const [late, unused] = [tensor(source, { device }), tensor(source, { device })];
  source.fill(9);
  expect(await late.data()).toEqual(data);
  await expect(late.sum().item()).rejects.toThrow(OutOfMemoryError);
  unused.dispose();
  kept.pop().dispose();
  expect(await late.sum().item()).toBe(data.length);
  expect(Math.floor(stats(device).liveBytes / data.byteLength)).toBe(4);
});

test("no more waits on the host than a collection could make room for", async () => {
  const device = await smallDevice();
  expect([...fill(device), ...fill(device)]).toHaveLength(8);
});

/** A clock that moves only when it is told to. It starts ahead of any earlier test's. */
let now = 1e9;
function stopClock() {
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now);
  onTestFinished(() => spy.mockRestore());
}

test.for([1, 3])("%i awaited loops let a timer that is due fire within 50 ms", async (loops) => {
  stopClock();
  for (let round = 0; round < 4; round++) {
    const start = now;
    let firedAt = Infinity;
    setTimeout(() => {
      firedAt = now;
    });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3);
    const loop = async () => {
      for (const x = tensor([0]); now - start < 100; now++) await x.add_(1).realize();
    };
    await Promise.all(Array.from({ length: loops }, loop));
    expect(firedAt - start).toBeLessThanOrEqual(50);
  }
});

test("steps that take no time and no memory do not yield", async () => {
  stopClock();
  const x = await tensor([0]).add_(1).realize();
  const task = vi.fn();
  setImmediate(task);
  for (let step = 0; step < 200; step++) await x.add_(1).realize();
  expect(task).not.toHaveBeenCalled();
});

test("reads finish under fake timers", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  stopClock();
  const x = tensor([0]);
  for (let step = 0; step < 5; step++, now += 100) await x.add_(1).realize();
  expect(await x.item()).toBe(5);
});
