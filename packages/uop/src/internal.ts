export { sizeNode } from "./kernel.js";
export {
  type ArgOf,
  accumulatorsOf,
  arityOf,
  isAlu,
  isComparison,
  isView,
  type PlainReducer,
  type Window,
} from "./ops.js";
export { addSizes, countWindows, elementsOf, multiplySizes, type Operation, shapeOf } from "./shape.js";
export { hashArg, mix, sameArg } from "./structure.js";
export { mapGraph, postorder } from "./traverse.js";
export { type AnyUOp, assertNode, interning } from "./uop.js";
