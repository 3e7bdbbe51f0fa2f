// Threads in a page. The package's `#threads` import picks this file or node.ts.
import type { Thread } from "./protocol.js";

/** Whether workers can share memory here. */
export const canShare = (): boolean => globalThis.crossOriginIsolated === true && typeof Worker === "function";

/** How many threads the machine runs at once. */
export const cores = (): number => globalThis.navigator?.hardwareConcurrency || 1;

/** Starts a worker. */
export function spawn(): Thread {
  // Bundlers find a worker's file by exactly this form.
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  // A worker that fails to start claims no work. Ending it keeps its messages from piling up.
  worker.onerror = (event) => {
    event.preventDefault();
    worker.terminate();
  };
  return worker;
}
