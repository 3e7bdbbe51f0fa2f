// The simplifier for kernels: weft's rules, after any of a user's.
import { symbolic } from "@weft/symbolic";
import { PatternMatcher, type UOp } from "@weft/uop";
import { interning, isTracing, rewriter } from "@weft/uop/internal";
import type { Target } from "./backend.js";

// A matcher compiles its patterns, so each set of a user's is joined to weft's only once.
const joined = /* @__PURE__ */ new WeakMap<PatternMatcher, PatternMatcher>();

function matcherFor({ kernelRules }: Target): PatternMatcher {
  if (!kernelRules) return symbolic;
  const matcher = joined.get(kernelRules) ?? new PatternMatcher([kernelRules, symbolic]);
  joined.set(kernelRules, matcher);
  return matcher;
}

type Simplify = (node: UOp) => UOp;

let shared: Map<PatternMatcher, Simplify> | undefined;

/**
 * Runs `work` so that the kernels which it lowers share their nodes, and an index that several have is simplified once.
 * All those nodes stay in memory until it ends. A trace is to show each kernel's own rewrites, so there nothing is shared.
 */
export function sharingWork<T>(work: () => T): T {
  if (shared || isTracing()) return work();
  shared = new Map();
  try {
    return interning(work);
  } finally {
    shared = undefined;
  }
}

/** Simplifies kernels for a target, and remembers its results. Keep one `interning` scope open round the calls. */
export function simplifierFor(target: Target): Simplify {
  const matcher = matcherFor(target);
  const simplify = shared?.get(matcher) ?? rewriter(matcher);
  shared?.set(matcher, simplify);
  return simplify;
}
