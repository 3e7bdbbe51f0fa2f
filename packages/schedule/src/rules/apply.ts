// Rewrites a tensor graph, by weft's own rules and a user's.
import { CompileError, type Target } from "@weft/codegen";
import { isProcessor } from "@weft/codegen/internal";
import { graphRewrite, PatternMatcher, type Rule, UOp } from "@weft/uop";
import { inlineComposites, isTracing, rewriter, sameArg } from "@weft/uop/internal";
import { attentionRules, type BlockingFor, blockingOn } from "./attention.js";
import { batchNormRules } from "./batch-norm.js";
import { fillRules } from "./fills.js";
import { writtenAttentionRules } from "./recognize/attention.js";
import { recognitions } from "./recognize/rules.js";
import { softmaxRules } from "./softmax.js";
import { type Surroundings, surroundingsOf } from "./surroundings.js";
import { viewRules } from "./views.js";
import { paysOn, type WinogradPays, winogradRules } from "./winograd.js";

/** weft's own rules on tensor graphs that change no value. They run together with a user's. */
export const tensorRules: PatternMatcher = /* @__PURE__ */ new PatternMatcher([
  /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ viewRules()),
  /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ fillRules()),
]);

/** Those that find composites which have been written out. */
export const recognitionRules: PatternMatcher<Surroundings> = /* @__PURE__ */ new PatternMatcher(
  /* @__PURE__ */ recognitions(),
);

/** Those that choose another algorithm, and so may round differently. They see the composites that were recognised. */
export const algorithmRules: PatternMatcher<Surroundings> = /* @__PURE__ */ new PatternMatcher([
  /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ batchNormRules()),
  /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ writtenAttentionRules()),
]);

/** Those that restate a composite as loops over blocks, whose sizes suit a target. */
export const blockRules: PatternMatcher<BlockingFor> = /* @__PURE__ */ new PatternMatcher(
  /* @__PURE__ */ attentionRules(),
);

/** Those that restate a composite so that it takes a processor fewer instructions. */
export const processorRules: PatternMatcher<WinogradPays> = /* @__PURE__ */ new PatternMatcher([
  /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ winogradRules()),
  /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ softmaxRules()),
]);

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

/** Rewrites from the outputs down, so that a rule meets the very nodes whose surroundings are known. */
function inSurroundings(root: UOp, matcher: PatternMatcher<Surroundings>, constants: ReadonlySet<UOp>): UOp {
  const nodes = root.toposort();
  const context = surroundingsOf(nodes, constants);
  // In most graphs nothing matches, and finding that out takes far less than a rewrite.
  const mayMatch = isTracing() || nodes.some((node) => matcher.match(node, context));
  return mayMatch ? graphRewrite(root, matcher, { direction: "top-down", context }) : root;
}

function inBlocks(root: UOp, target: Target): UOp {
  const kinds = new Set(root.toposort().map((node) => node.is("COMPOSITE") && node.arg.kind));
  const [forward, backward] = [kinds.has("attention"), kinds.has("attention-gradient")];
  return forward || backward ? rewriter(blockRules, blockingOn(target, forward && backward))(root) : root;
}

/**
 * The outputs, once no rule applies to their graph and its composites are written out. `constants` is given for a graph
 * that will run many times, and has the inputs that seldom change. Call it inside `interning`.
 */
export function withTensorRules(outputs: readonly UOp[], target: Target, constants?: ReadonlySet<UOp>): readonly UOp[] {
  const rewrite = rewriter(matcherFor(target));
  const plain = rewrite(UOp.sink(outputs));
  const named = rewrite(inSurroundings(plain, recognitionRules, constants ?? new Set()));
  const chosen = inSurroundings(named, algorithmRules, constants ?? new Set());
  const cheaper = isProcessor(target)
    ? rewriter(processorRules, constants ? paysOn(target) : () => false)(chosen)
    : chosen;
  return rewrite(inlineComposites(inBlocks(cheaper, target))).src;
}
