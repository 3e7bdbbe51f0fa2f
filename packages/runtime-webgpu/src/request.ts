// Finds an adapter, and asks it for a device.
import { DeviceError } from "@weft/runtime";
import { findGpu, NO_ADAPTER_ADVICE } from "#gpu";
import { WebGpuRuntime } from "./runtime.js";

/** Dawn's feature of subgroup matrices. */
export const MATRICES = "chromium-experimental-subgroup-matrix";

/** The most bytes of freed buffers that are kept for reuse, unless a user says. */
export const POOL_BYTES = 2 ** 29;

/** Asks for all of an adapter's limits, and for those of its features that weft uses. */
function descriptorFor({ features, limits }: GPUAdapter, subgroupMatrices: boolean): GPUDeviceDescriptor {
  const requiredLimits: Record<string, number> = {};
  // The limits are getters of a prototype, which `Object.entries` would miss.
  for (const name in limits) {
    const value: unknown = Reflect.get(limits, name);
    if (typeof value === "number") requiredLimits[name] = value;
  }
  const wanted = ["shader-f16", "subgroups", "timestamp-query", ...(subgroupMatrices ? [MATRICES] : [])].filter(
    (name) => features.has(name),
  );
  // A cast, since the list of names in the types leaves out the experimental ones.
  return { label: "weft", requiredLimits, requiredFeatures: wanted as GPUFeatureName[] };
}

/** A device, and its adapter's description. */
export async function requestDevice(
  gpu: GPU,
  powerPreference: GPUPowerPreference,
  subgroupMatrices: boolean,
): Promise<[GPUDevice, GPUAdapterInfo]> {
  const adapter = await gpu.requestAdapter({ powerPreference });
  if (!adapter) {
    throw new DeviceError(`webgpu: no adapter was found; ${NO_ADAPTER_ADVICE}, or use the default Wasm device`);
  }
  try {
    return [await adapter.requestDevice(descriptorFor(adapter, subgroupMatrices)), adapter.info];
  } catch (cause) {
    const advice = "pass a GPUDevice of your own as `device`, or use the default Wasm device";
    throw new DeviceError(`webgpu: the adapter gave no device (${cause}); ${advice}`, { cause });
  }
}

/** A runtime on a new device of the platform's fastest adapter. */
export async function createWebGpuRuntime(): Promise<WebGpuRuntime> {
  const gpu = await findGpu();
  const [device] = await requestDevice(gpu, "high-performance", false);
  return new WebGpuRuntime(device, POOL_BYTES, gpu);
}
