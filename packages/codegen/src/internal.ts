export { type AtomicMode, atomicKernel } from "./atomic.js";
export { lowerCollectives } from "./collectives/lower.js";
export { matrixConfiguration } from "./collectives/statements.js";
export { type Cost, costOf } from "./cost.js";
export type { KernelBuilder } from "./custom/builder.js";
export { compileCustom, type KernelRequest, type ReadyKernel } from "./custom/compile.js";
export type { KernelMatrix, KernelMatrixLayout } from "./custom/matrix.js";
export type { KernelBuffer, KernelIndex } from "./custom/memory.js";
export type { KernelOperand, KernelValue, KernelVariable } from "./custom/value.js";
export { asOwnElements } from "./decompose/own-element.js";
export { nearestQuotient } from "./decompose/quotient.js";
export { expand } from "./expand/expand.js";
export { assignThreads } from "./expand/threads.js";
export { KernelFamily } from "./family.js";
export { FormulaWriter, geometryOf, launchFormulasOf, valueOfSize } from "./geometry.js";
export {
  extentOf,
  flatIndex,
  foldOver,
  isPlain,
  type Kernel,
  mapBinders,
  type NestedLoop,
  nestedKernel,
  rebind,
  substituteRanges,
  typicalSize,
} from "./kernel.js";
export type { Lowered } from "./linearize/linearize.js";
export { lower, lowerFor, type Planner } from "./lower.js";
export { type Pack, packConstants } from "./pack.js";
export { splitAcrossKernels } from "./planners/plan.js";
export { MANY_THREADS, MAX_THREADS, sureTurnsOf } from "./planners/workgroup/threads.js";
export { isProcessor } from "./processor.js";
export { RADIX, radixSort } from "./radix-sort.js";
export { admit, readTransforms } from "./search/admit.js";
export { planVariant, type Settings } from "./search/variants.js";
export { sharingWork, simplifierFor } from "./simplifier.js";
export { type Slot, templateOf } from "./template.js";
export { applyTransform, type Transform } from "./transforms/transform.js";
export { linkKernels } from "./wasm/module.js";
