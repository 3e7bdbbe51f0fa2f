export { clausesOf } from "./clauses.js";
export { isNonNegative } from "./inequality.js";
export { fromLinear, isLinear, type LinearForm, linearForm, type Term } from "./linear.js";
export { fold as foldConstants } from "./rules/constant.js";
export { roundTrips, simplifier } from "./simplify.js";
