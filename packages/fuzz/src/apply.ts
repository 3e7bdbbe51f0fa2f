import { IndexOverflow } from "@weft/dtype/internal";
import { PatternMatcher, RewriteError, type Rule, type UOp, VerifyError, verify } from "@weft/uop";
import { interned, interning, mapGraph, sameArg } from "@weft/uop/internal";
import { counterexample, type Fault, type Rewrite, rewriteOf } from "./check.js";
import type { Probe } from "./corners.js";

/** What one rule makes of an input: a rewrite, a fault that needs no values to show, or nothing. */
export type Apply = (input: UOp) => Rewrite | Fault | undefined;

/** The graph with equal nodes as one object. Call it inside `interning`. */
export const internGraph = (root: UOp): UOp => mapGraph<UOp>(root, (node, src) => interned(node.withSources(src)));

/** Applies a rule alone, to inputs as `graphRewrite` would show them: with equal nodes as one object. */
export function applying<Context>(rule: Rule<Context>, context: Context): Apply {
  const matcher = new PatternMatcher([rule]);
  return (input) =>
    interning(() => {
      const before = internGraph(input);
      let after: UOp | undefined;
      try {
        after = matcher.match(before, context)?.result;
        if (!after) return undefined;
        verify(after);
        if (!sameArg(before.shape, after.shape)) {
          return counterexample(
            `whose shape is [${after.shape.join(", ")}] and not [${before.shape.join(", ")}]`,
            before,
            after,
          );
        }
        return rewriteOf(before, after, rule);
      } catch (error) {
        if (error instanceof VerifyError) return counterexample(`which is malformed: ${error.message}`, before, after);
        if (!(error instanceof RewriteError)) throw error;
        return error.cause instanceof IndexOverflow ? undefined : counterexample(error.message, before);
      }
    });
}

/** Asks a rule about inputs without checking what it gives. A rule that throws counts as firing, so that it is checked. */
export function probing<Context>(rule: Rule<Context>, context: Context): Probe {
  let last: Readonly<Record<string, UOp>> = {};
  const rewrite: Rule<Context>["rewrite"] = (captures, given) => {
    last = captures;
    return rule.rewrite(captures, given);
  };
  const matcher = new PatternMatcher([{ ...rule, rewrite }]);
  return (input) => {
    try {
      return interning(() => matcher.match(internGraph(input), context)) && last;
    } catch (error) {
      if (!(error instanceof RewriteError)) throw error;
      return error.cause instanceof IndexOverflow ? undefined : last;
    }
  };
}
