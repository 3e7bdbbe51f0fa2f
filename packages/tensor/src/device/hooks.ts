// Where profiling and tuning plug in. The core only tests these two variables, so it pays for neither until one is
// used, and a bundle that uses neither holds none of their code.
import type { Launch } from "@weft/codegen";
import type { Executable, Variables } from "./executable.js";
import type { Allocation } from "./storage.js";

/** Gives what is to run in an executable's place. Set once any device has tuned kernels. */
export let substitute: ((runnable: Pick<Executable, "run">) => Executable | undefined) | undefined;

/**
 * Gives the function that is to start the launches of one run, in place of the runtime. That gets one launch for each
 * step, empty ones too, in order and perhaps a few at a time. By then their buffers are in `slots`.
 */
export let takeOver:
  | ((
      executable: Executable,
      slots: readonly Allocation[],
      variables: Variables,
    ) => (launches: readonly Launch[]) => void)
  | undefined;

/** Sets `substitute`. */
export function setSubstitute(value: typeof substitute): void {
  substitute = value;
}

/** Sets or clears `takeOver`. */
export function setTakeOver(value: typeof takeOver): void {
  takeOver = value;
}
