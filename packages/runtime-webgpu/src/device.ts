// The WebGPU device: the runtime, joined with a renderer.
import { type Device, type Renderer, verifyTarget } from "@weft/codegen";
import { type WgslCode, wgslRenderer } from "@weft/codegen/wgsl";
import { findGpu } from "#gpu";
import { capabilitiesOf } from "./capabilities.js";
import { POOL_BYTES, requestDevice } from "./request.js";
import { WebGpuRuntime } from "./runtime.js";

/** Options for `webgpu`. */
export interface WebGpuOptions {
  /** A device of your own, to share buffers with. Kernels keep to the limits and features that it was made with. */
  readonly device?: GPUDevice;
  /** Where to ask for an adapter. By default `navigator.gpu`, and in Node the `webgpu` package. */
  readonly gpu?: GPU;
  /** Which adapter to ask for. By default "high-performance". */
  readonly powerPreference?: GPUPowerPreference;
  /** The most bytes of freed buffers that are kept for reuse. By default 512 MiB. */
  readonly poolBytes?: number;
  /** Whether to use Dawn's experimental subgroup matrices, where the adapter has them. No real GPU has tested them. */
  readonly subgroupMatrices?: boolean;
  /** Takes the place of `wgslRenderer()` with all that the device has. */
  readonly renderer?: Renderer<WgslCode>;
}

/** A device that runs kernels with WebGPU. */
export interface WebGpuDevice extends Device<WgslCode> {
  /** The device whose buffers `fromBuffer` takes and `bufferOf` gives. */
  readonly gpuDevice: GPUDevice;
  /** The adapter's vendor, architecture and description, as far as it gives them. */
  readonly adapter: string;
  /** Destroys `gpuDevice`, and with it every tensor on it. */
  destroy(): void;
}

function check(options: WebGpuOptions): void {
  if (typeof options !== "object" || options === null || "createBuffer" in options) {
    throw new TypeError(`webgpu: expected options such as { device }, but got ${String(options)}`);
  }
  const { device, gpu, renderer, powerPreference = "low-power", poolBytes = 0, subgroupMatrices = false } = options;
  if (device !== undefined && typeof device?.createBuffer !== "function") {
    throw new TypeError(`webgpu: device must be a GPUDevice, but is ${String(device)}`);
  }
  if (gpu !== undefined && typeof gpu?.requestAdapter !== "function") {
    throw new TypeError(`webgpu: gpu must be a GPU, such as navigator.gpu, but is ${String(gpu)}`);
  }
  if (renderer !== undefined && typeof renderer?.render !== "function") {
    throw new TypeError("webgpu: renderer must be a Renderer, such as the result of wgslRenderer()");
  }
  if (renderer) verifyTarget(renderer.target, "webgpu");
  if (powerPreference !== "low-power" && powerPreference !== "high-performance") {
    throw new RangeError(
      `webgpu: powerPreference must be "low-power" or "high-performance", but is ${powerPreference}`,
    );
  }
  if (typeof subgroupMatrices !== "boolean") {
    throw new TypeError(`webgpu: subgroupMatrices must be true or false, but is ${String(subgroupMatrices)}`);
  }
  if (typeof poolBytes !== "number" || !(poolBytes >= 0)) {
    throw new RangeError(`webgpu: poolBytes must be a number of at least 0, but is ${poolBytes}`);
  }
}

/** A new WebGPU device, with all of its adapter's limits. Rejects with a `DeviceError` if there is no adapter. */
export async function webgpu(options: WebGpuOptions = {}): Promise<WebGpuDevice> {
  check(options);
  const { powerPreference = "high-performance", poolBytes = POOL_BYTES, subgroupMatrices = false } = options;
  let { device, gpu } = options;
  // Dawn lists its subgroup matrices on the adapter alone.
  let info = device?.adapterInfo;
  if (!device) {
    gpu ??= await findGpu();
    [device, info] = await requestDevice(gpu, powerPreference, subgroupMatrices);
  }
  const runtime = new WebGpuRuntime(device, poolBytes, gpu);
  const { vendor, architecture, description } = device.adapterInfo ?? {};
  return {
    name: "webgpu",
    renderer:
      options.renderer ??
      wgslRenderer(capabilitiesOf(device, subgroupMatrices, info, gpu ?? globalThis.navigator?.gpu)),
    runtime,
    gpuDevice: device,
    adapter: [vendor, architecture, description].filter(Boolean).join(" ") || "unnamed adapter",
    destroy: () => runtime.destroy(),
  };
}
