import { PatternMatcher, type UOp } from "@weft/uop";
import { assertNode, rewriter } from "@weft/uop/internal";
import { arithmeticRules } from "./rules/arithmetic.js";
import { castRules } from "./rules/cast.js";
import { comparisonRules } from "./rules/compare.js";
import { constantRules } from "./rules/constant.js";
import { divisionRules } from "./rules/divmod.js";
import { memoryRules } from "./rules/memory.js";
import { selectRules } from "./rules/select.js";

function allRules(): PatternMatcher {
  const families = [
    constantRules,
    arithmeticRules,
    divisionRules,
    comparisonRules,
    selectRules,
    castRules,
    memoryRules,
  ];
  return new PatternMatcher(families.flatMap((family) => family()));
}

/** The simplifier's rules. Each is exact: wrap-around, NaN, the infinities and -0 all survive it. */
export const symbolic: PatternMatcher = /* @__PURE__ */ allRules();

/** A `simplify` that remembers its results from call to call. Keep one `interning` scope open round all the calls. */
export const simplifier = (): ((node: UOp) => UOp) => rewriter(symbolic);

/**
 * A graph with the same value, as simple as the rules of `symbolic` can make it. A range stays the range of that name
 * and kind, with its extent simplified, and a tensor keeps its shape.
 */
export function simplify(node: UOp): UOp {
  assertNode(node, "simplify");
  return simplifier()(node);
}
