// WebGPU goes on with zeros after an error. None of them may reach the user.
import { wgslRenderer } from "@weft/codegen/wgsl";
import { webgpu } from "@weft/runtime-webgpu";
import { bufferOf, DeviceError, fromBuffer, jit, OutOfMemoryError, tensor } from "@weft/tensor";
import { expect, test } from "vitest";
import { bufferWith, deviceForTest, spy } from "../support/spy.ts";

async function expectDeviceError(attempt, message) {
  const error = await (async () => attempt())().then(
    () => undefined,
    (error) => error,
  );
  expect(error).toBeInstanceOf(DeviceError);
  expect(error.message).toMatch(message);
}

const expectToWork = async (device) =>
  expect(
    await tensor([1, 2], { device })
      .realize()
      .then((x) => x.sum().item()),
  ).toBe(3);

test("no adapter", () =>
  expectDeviceError(() => webgpu({ gpu: { requestAdapter: async () => null } }), /no adapter.*Wasm device/));

test("float64 is refused by name", async () => {
  const device = await deviceForTest();
  await expect((async () => tensor([1], { device, dtype: "float64" }).data())()).rejects.toThrow("float64");
  await expect((async () => tensor([1], { device }).to("float64").data())()).rejects.toThrow("float64");
  await expectToWork(device);
});

test("a validation error rejects every read of what came from it, and no other", async () => {
  const device = await deviceForTest();
  const buffer = bufferWith(device.gpuDevice, Float32Array.of(1, 2));
  const [sound, broken] = [tensor([3, 4], { device }), fromBuffer(buffer, { device, shape: [2] }).add(1)];
  buffer.destroy();
  for (let i = 0; i < 2; i++) await expectDeviceError(() => broken.realize(), /refused a call.*not destroyed/);
  for (const later of [broken, broken, broken.mul(sound).sum()]) await expectDeviceError(() => later.data(), /refused/);
  await expectDeviceError(() => bufferOf(broken), /refused/);
  expect(await sound.neg().toArray()).toEqual([-3, -4]);
  await expectToWork(device);
});

test("so does a buffer of another device", async () => {
  const [device, other] = [await deviceForTest(), await deviceForTest()];
  const foreign = fromBuffer(bufferWith(other.gpuDevice, Float32Array.of(1, 2)), { device, shape: [2] });
  await expectDeviceError(() => foreign.add(1).data(), /is of this device/);
});

test("a kernel that does not compile", async () => {
  const sound = wgslRenderer();
  const render = (program) => ({ ...sound.render(program), ...(program.name.includes("exp") && { source: "oops" }) });
  const device = await deviceForTest({ renderer: { ...sound, render } });
  await expectDeviceError(() => tensor([1], { device }).exp().data(), /cannot compile exp.*oops/s);
  await expectToWork(device);
});

test("one that failed once is tried again", async () => {
  const device = await deviceForTest();
  spy(device.gpuDevice, "createComputePipelineAsync").mockRejectedValueOnce(new Error("the driver is busy"));
  const x = tensor([1, 2], { device });
  await expectDeviceError(() => x.neg().data(), /cannot compile neg.*busy/s);
  expect(await x.neg().toArray()).toEqual([-1, -2]);
});

test.each([
  ["without jit", (fn) => fn],
  ["with jit", jit],
])("an update %s whose kernel turns out not to compile is taken back", async (_, wrap) => {
  const device = await deviceForTest();
  const x = tensor([1, 2], { device });
  const [double, step] = [wrap(() => void x.mul_(2)), wrap(() => void x.sub_(x.sum()))];
  double();
  await x.realize();
  spy(device.gpuDevice, "createComputePipelineAsync").mockRejectedValueOnce(new Error("the driver is busy"));
  step();
  await expectDeviceError(() => x.data(), /busy/);
  expect(await x.toArray()).toEqual([2, 4]);
  step();
  expect(await x.toArray()).toEqual([-4, -2]);
});

test("a failure that is not known yet spoils only what is computed from it, even within one plan", async () => {
  const device = await deviceForTest();
  const both = jit((a, b) => [a.sum(), b.amax()]);
  const sound = tensor([3, 4, 5], { device });
  const buffer = bufferWith(device.gpuDevice, Float32Array.of(1, 2));
  const negated = jit((x) => x.neg());
  const run = () => both(negated(fromBuffer(buffer, { device, shape: [2] })), sound);
  for (let i = 0; i < 2; i++) expect(await Promise.all(run().map((x) => x.item()))).toEqual([-3, 5]);
  buffer.destroy();
  const [spoiled, spared] = run();
  expect(await (await spared.realize()).item()).toBe(5);
  await expectDeviceError(() => spoiled.item(), /refused/);
});

test("subgroup matrices are asked for only by choice", async () => {
  const asked = [];
  const requestDevice = async ({ requiredFeatures }) => {
    asked.push(requiredFeatures);
    throw new Error("no device");
  };
  const features = new Set(["chromium-experimental-subgroup-matrix"]);
  const gpu = { requestAdapter: async () => ({ features, limits: {}, requestDevice }) };
  for (const options of [{}, { subgroupMatrices: true }])
    await expectDeviceError(() => webgpu({ gpu, ...options }), /no device/);
  expect(asked).toEqual([[], [...features]]);
});

test("no memory", async () => {
  const device = await deviceForTest();
  const { gpuDevice } = device;
  const x = await tensor(new Float32Array(1000).fill(1), { device }).realize();
  // A test cannot use up the machine's memory. As when that happens, the buffer is invalid and its scope says why.
  const { createBuffer, popErrorScope } = Object.getPrototypeOf(gpuDevice);
  spy(gpuDevice, "createBuffer").mockImplementationOnce((descriptor) => {
    spy(gpuDevice, "popErrorScope")
      .mockImplementationOnce(() => popErrorScope.call(gpuDevice).then(() => null))
      .mockImplementationOnce(() => popErrorScope.call(gpuDevice).then(() => ({ message: "out of memory" })));
    return createBuffer.call(gpuDevice, { ...descriptor, usage: 0 });
  });
  const failed = x.add(1);
  await expectDeviceError(() => failed.data(), /out of memory while allocating 4.0 KiB; dispose/);
  await expectDeviceError(() => failed.sum().item(), /out of memory/);
  await expect(failed.data()).rejects.toThrow(OutOfMemoryError);
  failed.dispose();
  expect(await x.add(1).data()).toEqual(new Float32Array(1000).fill(2));
});

test.each(["by weft", "by its owner"])("a device that is destroyed %s rejects, and a new one works", async (who) => {
  const device = await deviceForTest();
  const x = await tensor([1, 2], { device }).realize();
  const inFlight = [x.data(), x.exp().data(), x.tanh().realize()];
  (who === "by weft" ? device : device.gpuDevice).destroy();
  const lost = /the device is lost .*await webgpu\(\)/;
  for (const result of inFlight) await expectDeviceError(() => result, lost);
  await expectDeviceError(() => x.data(), lost);
  await expectDeviceError(() => x.add(1).realize(), lost);
  await expectDeviceError(() => tensor([1], { device }).data(), lost);
  x.dispose();
  await expectToWork(await deviceForTest());
});
