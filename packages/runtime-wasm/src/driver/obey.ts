// The worker's side of a driver.
import { ARGUMENTS, type Entry, instantiate, runChunk } from "../kernel.js";
import { controlWords, leadLaunch } from "../threads/protocol.js";
import type { Order, Report } from "./messages.js";

// Workers that are woken while the calling thread still runs are often put on one core, and left there for milliseconds.
// After a nap they are placed again, when that thread has gone to sleep.
const NAP_MILLISECONDS = 0.03;

/** The handler of a driver's orders. It reports at once, to say that it is ready. */
export function obey(report: (report: Report) => void): (order: Order) => void {
  const entries = new Map<number, Entry>();
  const silence = new Int32Array(new SharedArrayBuffer(4));
  let knownSize = 0;
  report({});
  return ({ memory, size, keep, drop, tape }) => {
    let position = 0;
    try {
      Atomics.wait(silence, 0, 0, NAP_MILLISECONDS);
      for (const id of drop) entries.delete(id);
      for (const [id, module] of keep) entries.set(id, instantiate(module, memory)[0]);
      // An engine that checks bounds in software tells other threads of growth late, unless they grow it themselves.
      if (knownSize !== size) memory.grow(0);
      knownSize = size;
      const [control, slots] = [controlWords(memory), new Uint32Array(memory.buffer, ARGUMENTS)];
      for (let next = 0; next < tape.length; position++) {
        const take = (count: number): Uint32Array => {
          next += count;
          return tape.subarray(next - count, next);
        };
        const [word, points, chunks, scratch, stride, isShared, count] = take(7);
        const id = word | 0;
        const entry = entries.get(id);
        if (!entry) throw new Error("its code never arrived");
        slots.set(take(count));
        if (isShared) leadLaunch(control, memory, { id, entry }, points, chunks, scratch, stride);
        else for (let chunk = 0; chunk < chunks; chunk++) runChunk(entry, chunk, chunks, points, scratch);
      }
      report({});
    } catch (error) {
      report({ failure: [position, String(error)] });
    }
  };
}
