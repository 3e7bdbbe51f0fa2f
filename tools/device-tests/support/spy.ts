// A WebGPU device whose calls can be counted and made to fail.
import { webgpu } from "@weft/runtime-webgpu";
import { onTestFinished, vi } from "vitest";

/** The values of `GPUBufferUsage`, which is no global in Node. */
export const Usage = { MAP_READ: 1, COPY_SRC: 4, COPY_DST: 8, STORAGE: 128 };

/** A device that ends with the test. */
export async function deviceForTest(options?) {
  const device = await webgpu(options);
  onTestFinished(() => device.destroy());
  return device;
}

/** Watches a method, which goes on working, until the test ends. */
export function spy(object, method) {
  const watched = vi.spyOn(Object.getPrototypeOf(object), method);
  onTestFinished(() => watched.mockRestore());
  return watched;
}

/** A user's buffer, of exactly the array's size. */
export function bufferWith(gpuDevice, data, usage = Usage.STORAGE | Usage.COPY_SRC | Usage.COPY_DST) {
  const buffer = gpuDevice.createBuffer({ size: data.byteLength, usage });
  gpuDevice.queue.writeBuffer(buffer, 0, data);
  return buffer;
}

/** The first floats of a buffer, read without weft. */
export async function floatsIn(gpuDevice, buffer, length) {
  const staging = gpuDevice.createBuffer({ size: 4 * length, usage: Usage.MAP_READ | Usage.COPY_DST });
  const encoder = gpuDevice.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, 4 * length);
  gpuDevice.queue.submit([encoder.finish()]);
  await staging.mapAsync(1);
  return [...new Float32Array(staging.getMappedRange())];
}

/** The platform's way in to WebGPU, as a user would get it. */
export async function ownGpu() {
  if (globalThis.navigator?.gpu) return navigator.gpu;
  const name = "webgpu";
  globalThis.dawn ??= (await import(/* @vite-ignore */ name)).create([]);
  return globalThis.dawn;
}
