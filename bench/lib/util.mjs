/** Whether the engine runs in Chromium (run.mjs --host). */
export const inPage = "benchSettings" in globalThis;

/** The runner's settings. */
export const env = inPage ? globalThis.benchSettings : process.env;

/** The number of threads an adapter should give its engine (run.mjs --threads). */
export const threads = Number(env.BENCH_THREADS ?? 2);

/** Where an adapter should run its engine: "wasm", "webgpu", "webgl" or "native" (run.mjs --device). */
export const device = env.BENCH_DEVICE ?? "wasm";

export const mapValues = (object, f) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, f(value, key)]));

export function concat(arrays) {
  const out = new Float32Array(arrays.reduce((n, a) => n + a.length, 0));
  let at = 0;
  for (const array of arrays) {
    out.set(array, at);
    at += array.length;
  }
  return out;
}

export function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
