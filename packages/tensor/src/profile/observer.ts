// Who, if anyone, is looking on at every launch. Profiling and tuning do, for as long as their function runs.
import type { Observer } from "../device/executable.js";

let current: { readonly name: string; readonly observer: Observer } | undefined;

/** The observer that a run is to be given. */
export const currentObserver = (): Observer | undefined => current?.observer;

/** Has an observer look on until `body` has settled. `name` is that of the function which the user called. */
export async function observing<Result>(
  name: string,
  observer: Observer,
  body: () => Promise<Result>,
): Promise<Result> {
  if (current) throw new Error(`${name}: a call of ${current.name} is still running its function; await that first`);
  current = { name, observer };
  try {
    return await body();
  } finally {
    current = undefined;
  }
}
