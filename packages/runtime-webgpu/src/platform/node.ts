// WebGPU in Node, through Dawn. The package's `#gpu` import picks this file or web.ts.
import { DeviceError } from "@weft/runtime";

/** What to try when there is no adapter. */
export const NO_ADAPTER_ADVICE = "install the GPU's driver (on Linux, its Vulkan driver and libvulkan1)";

// Held for good: the process crashes if this object is collected while one of its devices is in use.
let dawn: GPU | undefined;

/** The platform's way in to WebGPU. */
export async function findGpu(): Promise<GPU> {
  const own = globalThis.navigator?.gpu;
  if (own) return own;
  try {
    const { create } = await import("webgpu");
    // Dawn lists subgroup matrices only with this toggle.
    dawn ??= create(["enable-dawn-features=allow_unsafe_apis"]);
    return dawn;
  } catch (cause) {
    const message = `webgpu: Node needs the "webgpu" package, which did not load; run \`npm install webgpu\` (${cause})`;
    throw new DeviceError(message, { cause });
  }
}
