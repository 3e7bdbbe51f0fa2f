// The devices that the page offers.
import type { Device } from "@weft/codegen";
import { wasm } from "@weft/runtime-wasm";
import { webgl } from "@weft/runtime-webgl";
import { webgpu } from "@weft/runtime-webgpu";
import { plural } from "../words.js";

/** A device, with a few words on what runs it. */
export interface OpenDevice {
  readonly device: Device;
  readonly detail: string;
}

// The network is too small to keep more busy.
const MAX_THREADS = 8;

/** How to open each device, by its title. Each rejects with the reason if this browser lacks it. */
export const devices: Readonly<Record<string, () => Promise<OpenDevice>>> = {
  async WebAssembly() {
    const threads = crossOriginIsolated ? Math.min(navigator.hardwareConcurrency, MAX_THREADS) : 1;
    const why = crossOriginIsolated ? "" : ", as the page is not cross-origin isolated";
    return { device: await wasm({ threads }), detail: `The CPU, on ${plural(threads, "thread")}${why}` };
  },
  async WebGPU() {
    const device = await webgpu();
    return { device, detail: `Compute shaders, on ${device.adapter}` };
  },
  async WebGL2() {
    const device = await webgl();
    return { device, detail: `Fragment shaders, on ${device.adapter}` };
  },
};
