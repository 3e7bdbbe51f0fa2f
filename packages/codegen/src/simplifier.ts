// The simplifier for kernels: weft's rules, after any of a user's.
import { symbolic } from "@weft/symbolic";
import { PatternMatcher, type UOp } from "@weft/uop";
import { rewriter } from "@weft/uop/internal";
import type { Target } from "./backend.js";

// A matcher compiles its patterns, so each set of a user's is joined to weft's only once.
const joined = /* @__PURE__ */ new WeakMap<PatternMatcher, PatternMatcher>();

/** Simplifies kernels for a target, and remembers its results. Keep one `interning` scope open round the calls. */
export function simplifierFor({ kernelRules }: Target): (node: UOp) => UOp {
  if (!kernelRules) return rewriter(symbolic);
  const matcher = joined.get(kernelRules) ?? new PatternMatcher([kernelRules, symbolic]);
  joined.set(kernelRules, matcher);
  return rewriter(matcher);
}
