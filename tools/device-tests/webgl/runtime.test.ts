import { jit, tensor } from "@weft/tensor";
import { expect, onTestFinished, test } from "vitest";
import { deviceWithContext, spyOnGl } from "../support/context.ts";
import { pattern } from "../support/device.ts";

test("a worker has a device of its own", async () => {
  const worker = new Worker(new URL("../support/webgl-worker.ts", import.meta.url), { type: "module" });
  onTestFinished(() => worker.terminate());
  const answer = new Promise((onmessage, onerror) => Object.assign(worker, { onmessage, onerror }));
  expect((await answer).data).toBe(14);
});

test("no call that waits for the GPU is made before its answer is there", async () => {
  const { device, gl } = await deviceWithContext();
  const blocking = ["finish", "clientWaitSync", "getError", "getUniformLocation", "getBufferSubData"].map(spyOnGl);
  const [status, readPixels] = ["getProgramParameter", "readPixels"].map(spyOnGl);
  const result = tensor([1, 2, 3], { device }).mul(3).data();
  for (let i = 0; i < 100; i++) await undefined;
  expect([...blocking, status].flatMap(({ mock }) => mock.calls)).toEqual([]);
  expect([...(await result)]).toEqual([3, 6, 9]);
  // An offset into a buffer on the GPU, and not an array.
  expect(readPixels.mock.calls.map((call) => call[6])).toEqual([0]);
  expect([blocking[0].mock.calls, blocking[1].mock.calls, gl.getError()]).toEqual([[], [], 0]);
});

test("calls keep their order behind a shader that is compiling, and take a copy of their data", async () => {
  const { device } = await deviceWithContext();
  const first = tensor([1, 2], { device }).neg().data();
  const data = Float32Array.of(5, 6);
  const x = tensor(data, { device });
  const second = x.data();
  data.fill(0);
  x.dispose();
  const third = tensor([7, 8], { device }).data();
  expect((await Promise.all([first, second, third])).flatMap((each) => [...each])).toEqual([-1, -2, 5, 6, 7, 8]);
});

test("updates in place alternate between a few textures", async () => {
  const { device } = await deviceWithContext();
  const total = tensor(new Float32Array(1000), { device });
  const step = jit(() => total.add_(1).sum());
  const created = spyOnGl("createTexture");
  for (let i = 1; i <= 50; i++) {
    using sum = step();
    expect(await sum.item()).toBe(1000 * i);
  }
  expect(created.mock.calls.length).toBeLessThan(10);
});

test("the pool keeps no more than its bytes", async () => {
  const { device } = await deviceWithContext({ poolBytes: 2 ** 16 });
  const [created, deleted] = ["texStorage2D", "deleteTexture"].map(spyOnGl);
  const tensors = Array.from({ length: 10 }, () => tensor(pattern(2 ** 12), { device }));
  for (const each of [...tensors, tensor(pattern(2 ** 15), { device })]) each.dispose();
  expect([created, deleted].map(({ mock }) => mock.calls.length)).toEqual([11, 7]);
});

test("a long launch is drawn in bands", async () => {
  const { device } = await deviceWithContext();
  const { runtime } = device;
  const run = runtime.run.bind(runtime);
  runtime.run = (launches) => run(launches.map((launch) => ({ ...launch, work: 3 * 2 ** 32 })));
  const draws = spyOnGl("drawArrays");
  const data = pattern(4001);
  expect(await tensor(data, { device }).add(4).data()).toEqual(data.map((x) => x + 4));
  expect(draws.mock.calls).toHaveLength(3);
});
