// What a back end may add to the passes of `lower.ts`: rules of its own.
import { PatternMatcher, type Rule } from "@weft/uop";
import type { Lowering } from "./backend.js";

const loweringWith = (rules: readonly Rule[]): Lowering => ({
  name: "standard",
  rules,
  withRules: (added) => loweringWith(new PatternMatcher([added, rules].flat()).rules),
});

/**
 * weft's passes, with no rules of a back end's own. They make up for whatever a target lacks: all but fourteen
 * operations, integers of other than 32 bits, bool in memory, collectives, and writing anywhere.
 */
export const standardLowering: Lowering = /* @__PURE__ */ loweringWith([]);
