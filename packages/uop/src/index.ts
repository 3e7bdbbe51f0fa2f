export { execAlu } from "./alu.js";
export { combiner } from "./combiner.js";
export { type Each, each } from "./each.js";
export { EvaluateError, ParseError, RewriteError, ShapeError, VerifyError } from "./errors.js";
export type { TensorFunction } from "./function.js";
export { identityOf, type OpGroups, opGroups } from "./groups.js";
export type { IndexUOp } from "./indices.js";
export { type Intrinsic, intrinsic } from "./intrinsic.js";
export { buffer, fold, load, loop, range, store } from "./kernel.js";
export { PatternMatcher } from "./matcher.js";
export { annotate, metadataOf } from "./metadata.js";
export { inheritMetadata, type Metadata } from "./notes.js";
export {
  type AluOp,
  type Combiner,
  type IntrinsicDefinition,
  type Op,
  Ops,
  type RangeKind,
  type Reducer,
  type Shape,
  type Size,
} from "./ops.js";
export type { Bindings } from "./oracle/bindings.js";
export { evaluate } from "./oracle/evaluate.js";
export { printListing, printTree } from "./outline.js";
export { UPat } from "./pattern.js";
export { collect, consumerMap, countNodes, find, type ToposortOptions, toposort } from "./query.js";
export { graphRewrite, graphRewriteMap, type RewriteOptions } from "./rewrite.js";
export { type Rule, type RuleOptions, rule } from "./rule.js";
export { fromJson, type GraphJson, toJson } from "./serial/json.js";
export { type PatternRow, PatternTable, when } from "./table.js";
export { type ParseOptions, parse } from "./text/parse.js";
export { type PrintOptions, print } from "./text/print.js";
export type { Trace, TracedRewrite, TracedRule, TracedSection, TracedStage } from "./trace/recording.js";
export { type TraceOptions, trace, traceSection, traceStage } from "./trace/trace.js";
export { postorder } from "./traverse.js";
export { type Range, UOp } from "./uop.js";
export { bindVariables, freeVariables } from "./variables.js";
export { type VerifyOptions, verify } from "./verify/verify.js";
