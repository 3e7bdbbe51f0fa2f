// WebGL goes on with zeros after most failures. Each must reach the user as an error instead.
import { glslRenderer } from "@weft/codegen/glsl";
import { wgslRenderer } from "@weft/codegen/wgsl";
import { webgl } from "@weft/runtime-webgl";
import { arange, DeviceError, OutOfMemoryError, tensor } from "@weft/tensor";
import { expect, onTestFinished, test, vi } from "vitest";
import { deviceWithContext, reportLimits, spyOnGl } from "../support/context.ts";

const deviceError = (pattern) =>
  expect.toSatisfy((error) => error instanceof DeviceError && pattern.test(error.message), String(pattern));
const failure = (work) => (async () => work())().then(String, (error) => error);
const lose = (gl) => gl.getExtension("WEBGL_lose_context").loseContext();

test("a lost context fails pending reads, later ones and new tensors, and a new device works", async () => {
  const { device, gl } = await deviceWithContext();
  const x = await tensor([1, 2, 3], { device }).add(1).realize();
  const pending = [x.data(), x.exp().data(), x.sum().realize()].map((work) => failure(() => work));
  lose(gl);
  const later = [() => x.data(), () => x.add(1).data(), () => x.sin().data(), () => tensor([1], { device })];
  const lost = deviceError(/^webgl: the context is lost .*await webgl\(\)/);
  expect(await Promise.all([...pending, ...later.map(failure)])).toEqual(Array(7).fill(lost));
  x.dispose();
  expect(
    await tensor([1, 2], { device: (await deviceWithContext()).device })
      .sum()
      .item(),
  ).toBe(3);
});

test("a context that is lost while its result is copied out gives no zeros", async () => {
  const { device, gl } = await deviceWithContext();
  spyOnGl("getBufferSubData").mockImplementation(() => lose(gl));
  expect(await failure(() => tensor([1], { device }).data())).toEqual(deviceError(/lost/));
});

test("a destroyed device says so", async () => {
  const { device, gl } = await deviceWithContext();
  const x = tensor([1], { device });
  device.destroy();
  expect([await failure(() => x.data()), gl.isContextLost()]).toEqual([deviceError(/destroyed/), true]);
});

test("a texture that the context could not make fails the reads that lean on it, and the device goes on", async () => {
  const { device } = await deviceWithContext();
  const earlier = await tensor([1, 2], { device }).realize();
  spyOnGl("texStorage2D").mockImplementationOnce(() => {});
  const x = tensor([3, 4], { device });
  const reads = [x.data(), x.data(), x.add(earlier).data()].map((work) => failure(() => work));
  expect(await Promise.all(reads)).toEqual(Array(3).fill(deviceError(/refused a call/)));
  x.dispose();
  expect(await tensor([5, 6], { device }).add(earlier).toArray()).toEqual([6, 8]);
});

test("so does a copy that the context could not make", async () => {
  const { device } = await deviceWithContext();
  const x = await tensor([1, 2], { device }).add(1).realize();
  spyOnGl("bufferData").mockImplementationOnce(() => {});
  expect(await failure(() => x.data())).toEqual(deviceError(/refused a call/));
  expect(await x.toArray()).toEqual([2, 3]);
});

test("no memory for a large tensor spoils nothing else", async () => {
  const { device, gl } = await deviceWithContext();
  const before = tensor([1, 2], { device });
  spyOnGl("texStorage2D").mockImplementationOnce(() => spyOnGl("getError").mockReturnValueOnce(gl.OUT_OF_MEMORY));
  const large = tensor(new Float32Array(2 ** 22), { device });
  const after = tensor([3, 4], { device });
  await expect(large.sum().item()).rejects.toThrow(OutOfMemoryError);
  expect(await before.add(after).toArray()).toEqual([4, 6]);
});

test("a shader that once failed to compile is tried again", async () => {
  const { device, gl } = await deviceWithContext();
  const { shaderSource } = WebGL2RenderingContext.prototype;
  spyOnGl("shaderSource").mockImplementationOnce((shader) => shaderSource.call(gl, shader, "oops"));
  const x = tensor([1, 2], { device });
  expect(await failure(() => x.neg().data())).toEqual(deviceError(/cannot compile neg/));
  expect(await x.neg().toArray()).toEqual([-1, -2]);
});

test("a shader that does not compile fails what comes from it, and nothing else", async () => {
  const { render, ...renderer } = glslRenderer();
  const spoil = (program) => ({ source: render(program).source + (program.name.includes("neg") ? "oops" : "") });
  const { device } = await deviceWithContext({ renderer: { ...renderer, render: spoil } });
  const x = tensor([1, 2], { device });
  const bad = x.neg();
  expect(await failure(() => bad.data())).toEqual(deviceError(/cannot compile neg.*ERROR/s));
  expect(await failure(() => bad.sum().data())).toEqual(deviceError(/cannot compile neg/));
  expect(await x.add(1).toArray()).toEqual([2, 3]);
});

test("a tensor past the texture limit is refused, and one at the limit is right", async () => {
  reportLimits({ MAX_TEXTURE_SIZE: 2048 });
  const { device } = await deviceWithContext();
  const counting = (length) => arange(length, { device });
  expect(await failure(() => counting(2 ** 24 + 1).data())).toEqual(deviceError(/limit of 64.0 MiB/));
  expect(await failure(() => tensor(new Uint8Array(2 ** 24 + 1), { device }))).toEqual(deviceError(/16777216/));
  const full = await counting(2 ** 24).realize();
  expect(await full.slice([-2, null]).toArray()).toEqual([2 ** 24 - 2, 2 ** 24 - 1]);
});

test("float64 is refused by name", async () => {
  const { device } = await deviceWithContext();
  expect(await failure(() => tensor([1], { device, dtype: "float64" }))).toEqual(deviceError(/no float64/));
});

test("a browser without WebGL2 is told what to do", async () => {
  const getContext = vi.spyOn(HTMLCanvasElement.prototype, "getContext").mockReturnValue(null);
  onTestFinished(() => getContext.mockRestore());
  expect(await failure(webgl)).toEqual(deviceError(/no WebGL2 context.*Wasm/));
});

test.each([
  [null, /expected options/],
  [document.createElement("canvas"), /expected options/],
  [{ poolBytes: -1 }, /poolBytes/],
  [{ powerPreference: "fast" }, /powerPreference/],
  [{ renderer: wgslRenderer() }, /glslRenderer/],
])("bad options %#", (options, message) => expect(webgl(options)).rejects.toThrow(message));
