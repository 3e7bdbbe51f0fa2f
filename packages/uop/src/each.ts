// Matching any number of sources.
import { type Captures, compile, type Guard } from "./matcher.js";
import { toPattern, type UPat } from "./pattern.js";
import { sameGraph } from "./structure.js";

/** What `each` gives. */
export interface Each {
  readonly pattern: UPat;
  /** For the matcher: the test for the part in `slot`, whose `taken` first sources are in the slots from `first` on. */
  guard(slot: number, first: number, taken: number): Guard;
}

/** The context in which a further source is matched: what the patterns around it have captured. */
class Enclosing {
  constructor(readonly captures: Captures) {}
}

const agree = (inner: Captures, outer: Captures): boolean =>
  Object.keys(inner).every((name) => !outer[name] || sameGraph(inner[name], outer[name]));

/**
 * For the `rest` of `UPat.op`: any number of further sources, each of which must match a pattern. A name in it that the
 * whole pattern uses elsewhere stands for that node; any other is not captured.
 */
export function each(given: UPat): Each {
  const pattern = toPattern(given);
  const step = compile<Enclosing>(pattern.variants(), (node, inner, outer) =>
    agree(inner, outer.captures) ? node : undefined,
  );
  return {
    pattern,
    guard: (slot, first, taken) => (slots, captures, context) => {
      const enclosing = new Enclosing(context instanceof Enclosing ? { ...captures, ...context.captures } : captures);
      const others = [...slots[slot].src];
      for (let i = 0; i < taken; i++) others.splice(others.indexOf(slots[first + i]), 1);
      return others.every((source) => step([source], enclosing));
    },
  };
}
