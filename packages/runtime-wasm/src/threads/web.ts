// Threads in a page. The package's `#threads` import picks this file or node.ts.
import type { DriverThread, Report } from "../driver/messages.js";
import type { Thread } from "./protocol.js";
import { warnOfWorker } from "./warning.js";

/** Whether workers can share memory here. */
export const canShare = (): boolean => globalThis.crossOriginIsolated === true && typeof Worker === "function";

/** How many threads the machine runs at once. */
export const cores = (): number => globalThis.navigator?.hardwareConcurrency || 1;

const NO_SCRIPT = "Its script did not load; check that the bundler emits it.";

/** Starts a worker. `onEnd` is called if it ends. */
export function spawn(onEnd: () => void): Thread {
  // Bundlers find a worker's file by exactly this form. One that does not leaves the name to be looked up beside the
  // bundle, so it must be a name that no file of the app has.
  const worker = new Worker(new URL("./weft-thread.js", import.meta.url), { type: "module" });
  // A worker that fails to start claims no work. Ending it keeps its messages from piling up.
  worker.onerror = (event) => {
    event.preventDefault();
    worker.terminate();
    warnOfWorker(event.message ?? NO_SCRIPT);
    onEnd();
  };
  return worker;
}

/** Starts a driver's worker. `hear` gets each of its reports, and nothing if it has ended. */
export function spawnDriver(hear: (report?: Report) => void): DriverThread {
  const worker = new Worker(new URL("../driver/weft-driver.js", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => hear(data);
  worker.onerror = (event) => {
    event.preventDefault();
    worker.terminate();
    warnOfWorker(event.message ?? NO_SCRIPT);
    hear();
  };
  return worker;
}
