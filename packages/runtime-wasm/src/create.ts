// A Wasm runtime with the threads that it is asked for, or that suit the machine.
import { canShare, cores } from "#threads";
import { WasmRuntime } from "./runtime.js";
import { MAX_THREADS } from "./threads/words.js";

// Past this, memory bandwidth and the cost of waking workers leave little to gain.
const MAX_DEFAULT_THREADS = 16;

/** A runtime that starts its workers only when it has met enough work for them. */
export function createWasmRuntime(threads = Math.min(cores(), MAX_DEFAULT_THREADS)): WasmRuntime {
  if (!Number.isInteger(threads) || threads < 1 || threads > MAX_THREADS) {
    const given = typeof threads === "string" ? `"${threads}"` : String(threads);
    throw new RangeError(`wasm: threads must be a whole number from 1 to ${MAX_THREADS}, but is ${given}`);
  }
  return new WasmRuntime(canShare() ? threads : 1);
}
