// Gives Node the WebGPU globals of a page, from Dawn, so that every engine runs on the same adapter.
import { create, globals } from "webgpu";

/** Installs `navigator.gpu`, and describes its adapter. Throws if there is none. */
export async function installWebGpu() {
  // The toggle lists subgroup matrices, for any engine that can use them.
  const gpu = create(["enable-dawn-features=allow_unsafe_apis"]);
  Object.assign(globalThis, globals);
  const navigator = { gpu, userAgent: `Node.js/${process.versions.node}`, platform: process.platform };
  Object.defineProperty(globalThis, "navigator", { value: navigator, configurable: true });
  // Whatever an engine asks for, since a machine may have two adapters.
  const request = gpu.requestAdapter.bind(gpu);
  const requestAdapter = (options) => request({ ...options, powerPreference: "high-performance" });
  Object.defineProperty(gpu, "requestAdapter", { value: requestAdapter });
  // Unlike a browser, Dawn takes no shared memory, which is where ONNX Runtime keeps its tensors.
  const { prototype } = globals.GPUQueue;
  const { writeBuffer } = prototype;
  prototype.writeBuffer = function (buffer, offset, data, ...rest) {
    return writeBuffer.call(
      this,
      buffer,
      offset,
      data.buffer instanceof SharedArrayBuffer ? data.slice() : data,
      ...rest,
    );
  };

  const adapter = await gpu.requestAdapter();
  if (!adapter) throw new Error("WebGPU finds no adapter; docs/webgpu.md says how to get a software one");
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info;
  return { name: [vendor, architecture, description].filter(Boolean).join(" "), software: isFallbackAdapter };
}
