import "./methods/install.js";

export { provisionally } from "./autograd/provisional.js";
export { type Derivative, soundGradient } from "./autograd/tape.js";
export {
  compareSizes,
  leastOf,
  mostOf,
  type SizeRelation,
  sizeAdd,
  sizeCeilDiv,
  sizeFloorDiv,
  sizeMax,
  sizeMin,
  sizeMod,
  sizeMul,
  sizeProduct,
  sizeSub,
} from "./dim/arithmetic.js";
export { guardedRelation, guardedSize, requireShape, requireSizes } from "./dim/conditions.js";
export { compositeOp } from "./extend/composites.js";
export { assertFits, deviceArgument } from "./extend/devices.js";
export { lookUpBytes, packedDot } from "./extend/dot.js";
export { knownElements, knownRange, knownTensor, sourcesAmong } from "./extend/known.js";
export { operation } from "./extend/operation.js";
export { bordered, checkedIndices, contract, elementwise, gatherAlong, threefry } from "./extend/primitives.js";
export { type DynamicTaps, resample, type Tap } from "./extend/resample.js";
export { Snapshot } from "./extend/snapshot.js";
export { assertWindowsFit, patches, type Slide, unpatched } from "./extend/windows.js";
export { guarded, isInsideJit, targetOf } from "./jit/current.js";
export { sharedJit, trustedJit } from "./jit/jit.js";
export { type Container, contents, withContents } from "./jit/tree.js";
export { uncheckedKernel } from "./kernel/custom.js";
export {
  assertKind,
  assertNoExtra,
  assertSameType,
  axisOf,
  choice,
  flag,
  isOptions,
  optionalBefore,
  readOptions,
  realNumber,
  shapeOf,
  show,
  sizeArgument,
  sizeArguments,
  sizesOf,
  wholeNumber,
  wholeNumbers,
} from "./ops/arguments.js";
export { rejectIf } from "./ops/checks.js";
export type { Pointwise } from "./ops/elementwise.js";
export { assertBroadcastsTo, broadcastShape, elementFor, resultType, totalType, workingType } from "./ops/promotion.js";
export { keyForIteration, nextDraw, type RandomStream } from "./ops/random.js";
export { centreOf } from "./ops/reduce.js";
export { composite } from "./ops/scope.js";
export { deviceOf, hostInput, isKnownWithin, tensorFromStorage } from "./primitive.js";
export { realizeTogether } from "./read.js";
