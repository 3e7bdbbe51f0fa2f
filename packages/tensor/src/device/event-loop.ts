// Ways back to the event loop. None waits for a timer, which may be slow, throttled in a hidden page, or a test's fake.

// Deno takes 64 messages before it looks at its timers.
const TASKS_FOR_TIMERS = 256;

/** A timer that was set at an earlier yield. When it fires, the others that are due have had their turn too. */
let probe: "fired" | "set" | "overdue" = "fired";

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

/** Resolves when the timers that are due have run, unless the platform is holding them back. */
export async function letTimersRun(): Promise<void> {
  await nextTask();
  for (let task = 1; probe === "set" && task < TASKS_FOR_TIMERS; task++) await nextTask();
  if (probe === "fired") {
    probe = "set";
    setTimeout(() => {
      probe = "fired";
    }, 1);
  } else probe = "overdue";
}
