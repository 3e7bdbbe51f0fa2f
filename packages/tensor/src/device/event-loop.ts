// Lets timers run without waiting for one, which may be slow, throttled in a hidden page, or a test's fake.
import { nextTask } from "@weft/runtime/internal";

// Deno takes 64 messages before it looks at its timers.
const TASKS_FOR_TIMERS = 256;

/** A timer that was set at an earlier yield. When it fires, the others that are due have had their turn too. */
let probe: "fired" | "set" | "overdue" = "fired";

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
