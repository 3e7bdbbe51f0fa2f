export { ShapeError } from "./errors.js";
export { buffer, fold, load, loop, range, store } from "./kernel.js";
export { type AluOp, type Op, Ops, type RangeKind, type Reducer, type Shape, type Size } from "./ops.js";
export { type Range, UOp } from "./uop.js";
