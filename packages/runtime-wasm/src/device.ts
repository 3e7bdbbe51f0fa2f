// The Wasm device: its options, and the two ways to make one.
import type { Device, Renderer } from "@weft/codegen";
import { type WasmCode, wasmRenderer } from "@weft/codegen/wasm";
import { canShare, cores } from "#threads";
import { WasmRuntime } from "./runtime.js";
import { MAX_THREADS } from "./threads/words.js";

/** Options for `wasm`. */
export interface WasmOptions {
  /**
   * How many threads run kernels, the calling one included, from 1 to 256. By default, one for each core, up to 16.
   * Where workers cannot share memory, as in a page that is not cross-origin isolated, there is always one.
   */
  readonly threads?: number;
  /** Takes the place of `wasmRenderer()`. */
  readonly renderer?: Renderer<WasmCode>;
}

// Past this, memory bandwidth and the cost of waking workers leave little to gain.
const MAX_DEFAULT_THREADS = 16;

/** A Wasm device that starts its workers only when it has met enough work for them. It trusts its options. */
export function createWasmDevice({
  threads = Math.min(cores(), MAX_DEFAULT_THREADS),
  renderer = wasmRenderer(),
}: WasmOptions = {}): Device<WasmCode> & { readonly runtime: WasmRuntime } {
  return { name: "wasm", renderer, runtime: new WasmRuntime(canShare() ? threads : 1) };
}

function checkOptions(options: WasmOptions): void {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`wasm: expected options such as { threads: 2 }, but got ${String(options)}`);
  }
  const { threads = 1, renderer } = options;
  if (!Number.isInteger(threads) || threads < 1 || threads > MAX_THREADS) {
    const given = typeof threads === "string" ? `"${threads}"` : String(threads);
    throw new RangeError(`wasm: threads must be a whole number from 1 to ${MAX_THREADS}, but is ${given}`);
  }
  if (renderer !== undefined && typeof renderer?.render !== "function") {
    throw new TypeError("wasm: renderer must be a Renderer, such as the result of wasmRenderer()");
  }
}

/** A device that runs kernels as WebAssembly SIMD, in a memory of its own. Its workers end when it is collected. */
export async function wasm(options: WasmOptions = {}): Promise<Device<WasmCode>> {
  checkOptions(options);
  const device = createWasmDevice(options);
  device.runtime.startWorkers();
  return device;
}
