// Threads in Node. The package's `#threads` import picks this file or web.ts.
/// <reference types="node" />
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { Thread } from "./protocol.js";

/** Whether workers can share memory here. */
export const canShare = (): boolean => true;

/** How many threads the machine runs at once. */
export const cores = (): number => availableParallelism();

/** Starts a worker that does not keep the process alive. */
export function spawn(): Thread {
  // The process's own flags are not passed on: with `--input-type`, for one, a worker cannot load a file.
  const worker = new Worker(new URL("./node-worker.js", import.meta.url), { execArgv: [] });
  // A worker that fails to start claims no work, so its error needs no handling, but it needs a listener.
  worker.on("error", () => {});
  worker.unref();
  return worker;
}
