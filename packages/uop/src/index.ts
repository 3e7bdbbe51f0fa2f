export { execAlu } from "./alu.js";
export { RewriteError, ShapeError } from "./errors.js";
export { buffer, fold, load, loop, range, store } from "./kernel.js";
export { PatternMatcher } from "./matcher.js";
export { type AluOp, type Op, Ops, type RangeKind, type Reducer, type Shape, type Size } from "./ops.js";
export { UPat } from "./pattern.js";
export { graphRewrite, type RewriteOptions } from "./rewrite.js";
export { type Rule, type RuleOptions, rule } from "./rule.js";
export { type Range, UOp } from "./uop.js";
