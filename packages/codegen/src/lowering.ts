// The parts of the compiler that Wasm has no need of. A target names them, so that a program which runs only on Wasm
// does not carry them.
import { PatternMatcher } from "@weft/uop";
import type { Lowering } from "./backend.js";
import { withCollectives } from "./collectives/lower.js";
import { arithmeticRules } from "./decompose/arithmetic.js";
import { lowerToWords } from "./decompose/index.js";
import { asOwnElements } from "./decompose/own-element.js";
import { assignThreads } from "./expand/threads.js";
import { rewriteProgram } from "./last-rules.js";
import { writeSharedStage } from "./linearize/shared-stage.js";
import { inPasses } from "./planners/own-element/passes.js";
import { planOwnElements } from "./planners/own-element/plan.js";
import { planForWorkgroups } from "./planners/workgroup/plan.js";
import { inTexels } from "./texels/grid.js";
import { applyTransform } from "./transforms/transform.js";
import { verifyProgram } from "./verify-program.js";

function extended(base: Lowering, matcher: PatternMatcher): Lowering {
  return {
    ...base,
    rules: () => [...matcher.rules, ...base.rules()],
    program(given, target) {
      const lowered = base.program(given, target);
      const program = rewriteProgram(lowered.program, matcher);
      verifyProgram(program, target);
      return { ...lowered, program };
    },
  };
}

/**
 * Makes up for whatever a target lacks: operations beyond a base of fifteen, integers of other than 32 bits, bool in
 * memory, collectives, and writing anywhere. It also plans kernels for workgroups. Any new target should have it.
 */
export const standardLowering: Lowering = {
  name: "standard",
  withRules(rules) {
    return extended(this, new PatternMatcher([rules].flat()));
  },
  ownElements: asOwnElements,
  passes: inPasses,
  rules: arithmeticRules,
  plan: (root, target, Kind) =>
    target.writes === "anywhere" ? planForWorkgroups(root, target, Kind) : planOwnElements(root, target),
  transform: applyTransform,
  kernel(expanded, target) {
    const root = assignThreads(expanded, target);
    return target.texels ? inTexels(root, target) : root;
  },
  stage: writeSharedStage,
  program: (lowered, target) => lowerToWords(withCollectives(lowered, target), target),
};
