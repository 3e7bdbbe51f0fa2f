import { DeviceError, type Program } from "@weft/codegen";
import { wasmRenderer } from "@weft/codegen/wasm";
import { dtypes, limits, toStorage } from "@weft/dtype";
import { wasm } from "@weft/runtime-wasm";
import { UOp } from "@weft/uop";
import { afterEach, expect, test, vi } from "vitest";
import { createWasmDevice, isRight, launch, scale } from "./kernels.js";

const { int32, uint8, float32 } = dtypes;
const device = createWasmDevice({ threads: 1 });
const { renderer, runtime } = device;

afterEach(() => vi.unstubAllGlobals());

test.each(Object.values(dtypes).filter(({ bits }) => bits > 0))("$name goes in and comes out", async (dtype) => {
  const data = toStorage(dtype, [0, limits(dtype).min, 1, limits(dtype).max]).subarray(1);
  const buffer = runtime.alloc(dtype, 3);
  runtime.write(buffer, data);
  expect(await runtime.read(buffer)).toEqual(data);
});

test("a read is a copy as of its call, and buffers survive growth", async () => {
  const buffer = runtime.alloc(float32, 2);
  runtime.write(buffer, Float32Array.of(1, 2));
  const earlier = runtime.read(buffer);
  runtime.write(buffer, Float32Array.of(3, 4));
  runtime.free(runtime.alloc(uint8, 100e6));
  expect([...(await earlier), ...(await runtime.read(buffer))]).toEqual([1, 2, 3, 4]);
  expect((await earlier).buffer).toBeInstanceOf(ArrayBuffer);
});

test.each(renderer.target.dtypes)("a scalar of $name reaches the kernel", async (dtype) => {
  const value = UOp.of("VARIABLE", dtype, [], { name: "x", ...limits(dtype) });
  const program: Program = {
    name: "fill",
    buffers: [{ name: "out", dtype, written: true }],
    scalars: [{ name: "x", dtype }],
    locals: [],
    grid: [],
    body: [{ kind: "store", buffer: "out", index: UOp.const(int32, 0), value }],
  };
  const kernel = runtime.compile(renderer.render(program), program);
  for (const scalar of [...Object.values(limits(dtype)), 1]) {
    const out = runtime.alloc(dtype, 1);
    runtime.run([{ kernel, buffers: [out], scalars: [scalar], locals: [], grid: [], work: 1 }]);
    expect(await runtime.read(out)).toEqual(toStorage(dtype, [scalar]));
  }
});

test("each grid point runs once, however the launch is split", async () => {
  const kernel = scale(device);
  for (const points of [1, 2, 31, 32, 33, 1009]) {
    for (const work of [0, 5e4, 1e9, Number.POSITIVE_INFINITY, Number.NaN]) {
      const out = await launch(device, kernel, { points, n: 3, tile: 3, work });
      expect(out).toEqual(out.map((_, point) => 3 * (point + 1)));
    }
  }
});

test("a buffer that is too large is refused, and the device goes on", async () => {
  const tooLarge = "wasm: 1099511627776 elements of float32 take 4.0 TiB, past the limit of 4.0 GiB a buffer";
  expect(() => runtime.alloc(float32, 2 ** 40)).toThrow(new DeviceError(tooLarge));
  for (const length of [2 ** 31, 0, -1, 1.5, Number.NaN]) {
    expect(() => runtime.alloc(uint8, length)).toThrow(`from 1 to 2147483647 elements, not ${length}`);
  }
  expect(await isRight(device)).toBe(true);
});

test("a full memory says so, works above 2 GiB, and has room again after a free", async () => {
  const large = createWasmDevice({ threads: 1 });
  const block = large.runtime.alloc(float32, 3 * 2 ** 28);
  const full = "wasm: out of memory: no room for 2.0 GiB, with 3.0 GiB of 4.0 GiB in use";
  expect(() => large.runtime.alloc(float32, 2 ** 29)).toThrow(new DeviceError(full));
  expect(await isRight(large)).toBe(true);
  large.runtime.free(block);
  expect(() => large.runtime.alloc(float32, 2 ** 29)).not.toThrow();
});

test("an engine that cannot reserve 4 GiB gives a smaller memory", async () => {
  const limitTo = (pages: number) => {
    class Memory extends WebAssembly.Memory {
      constructor(descriptor: WebAssembly.MemoryDescriptor) {
        if (descriptor.maximum > pages) throw new RangeError("could not allocate memory");
        super(descriptor);
      }
    }
    vi.stubGlobal("WebAssembly", Object.create(WebAssembly, { Memory: { value: Memory } }));
  };
  limitTo(5000);
  const small = createWasmDevice({ threads: 1 });
  expect(small.runtime.maxBufferBytes).toBe(2 ** 28 - 2 ** 16);
  expect(await isRight(small)).toBe(true);
  limitTo(0);
  expect(() => createWasmDevice()).toThrow("cannot create a shared WebAssembly memory");
});

test("misuse is an error that names the cause", async () => {
  const buffer = runtime.alloc(int32, 2);
  expect(() => runtime.write(buffer, new Int32Array(3))).toThrow("cannot write Int32Array(3) to a buffer of 2 int32");
  runtime.free(buffer);
  expect(() => runtime.free(buffer)).toThrow("this buffer was freed");
  await expect(runtime.read(buffer)).rejects.toThrow("this buffer was freed");
  const kernel = scale(device);
  await expect(launch(device, kernel, { points: 2 ** 31, length: 1, n: 0 })).rejects.toThrow("2147483648 grid points");
});

test("options are checked", async () => {
  for (const threads of [0, -1, 1.5, 257, Number.NaN, "2", null]) {
    await expect(wasm({ threads })).rejects.toThrow("wasm: threads must be a whole number from 1 to 256");
  }
  await expect(wasm(4)).rejects.toThrow("expected options such as { threads: 2 }, but got 4");
  await expect(wasm({ renderer: wasmRenderer })).rejects.toThrow("renderer must be a Renderer");
  const own = wasmRenderer({ relaxedSimd: false });
  expect(await wasm({ threads: 1, renderer: own })).toMatchObject({ name: "wasm", renderer: own });
  const textual = createWasmDevice({ threads: 1, renderer: { ...own, render: () => ({ source: "" }) } });
  expect(() => scale(textual)).toThrow("wasm: cannot compile scale");
});
