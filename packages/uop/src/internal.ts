export { type AluFunction, aluFunction, isDefinedOn } from "./alu.js";
export { combine, combineAll, identities, type Reduction, reductionsOf, stepsOf } from "./combiner.js";
export {
  type Attention,
  attentionOf,
  causalMask,
  exponentials,
  factorOf,
  leadOf,
  lengthOf,
  lowestOf,
  scoresOf,
  slopesOf,
  weightsOf,
} from "./composites/attention.js";
export { bodyOf, inlineComposites } from "./composites/body.js";
export { bordered } from "./composites/convolution.js";
export { type DotOp, isDot, packingOf } from "./dot.js";
export { mapOutputs } from "./function.js";
export type { UOpLike } from "./indices.js";
export { atom, formatNode, type Text } from "./infix.js";
export { inlineIntrinsic, intrinsicFunction, signatureOf } from "./intrinsic.js";
export { sizeNode } from "./kernel.js";
export {
  type ArgOf,
  aluOps,
  arityOf,
  isAlu,
  isCommutative,
  isComparison,
  isPlainReducer,
  isView,
  type Part,
  type PlainReducer,
  type Window,
} from "./ops.js";
export { execute } from "./oracle/evaluate.js";
export { formatDetail, formatType, keyOfCombiner } from "./outline.js";
export { repeat, resultsOf } from "./repeat.js";
export { rewriter } from "./rewrite.js";
export { type Operation, shapeOf } from "./shape.js";
export { addSizes, elementsOf, multiplySizes } from "./sizes.js";
export { hashArg, mix, sameArg, sameGraph } from "./structure.js";
export { broadcast, matrixProduct, reduced, transposed } from "./tensors.js";
export { isTracing, startTrace, traceNote } from "./trace/trace.js";
export { mapGraph, postorder } from "./traverse.js";
export { type AnyUOp, assertNode, interned, interning } from "./uop.js";
export { usesVariable } from "./variables.js";
export { isAtomicOn } from "./verify/workgroup.js";
