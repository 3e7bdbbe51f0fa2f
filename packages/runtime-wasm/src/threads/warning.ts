// A worker that fails only slows its device, so that is a warning and no error.

let hasWarned = false;

/** Says why a worker could not start or go on, the first time that one cannot. */
export function warnOfWorker(reason: unknown): void {
  if (hasWarned) return;
  hasWarned = true;
  console.warn(`wasm: a worker failed, so fewer threads run kernels; wasm({ threads: 1 }) asks for none. ${reason}`);
}
