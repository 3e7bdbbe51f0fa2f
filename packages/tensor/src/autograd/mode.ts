// Whether operations are recorded for gradients.

let enabled = true;

/** Whether operations on tensors that require a gradient are being recorded. */
export const isGradEnabled = (): boolean => enabled;

/** Throws if a function that had to be synchronous gave a promise. `caller` names the function that called it. */
export function assertSynchronous(result: unknown, caller: string): void {
  if (typeof result !== "object" || result === null || typeof Reflect.get(result, "then") !== "function") return;
  // The function is abandoned, so its own failure would only hide this one.
  Promise.resolve(result).catch(() => {});
  throw new TypeError(`${caller}: the function returned a promise, but must be synchronous; await outside it`);
}

/** Calls a synchronous function with gradients recorded or not. `caller` names the function that was given it. */
export function withGrad<Result>(records: boolean, fn: () => Result, caller = "noGrad"): Result {
  const earlier = enabled;
  enabled = records;
  try {
    const result = fn();
    assertSynchronous(result, caller);
    return result;
  } finally {
    enabled = earlier;
  }
}

/** Calls a synchronous function without recording gradients, and returns its result. */
export const noGrad = <Result>(fn: () => Result): Result => withGrad(false, fn);

/** Calls a synchronous function with gradients recorded, even inside `noGrad`, and returns its result. */
export const enableGrad = <Result>(fn: () => Result): Result => withGrad(true, fn, "enableGrad");
