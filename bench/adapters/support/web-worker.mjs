import { resolveObjectURL } from "node:buffer";
import { Worker as NodeWorker } from "node:worker_threads";

const PRELUDE = `
  const { parentPort } = require("node:worker_threads");
  globalThis.self = globalThis;
  globalThis.postMessage = (data) => parentPort.postMessage(data);
  parentPort.on("message", (data) => self.onmessage({ data }));
`;

/** As much of a browser's Worker (from a blob: URL) as jax-js uses. */
class WebWorker {
  #worker;
  #backlog = [];

  constructor(url) {
    resolveObjectURL(url)
      .text()
      .then((source) => {
        this.#worker = new NodeWorker(PRELUDE + source, { eval: true });
        this.#worker.on("message", (data) => this.onmessage?.({ data }));
        this.#worker.on("error", (error) => this.onerror?.(error));
        for (const data of this.#backlog.splice(0)) this.#worker.postMessage(data);
      });
  }

  postMessage(data) {
    if (this.#worker) this.#worker.postMessage(data);
    else this.#backlog.push(data);
  }
}

export function installWebWorker(hardwareConcurrency) {
  globalThis.Worker = WebWorker;
  Object.defineProperty(globalThis, "navigator", { value: { hardwareConcurrency }, configurable: true });
}
