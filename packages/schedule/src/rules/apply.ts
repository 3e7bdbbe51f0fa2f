// Rewrites a tensor graph, by weft's own rules and a user's.
import { CompileError, type Target } from "@weft/codegen";
import { dtypes } from "@weft/dtype";
import { PatternMatcher, type Rule, UOp } from "@weft/uop";
import { inlineComposites, rewriter, sameArg } from "@weft/uop/internal";
import { viewRules } from "./views.js";

/** weft's own rules on tensor graphs. */
export const tensorRules: PatternMatcher = /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ viewRules());

/** A rule that is written for scalars may well give one for a tensor, and every index after that would be wrong. */
function keepingShapes(rule: Rule): Rule {
  const { name, pattern, rewrite } = rule;
  // No user's capture can have this name.
  const matched = " matched";
  return {
    ...rule,
    pattern: pattern.named(matched),
    rewrite(captures, context) {
      const result = rewrite(captures, context);
      const { shape } = captures[matched];
      if (!result || sameArg(result.shape, shape)) return result;
      throw new CompileError(
        `the tensor rule "${name}" gave the shape [${result.shape.join(", ")}] for [${shape.join(", ")}]`,
      );
    },
  };
}

const joined = /* @__PURE__ */ new WeakMap<PatternMatcher, PatternMatcher>();

function matcherFor({ tensorRules: given }: Target): PatternMatcher {
  if (!given) return tensorRules;
  const matcher = joined.get(given) ?? new PatternMatcher([...given.rules.map(keepingShapes), tensorRules]);
  joined.set(given, matcher);
  return matcher;
}

/** The outputs, once no rule applies to their graph and its composites are written out. Call it inside `interning`. */
export function withTensorRules(outputs: readonly UOp[], target: Target): readonly UOp[] {
  const rewrite = rewriter(matcherFor(target));
  return rewrite(inlineComposites(rewrite(UOp.of("SINK", dtypes.void, outputs)))).src;
}
