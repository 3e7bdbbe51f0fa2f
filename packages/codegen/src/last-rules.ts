// A back end's own rules, which see each expression of a program as its renderer otherwise would.
import { PatternMatcher } from "@weft/uop";
import { rewriter } from "@weft/uop/internal";
import type { Target } from "./backend.js";
import type { Lowered } from "./linearize/linearize.js";
import type { Statement } from "./program.js";

/** The program with its expressions rewritten. A loop's extent is left alone, since it must stay a constant or a name. */
export function withLastRules(lowered: Lowered, target: Target): Lowered {
  const rewrite = rewriter(new PatternMatcher(target.lowering?.rules ?? []));
  const each = (statement: Statement): Statement => ({
    ...statement,
    ...("value" in statement && { value: rewrite(statement.value) }),
    ...("index" in statement && { index: rewrite(statement.index) }),
    ...("mask" in statement && statement.mask && { mask: rewrite(statement.mask) }),
    ...("condition" in statement && { condition: rewrite(statement.condition) }),
    ...("body" in statement && { body: statement.body.map(each) }),
  });
  return { ...lowered, program: { ...lowered.program, body: lowered.program.body.map(each) } };
}
