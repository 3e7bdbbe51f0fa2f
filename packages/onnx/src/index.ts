export { OnnxError, type Unsupported } from "./errors.js";
export type { ValueInfo } from "./graph.js";
export { type LoadOnnxOptions, loadOnnx } from "./load.js";
export type { OnnxModel } from "./model.js";
export type { OnnxNode, Operator } from "./run/call.js";
