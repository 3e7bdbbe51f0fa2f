export {
  arbitraryDType,
  arbitraryExpression,
  arbitraryMatch,
  arbitraryValue,
  type ExpressionOptions,
  type Sample,
} from "./arbitraries.js";
export { assertRules, RuleError } from "./assert.js";
export type { Counterexample } from "./check.js";
export { type FuzzOptions, type FuzzReport, fuzzRules, type RuleReport } from "./fuzz.js";
export type { Divergence } from "./termination.js";
