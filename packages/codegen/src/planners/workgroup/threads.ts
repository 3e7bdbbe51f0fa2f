import { type Axis, type Draft, turnsOf } from "../draft.js";

/** Binds the trailing axes to at most `count` threads, and gives those axes and the rest. */
export function shareAmongThreads(
  draft: Draft,
  axes: readonly Axis[],
  count: number,
): { threads: Axis[]; rest: Axis[] } {
  const [threads, rest]: Axis[][] = [[], [...axes]];
  for (let axis = rest.at(-1); axis; axis = rest.at(-1)) {
    const room = Math.floor(count / turnsOf(threads));
    if (axis.isConstant && axis.extent <= room) {
      threads.unshift(draft.bind(axis, "thread"));
      rest.pop();
      continue;
    }
    if (room > 1) {
      // As few tiles as there must be, and then as little masked as can be.
      const factor = axis.isConstant ? Math.ceil(axis.extent / Math.ceil(axis.extent / room)) : room;
      const [outer, inner] = draft.split(axis, factor, "mask");
      rest[rest.length - 1] = outer;
      threads.unshift(draft.bind(inner, "thread"));
    }
    break;
  }
  return { threads, rest };
}
