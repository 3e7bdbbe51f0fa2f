export { bounds } from "./bounds/bounds.js";
export type { Bounds } from "./bounds/interval.js";
export { decide, simplifyGiven } from "./given.js";
export { type LateTarget, lateRules } from "./late/late.js";
export { type Monotonicity, monotonicity } from "./monotonicity.js";
export { simplify, symbolic } from "./simplify.js";
export { divideExactly, largestFactor, maxSize, minSize } from "./sizes.js";
