export { bounds as uncheckedBounds } from "./bounds/bounds.js";
export { clausesOf } from "./clauses.js";
export { isNonNegative } from "./inequality.js";
export { simplifier } from "./kernel-rules.js";
export { fromLinear, isLinear, type LinearForm, linearForm, type Term } from "./linear.js";
export { roundTrips } from "./simplify.js";
