export { isNonNegative } from "./inequality.js";
export { fromLinear, type LinearForm, linearForm, type Term } from "./linear.js";
export { simplifier } from "./simplify.js";
