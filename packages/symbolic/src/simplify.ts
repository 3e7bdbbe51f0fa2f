import { PatternMatcher, type UOp } from "@weft/uop";
import { assertNode, rewriter, type UOpLike } from "@weft/uop/internal";
import { arithmeticRules } from "./rules/arithmetic.js";
import { bitRules } from "./rules/bits.js";
import { castRules } from "./rules/cast.js";
import { clauseRules } from "./rules/clauses.js";
import { comparisonRules } from "./rules/compare.js";
import { constantRules } from "./rules/constant.js";
import { divisionRules } from "./rules/divmod.js";
import { extremeRules } from "./rules/extremes.js";
import { identityRules } from "./rules/identities.js";
import { laneRules } from "./rules/lanes.js";
import { machineRules } from "./rules/machine.js";
import { memoryRules } from "./rules/memory.js";
import { multipleRules } from "./rules/multiples.js";
import { roundTripRules } from "./rules/round-trip.js";
import { selectRules } from "./rules/select.js";
import { sumRules } from "./rules/sums.js";
import { truncatedRules } from "./rules/truncated.js";

function allRules(): PatternMatcher {
  const families = [
    constantRules,
    arithmeticRules,
    extremeRules,
    divisionRules,
    comparisonRules,
    selectRules,
    castRules,
    memoryRules,
    laneRules,
    machineRules,
    truncatedRules,
    multipleRules,
    bitRules,
    identityRules,
    clauseRules,
    sumRules,
  ];
  return new PatternMatcher(families.flatMap((family) => family()));
}

/** The simplifier's rules. Each is exact: wrap-around, NaN, the infinities and -0 all survive it. */
export const symbolic: PatternMatcher = /* @__PURE__ */ allRules();

/** The rules that `simplify` runs ahead of `symbolic`, on an index as it was written. They are exact too. */
export const roundTrips: PatternMatcher = /* @__PURE__ */ new PatternMatcher(/* @__PURE__ */ roundTripRules(symbolic));

/** Runs `symbolic`, and remembers its results from call to call. Keep one `interning` scope open round the calls. */
export const simplifier = (): ((node: UOp) => UOp) => rewriter(symbolic);

/**
 * A graph with the same value, as simple as the rules of `symbolic` can make it. A range stays the range of that name
 * and kind, with its extent simplified, and a tensor keeps its shape.
 */
export function simplify<Node extends UOp>(node: Node): UOpLike<Node>;
export function simplify(node: UOp): UOp {
  assertNode(node, "simplify");
  return simplifier()(rewriter(roundTrips)(node));
}
