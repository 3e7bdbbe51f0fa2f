// The worker's side of a driver.
import { ARGUMENTS, type Entry, instantiate, runChunk } from "../kernel.js";
import { controlWords, leadLaunch } from "../threads/protocol.js";
import type { Order, Report } from "./messages.js";

/** The handler of a driver's orders. It reports at once, to say that it is ready. */
export function obey(report: (report: Report) => void): (order: Order) => void {
  const entries = new Map<number, Entry>();
  report({});
  return ({ memory, keep, drop, launches }) => {
    let position = 0;
    try {
      for (const id of drop) entries.delete(id);
      for (const [id, module] of keep) entries.set(id, instantiate(module, memory));
      // An engine that checks bounds in software tells other threads of growth late, unless they grow it themselves.
      memory.grow(0);
      const [control, slots] = [controlWords(memory), new Uint32Array(memory.buffer, ARGUMENTS)];
      for (; position < launches.length; position++) {
        const { kernel: id, words, points, chunks, scratch, stride, isShared } = launches[position];
        const entry = entries.get(id);
        if (!entry) throw new Error("its code never arrived");
        slots.set(words);
        if (isShared) leadLaunch(control, memory, { id, entry }, points, chunks, scratch, stride);
        else for (let chunk = 0; chunk < chunks; chunk++) runChunk(entry, chunk, chunks, points, scratch);
      }
      report({});
    } catch (error) {
      report({ failure: [position, String(error)] });
    }
  };
}
