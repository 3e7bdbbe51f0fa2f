// Threads in Node. The package's `#threads` import picks this file or web.ts.
/// <reference types="node" />
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { DriverThread, Report } from "../driver/messages.js";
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

/** Starts a driver's worker. `hear` gets each of its reports, and nothing if it has ended. */
export function spawnDriver(hear: (report?: Report) => void): DriverThread {
  const worker = new Worker(new URL("../driver/node-worker.js", import.meta.url), { execArgv: [] });
  // An error is followed by an exit.
  worker.on("error", () => {});
  return worker.on("message", hear).on("exit", () => hear());
}
