// WebGPU in a page or a worker. The package's `#gpu` import picks this file or node.ts.
import { DeviceError } from "@weft/runtime";

/** What to try when there is no adapter. */
export const NO_ADAPTER_ADVICE = "turn on the browser's hardware acceleration";

/** The platform's way in to WebGPU. */
export async function findGpu(): Promise<GPU> {
  const gpu = globalThis.navigator?.gpu;
  if (gpu) return gpu;
  throw new DeviceError(
    "webgpu: navigator.gpu is missing; use a browser with WebGPU and serve the page over HTTPS or from localhost, " +
      "or use the default Wasm device",
  );
}
