// The app as Vite builds it. It uses weft on the page, and then in a worker of its own.
import { report } from "./report.js";

globalThis.run = async (attempts) => {
  const page = await report(attempts);
  const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
  worker.postMessage(attempts);
  const { data, message } = await new Promise((resolve) =>
    Object.assign(worker, { onmessage: resolve, onerror: resolve }),
  );
  return { page, worker: data ?? message };
};
