import { wgslRenderer } from "@weft/codegen/wgsl";
import { dtypes, vectorOf } from "@weft/dtype";
import { webgpu } from "@weft/runtime-webgpu";
import { bufferOf, DeviceError, fromBuffer, inspect, jit, stats, tensor } from "@weft/tensor";
import { describe, expect, test, vi } from "vitest";
import { int, lane, program, read, runOn, write } from "../../../packages/codegen/test/programs.ts";
import { firstDifference, pattern } from "../support/device.ts";
import { bufferWith, deviceForTest, floatsIn, ownGpu, spy, Usage } from "../support/spy.ts";

const { float32 } = dtypes;

test("the device has all of its adapter's limits, and names the adapter", async () => {
  const gpu = await ownGpu();
  const [{ limits, info }, device] = [await gpu.requestAdapter(), await deviceForTest({ gpu })];
  for (const name of ["maxBufferSize", "maxStorageBuffersPerShaderStage", "maxComputeWorkgroupStorageSize"]) {
    expect(device.gpuDevice.limits[name], name).toBe(limits[name]);
  }
  expect(device.renderer.target.maxBuffers).toBe(limits.maxStorageBuffersPerShaderStage);
  expect(device.adapter).toContain(info.vendor);
});

test("a user's own device is used within its limits", async () => {
  const gpuDevice = await (await (await ownGpu()).requestAdapter()).requestDevice();
  const device = await deviceForTest({ device: gpuDevice });
  expect(device.gpuDevice).toBe(gpuDevice);
  // A language feature is the page's, and not the device's.
  const packedDot = globalThis.navigator?.gpu?.wgslLanguageFeatures.has("packed_4x8_integer_dot_product");
  expect(device.renderer.target).toEqual(wgslRenderer({ packedDot }).target);
  expect(device.runtime.maxBufferBytes).toBe(2 ** 27);
  const terms = Array.from({ length: 40 }, (_, i) => tensor([i], { device }));
  expect(await terms.reduce((sum, term) => sum.add(term)).item()).toBe(780);
});

test("a plan is one submit, and a loop soon makes no buffer, bind group or pipeline", async () => {
  const device = await deviceForTest();
  const x = tensor(pattern(36), { shape: [6, 6], device });
  const step = jit((x) => x.matmul(x).softmax(1).matmul(x).sum());
  const turn = async () => {
    const result = await step(x).realize();
    result.dispose();
  };
  for (let i = 0; i < 3; i++) await turn();
  const { gpuDevice } = device;
  const makers = ["createBuffer", "createBindGroup", "createComputePipelineAsync"].map((name) => spy(gpuDevice, name));
  const [submit, before] = [spy(gpuDevice.queue, "submit"), stats(device).kernelsLaunched];
  for (let i = 0; i < 5; i++) await turn();
  expect(stats(device).kernelsLaunched - before).toBeGreaterThanOrEqual(15);
  expect([submit, ...makers].map(({ mock }) => mock.calls.length)).toEqual([5, 0, 0, 0]);
});

test("much work is several submits, and a long launch runs each workgroup once, in slices", async () => {
  const device = await deviceForTest();
  const { runtime, gpuDevice } = device;
  const length = 1100 * 256;
  const indices = tensor(
    Int32Array.from({ length }, (_, i) => i % 7),
    { device },
  );
  const counts = tensor(new Int32Array(7), { device }).scatterAdd(0, indices, indices);
  // A software adapter would take minutes over real work, so each launch claims a whole submit's for every 600 points.
  const run = runtime.run.bind(runtime);
  const claimed = (launch) => ({ ...launch, work: (launch.grid.reduce((a, b) => a * b, 1) * 2 ** 24) / 600 });
  runtime.run = (launches) => run(launches.map(claimed));
  const submit = spy(gpuDevice.queue, "submit");
  const pass = gpuDevice.createCommandEncoder().beginComputePass();
  const dispatch = spy(pass, "dispatchWorkgroups");
  await counts.realize();
  expect(dispatch.mock.calls).toEqual(
    expect.arrayContaining([
      [600, 1],
      [500, 1],
    ]),
  );
  expect(submit.mock.calls.length).toBeGreaterThan(1);
  expect(await counts.toArray()).toEqual(Array.from({ length: 7 }, (_, i) => i * Math.ceil((length - i) / 7)));
});

