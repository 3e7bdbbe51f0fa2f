// Threads in Node. The package's `#threads` import picks this file or web.ts.
/// <reference types="node" />
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import { cpuQuota } from "@weft/runtime";
import type { DriverThread, Report } from "../driver/messages.js";
import type { Thread } from "./protocol.js";
import { warnOfWorker } from "./warning.js";

/** Whether workers can share memory here. */
export const canShare = (): boolean => true;

/** How many threads this process can keep busy. */
export const cores = (): number => Math.min(availableParallelism(), cpuQuota(readFileSync));

/**
 * Gives a function that tells whether the other end of a port has closed, as it does when its thread ends. It needs no
 * turn of the event loop: receiving takes in the news, and a closed port cannot be transferred.
 */
function watchPort(given: MessagePort): () => boolean {
  let port = given;
  const isClosed = (): boolean => {
    receiveMessageOnPort(port);
    try {
      port = structuredClone(port, { transfer: [port] });
      return false;
    } catch (error) {
      if (error instanceof DOMException && error.name === "DataCloneError") return true;
      throw error;
    }
  };
  // A platform that cannot transfer even an open port tells nothing.
  return isClosed() ? () => false : isClosed;
}

/** Starts a worker that does not keep the process alive. `onEnd` is called if it ends. */
export function spawn(onEnd: () => void): Thread {
  const { port1, port2 } = new MessageChannel();
  const hasEnded = watchPort(port1);
  // The process's own flags are not passed on: with `--input-type`, for one, a worker cannot load a file.
  const options = { execArgv: [], workerData: port2, transferList: [port2] };
  const worker = new Worker(new URL("./node-worker.js", import.meta.url), options);
  worker.on("error", warnOfWorker).on("exit", onEnd).unref();
  return Object.assign(worker, { hasEnded });
}

/** Starts a driver's worker. `hear` gets each of its reports, and nothing if it has ended. */
export function spawnDriver(hear: (report?: Report) => void): DriverThread {
  const worker = new Worker(new URL("../driver/node-worker.js", import.meta.url), { execArgv: [] });
  // An error is followed by an exit.
  worker.on("error", warnOfWorker);
  return worker.on("message", hear).on("exit", () => hear());
}
