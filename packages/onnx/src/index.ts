export { OnnxError, type Unsupported } from "./errors.js";
export type { ValueInfo } from "./graph.js";
export { type LoadOnnxOptions, loadOnnx } from "./load.js";
export type { OnnxModel, OnnxOutput } from "./model.js";
export type { OnnxNode, Operator } from "./run/call.js";
export type { NestedStrings } from "./strings.js";
