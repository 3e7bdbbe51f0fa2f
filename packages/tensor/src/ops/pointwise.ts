// The pointwise ops. Each is a function of the package, and a method of `Tensor` whose tensor is the first argument.
export { add, clamp, div, mul, sub } from "./binary.js";
export * from "./logic.js";
export * from "./pairwise.js";
export { pow } from "./power.js";
export * from "./unary.js";
export { maskedFill } from "./where.js";
