// Calls into a worker. weft compiles, and Wasm computes, on the calling thread, so the page leaves all of it to workers.
import { type Remote, wrap } from "comlink";

/** What a worker exposes. If its script fails, calls would wait for ever, so `onFailure` is told instead. */
export function connect<Exposed>(worker: Worker, onFailure: (message: string) => void): Remote<Exposed> {
  worker.addEventListener("error", ({ message }) =>
    onFailure(`The page's worker failed: ${message ?? "it did not load"}`),
  );
  return wrap<Exposed>(worker);
}
