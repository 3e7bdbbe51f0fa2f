// Firefox looks for finished work only every 100 ms, or when something is submitted.

const looksSeldom = (): boolean => globalThis.navigator?.userAgent?.includes("Firefox/") === true;

// After this, a delay of 100 ms is no longer most of the wait.
const NUDGE_MILLISECONDS = 1000;

/** Gives a function that has the browser notice soon when a promise of the queue's can settle. */
export function nudgerFor({ queue }: GPUDevice): (awaited: Promise<unknown>) => void {
  if (!looksSeldom()) return () => {};
  let waits = 0;
  let until = 0;
  let isNudging = false;
  function nudge(): void {
    isNudging = waits > 0 && performance.now() < until;
    if (!isNudging) return;
    queue.submit([]);
    setTimeout(nudge, 1);
  }
  return (awaited) => {
    waits++;
    until = performance.now() + NUDGE_MILLISECONDS;
    void Promise.allSettled([awaited]).then(() => waits--);
    if (!isNudging) setTimeout(nudge);
    isNudging = true;
  };
}
