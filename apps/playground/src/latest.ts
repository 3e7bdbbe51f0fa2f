/**
 * A function that runs `job`, one run at a time. Calls during a run come to one more run after it, so a slow job
 * never falls behind its input. `job` must not reject.
 */
export function latest(job: () => Promise<void>): () => Promise<void> {
  let [isRunning, isStale] = [false, false];
  return async () => {
    isStale = true;
    if (isRunning) return;
    isRunning = true;
    while (isStale) {
      isStale = false;
      await job();
    }
    isRunning = false;
  };
}