test("a plan's pipelines all start at once, and later calls wait their turn", async () => {
  const device = await deviceForTest();
  const [started, submit] = [
    spy(device.gpuDevice, "createComputePipelineAsync"),
    spy(device.gpuDevice.queue, "submit"),
  ];
  const x = tensor(
    [
      [1, 2],
      [3, 4],
    ],
    { device },
  );
  const first = x.matmul(x).matmul(x).matmul(x.add(1).cumsum(0)).toArray();
  // These take the buffers that the waiting plan has freed, from an array that then changes.
  const data = Float32Array.of(5, 6, 7, 8);
  const handle = device.runtime.alloc(float32, 4);
  device.runtime.write(handle, data);
  data.fill(0);
  const second = device.runtime.read(handle);
  device.runtime.free(handle);
  expect(started.mock.calls.length).toBeGreaterThan(1);
  expect(submit).not.toHaveBeenCalled();
  expect(await first).toEqual([
    [398, 543],
    [870, 1187],
  ]);
  expect([...(await second)]).toEqual([5, 6, 7, 8]);
});

test("in Firefox, an empty submit wakes a read that is waiting", async () => {
  const own = await deviceForTest();
  vi.stubGlobal("navigator", { userAgent: "Mozilla/5.0 Gecko/20100101 Firefox/150.0" });
  const device = await webgpu({ device: own.gpuDevice }).finally(() => vi.unstubAllGlobals());
  const { queue } = device.gpuDevice;
  const submit = spy(queue, "submit");
  // Firefox would answer at a submit, or after 100 ms.
  spy(queue, "onSubmittedWorkDone").mockImplementation(
    () => new Promise((resolve) => submit.mockImplementationOnce(resolve)),
  );
  await tensor([1], { device }).realize();
  expect(submit.mock.calls[0]).toEqual([[]]);
});

test("the pool keeps no more than its bound", async () => {
  const { runtime, gpuDevice } = await deviceForTest({ poolBytes: 10_000 });
  const made = spy(gpuDevice, "createBuffer");
  const takeTen = () => Array.from({ length: 10 }, () => runtime.alloc(float32, 1024));
  const handles = takeTen();
  const destroyed = spy(made.mock.results[0].value, "destroy");
  for (const handle of handles) runtime.free(handle);
  expect(destroyed).toHaveBeenCalledTimes(8);
  takeTen();
  expect(made).toHaveBeenCalledTimes(18);
});

test("a handle is checked", async () => {
  const [{ runtime }, other] = [await deviceForTest(), await deviceForTest()];
  const handle = runtime.alloc(float32, 2);
  expect(() => runtime.write(handle, Float32Array.of(1))).toThrow("cannot write Float32Array(1)");
  expect(() => other.runtime.free(handle)).toThrow("no buffer of this device");
  runtime.free(handle);
  await expect(runtime.read(handle)).rejects.toThrow("was freed");
  expect(() => runtime.alloc(float32, 0)).toThrow(DeviceError);
});

test("what inspect shows compiles alone", async () => {
  const { gpuDevice } = await deviceForTest();
  const x = tensor(pattern(20 * 20), { shape: [20, 20] });
  for (const { source } of inspect(x.matmul(x).softmax(1).argmax(0).gt(2), { renderer: wgslRenderer() })) {
    const module = gpuDevice.createShaderModule({ code: source });
    expect((await module.getCompilationInfo()).messages.map(({ message }) => message)).toEqual([]);
    await gpuDevice.createComputePipelineAsync({ layout: "auto", compute: { module } });
  }
});

