// The Wasm device: the runtime, joined with a renderer.
import { type Device, type Renderer, verifyTarget } from "@weft/codegen";
import { type WasmCode, wasmRenderer } from "@weft/codegen/wasm";
import { createWasmRuntime } from "./internal.js";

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

function checkOptions(options: WasmOptions): void {
  if (typeof options !== "object" || options === null) {
    throw new TypeError(`wasm: expected options such as { threads: 2 }, but got ${String(options)}`);
  }
  const { renderer } = options;
  if (renderer !== undefined && typeof renderer?.render !== "function") {
    throw new TypeError("wasm: renderer must be a Renderer, such as the result of wasmRenderer()");
  }
  if (renderer) verifyTarget(renderer.target, "wasm");
}

/** A device that runs kernels as WebAssembly SIMD, in a memory of its own. Its workers end when it is collected. */
export async function wasm(options: WasmOptions = {}): Promise<Device<WasmCode>> {
  checkOptions(options);
  const runtime = createWasmRuntime(options.threads);
  runtime.startWorkers();
  return { name: "wasm", renderer: options.renderer ?? wasmRenderer(), runtime };
}
