// A back end's own rules, which see each expression of a program as its renderer otherwise would.
import type { PatternMatcher } from "@weft/uop";
import { rewriter } from "@weft/uop/internal";
import type { Program, Statement } from "./program.js";

/** The program with its expressions rewritten. A loop's extent is left alone, since it must stay a constant or a name. */
export function rewriteProgram(program: Program, matcher: PatternMatcher): Program {
  const rewrite = rewriter(matcher);
  const each = (statement: Statement): Statement => ({
    ...statement,
    ...("value" in statement && { value: rewrite(statement.value) }),
    ...("index" in statement && { index: rewrite(statement.index) }),
    ...("mask" in statement && statement.mask && { mask: rewrite(statement.mask) }),
    ...("condition" in statement && { condition: rewrite(statement.condition) }),
    ...("body" in statement && { body: statement.body.map(each) }),
  });
  return { ...program, body: program.body.map(each) };
}