describe("sharing buffers", () => {
  test("a tensor wraps a GPUBuffer with no copy, and leaves it to its owner", async () => {
    const device = await deviceForTest();
    const buffer = bufferWith(device.gpuDevice, Float32Array.of(1, 2, 3));
    const x = fromBuffer(buffer, { device, shape: [3] });
    expect(await bufferOf(x)).toBe(buffer);
    device.gpuDevice.queue.writeBuffer(buffer, 4, Float32Array.of(7));
    expect(await x.mul(2).toArray()).toEqual([2, 14, 6]);
    expect(await x.add_(1).toArray()).toEqual([2, 8, 4]);
    x.dispose();
    expect(await tensor([9, 9, 9], { device }).neg().toArray()).toEqual([-9, -9, -9]);
    expect(await floatsIn(device.gpuDevice, buffer, 3)).toEqual([1, 7, 3]);
  });

  test("a tensor lends its own with no copy, until it ends", async () => {
    const device = await deviceForTest();
    const x = tensor([1, 2, 3], { device }).square();
    const buffer = await bufferOf(x);
    expect(await floatsIn(device.gpuDevice, buffer, 3)).toEqual([1, 4, 9]);
    device.gpuDevice.queue.writeBuffer(buffer, 0, Float32Array.of(5));
    expect(await x.toArray()).toEqual([5, 4, 9]);
    x.dispose();
    await expect(fromBuffer(buffer, { device, shape: [3] }).data()).rejects.toThrow("destroyed");
  });

  test("a buffer that ends within a vector is read to its end", async () => {
    const device = await deviceForTest();
    const body = [
      write("out", int(0), lane(read("a", vectorOf(float32, 4), int(0)), 3).add(read("a", float32, int(5)))),
    ];
    const code = program({ out: float32, a: float32 }, body);
    const data = Float32Array.of(1, 2, 3, 4, 5, 6);
    expect(device.renderer.render(code).source).toContain("a: array<vec4<f32>>");
    expect([...(await runOn(device, code, [1, data]))[0]]).toEqual([10]);

    const { runtime, renderer, gpuDevice } = device;
    const buffers = [runtime.alloc(float32, 1), runtime.wrap(bufferWith(gpuDevice, data), float32, 6)];
    const kernel = runtime.compile(renderer.render(code), code);
    runtime.run([{ kernel, buffers, scalars: [], locals: [], grid: [], work: 1 }]);
    expect([...(await runtime.read(buffers[0]))]).toEqual([10]);

    const long = pattern(4099);
    const doubled = fromBuffer(bufferWith(gpuDevice, long), { device, shape: [4099] }).mul(2);
    expect(
      firstDifference(
        await doubled.data(),
        long.map((x) => 2 * x),
      ),
    ).toBe(-1);
  });

  test("an unfit buffer is refused", async () => {
    const device = await deviceForTest();
    const wrap = (buffer) => () => fromBuffer(buffer, { device, shape: [4] });
    expect(wrap(new Float32Array(4))).toThrow("expected a GPUBuffer");
    expect(wrap(bufferWith(device.gpuDevice, new Float32Array(3)))).toThrow("need 16 bytes, but the GPUBuffer has 12");
    expect(wrap(bufferWith(device.gpuDevice, new Float32Array(4), Usage.COPY_DST))).toThrow("STORAGE and COPY_SRC");
  });
});

test.each([
  [null, "expected options"],
  [{ device: {} }, "device must be a GPUDevice"],
  [{ gpu: 1 }, "gpu must be a GPU"],
  [{ renderer: wgslRenderer }, "renderer must be a Renderer"],
  [{ powerPreference: "fast" }, "powerPreference must be"],
  [{ poolBytes: -1 }, "poolBytes must be"],
])("the options %j are refused", (options, message) => expect(webgpu(options)).rejects.toThrow(message));
