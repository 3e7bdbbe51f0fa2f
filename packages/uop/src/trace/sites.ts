// Where a rule is defined, read from the call stack that `rule` kept.
import type { Rule } from "../rule.js";

type Defined = Pick<Rule, "origin">;

const stacks = /* @__PURE__ */ new WeakMap<Defined, readonly string[]>();

/** The `file:line:column` of each call that led to `rule`, innermost first. */
function callersOf(rule: Defined): readonly string[] {
  let callers = stacks.get(rule);
  if (!callers) {
    // V8 writes `at name (place)` or `at place`; the other engines write `name@place`.
    const frame = /^(?:\s*at (?:async )?(?:[^(]* \()?|[^@]*@)(.+:\d+:\d+)\)?$/;
    const places = (rule.origin?.stack ?? "").split("\n").flatMap((line) => frame.exec(line)?.[1] ?? []);
    // The first is within `rule` itself.
    callers = places.slice(1);
    stacks.set(rule, callers);
  }
  return callers;
}

/**
 * The place that defines a rule. A call to `rule` that makes several of the `siblings`, for callers in different
 * places, is in a helper; the definition is then the helper's caller.
 */
export function siteOf(rule: Defined, siblings: readonly Defined[]): string | undefined {
  const own = callersOf(rule);
  const all = siblings.map(callersOf);
  const isHelper = (depth: number): boolean =>
    all.some((other) => other[depth] === own[depth] && other[depth + 1] !== own[depth + 1]);
  let depth = 0;
  while (depth + 1 < own.length && isHelper(depth)) depth++;
  return own[depth];
}
