// A way back to the event loop that waits for no timer, which may be slow, throttled in a hidden page, or a test's fake.

/** Resolves in a later task. */
export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    if (typeof MessageChannel !== "function") return void setTimeout(resolve);
    // A message is the one kind of task that runs with no minimum delay. Node would take all of one port's at a time.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      resolve();
    };
    port2.postMessage(0);
  });
}
