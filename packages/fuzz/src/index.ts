export type { Counterexample } from "./check.js";
export { type FuzzOptions, type FuzzReport, fuzzRules, type RuleReport } from "./fuzz.js";
