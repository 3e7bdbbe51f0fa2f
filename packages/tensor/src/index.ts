import "./methods/install.js";

export { DeviceError, OutOfMemoryError } from "@weft/codegen";
export type {
  KernelBuffer,
  KernelBuilder,
  KernelIndex,
  KernelMatrix,
  KernelMatrixLayout,
  KernelOperand,
  KernelValue,
  KernelVariable,
} from "@weft/codegen/internal";
export { DTypeError } from "@weft/dtype";
export { ShapeError } from "@weft/uop";
export { type CustomOp, customOp, type OpContext } from "./autograd/custom.js";
export { type GradOptions, grad } from "./autograd/grad.js";
export { enableGrad, noGrad } from "./autograd/mode.js";
export { type Stats, setDefaultDevice, stats } from "./device/devices.js";
export { type DimLimits, dim } from "./dim/declare.js";
export { Dim, type SizeLike, type Sizes } from "./dim/dim.js";
export { DisposedError, GradientError, IndexError, TraceError } from "./errors.js";
export { bufferOf, type FromBufferOptions, fromBuffer } from "./external.js";
export { type FormatOptions, format, print } from "./format.js";
export { type InspectedKernel, inspect } from "./inspect.js";
export { type InspectedPlan, type InspectPlanOptions, inspectPlan } from "./inspect-plan.js";
export type { Dynamic } from "./jit/dynamic.js";
export { type JitOptions, jit } from "./jit/jit.js";
export { type CustomKernel, customKernel, type KernelContext, type WithTensors } from "./kernel/custom.js";
export { scan, whileLoop } from "./loop/loops.js";
export { bitcast, clone, detach } from "./ops/convert.js";
export {
  arange,
  type CreationOptions,
  empty,
  emptyLike,
  eye,
  full,
  fullLike,
  linspace,
  ones,
  onesLike,
  zeros,
  zerosLike,
} from "./ops/creation.js";
export { type TensorData, type TensorOptions, tensor } from "./ops/data.js";
export { einsum } from "./ops/einsum.js";
export { amax, amin, argmax, argmin, max, min, type ValuesAndIndices } from "./ops/extrema.js";
export { gather, indexCopy, indexSelect, scatter, scatterAdd } from "./ops/indexing.js";
export { cat, stack } from "./ops/joining.js";
export { diagonal, matmul, outer, tril, triu } from "./ops/linalg.js";
export { flatten, flip, numel, permute, reshape, roll, squeeze, transpose, unsqueeze } from "./ops/movement.js";
export * from "./ops/pointwise.js";
export type { Operand } from "./ops/promotion.js";
export { manualSeed, rand, randLike, randn, randnLike } from "./ops/random.js";
export { all, any, countNonzero, logsumexp, mean, norm, prod, std, sum, variance as var } from "./ops/reduce.js";
export { multinomial, randint, randintLike, randperm } from "./ops/sampling.js";
export { cumprod, cumsum } from "./ops/scan.js";
export { maskedSelect, nonzero } from "./ops/selection.js";
export { chunk, narrow, split } from "./ops/slicing.js";
export { logSoftmax, softmax } from "./ops/softmax.js";
export { argsort, sort, topk } from "./ops/sorting.js";
export { where } from "./ops/where.js";
export type { Clock } from "./profile/clock.js";
export { type Profile, profile } from "./profile/profile.js";
export type { ProfiledKernel } from "./profile/report.js";
export { type RendererChanges, type TargetChanges, withRenderer } from "./renderer.js";
export { type DeviceRules, withRules } from "./rules.js";
export { type ShardOptions, shard } from "./shard/shard.js";
export { Tensor } from "./tensor.js";
export { type LoadTuningOptions, loadTuning, saveTuning } from "./tuning/file.js";
export { type TunedKernel, type TuneOptions, type TuneProgress, type Tuning, tune } from "./tuning/tune.js";
