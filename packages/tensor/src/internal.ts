import "./methods/install.js";

export { reusableBody, softmaxExp } from "@weft/codegen/internal";
export { elementsOf, sameArg, type Window } from "@weft/uop/internal";
export { isGradEnabled } from "./autograd/mode.js";
export { provisionally } from "./autograd/provisional.js";
export { soundGradient } from "./autograd/tape.js";
export { heldBy, wrap } from "./cell.js";
export { assertFits, resolveDevice } from "./device/devices.js";
export { watchAlways } from "./jit/ambient.js";
export { currentTrace, guarded, surveying, watched } from "./jit/current.js";
export { trustedJit } from "./jit/jit.js";
export { type Container, contents, withContents } from "./jit/tree.js";
export { isUntouched } from "./jit/untouched.js";
export { trustedKernel } from "./kernel/custom.js";
export { type Strided, stridedOf } from "./kernel/strided.js";
export { derive, realize } from "./lazy/realize.js";
export { upstream } from "./lazy/recipe.js";
export type { Step } from "./lazy/step.js";
export { isOperation, type Value } from "./lazy/value.js";
export {
  assertKind,
  assertNoExtra,
  assertSameType,
  choice,
  flag,
  isOptions,
  optionalBefore,
  readOptions,
  realNumber,
  shapeOf,
  show,
  wholeNumber,
  wholeNumbers,
} from "./ops/arguments.js";
export { failingIf, fromThisCall } from "./ops/checks.js";
export { elementwise, type Pointwise } from "./ops/elementwise.js";
export { checkedIndices, gatherAlong } from "./ops/indexing.js";
export { contract } from "./ops/linalg.js";
export { collectsGradient, comesOnlyFrom, isLeaf } from "./ops/lineage.js";
export { filled, positions, reduced, upTo } from "./ops/nodes.js";
export { assertBroadcastsTo, broadcastShape, elementFor, resultType, totalType, workingType } from "./ops/promotion.js";
export { centreOf } from "./ops/reduce.js";
export { bordered, unwindowed, windowed } from "./ops/regions.js";
export { composite, operation } from "./ops/scope.js";
export { sumTo } from "./ops/sums.js";
export { threefry } from "./ops/threefry.js";
export {
  checked,
  constant,
  deviceOf,
  hostInput,
  iota,
  isKnownWithin,
  primitive,
  upload,
} from "./primitive.js";
export { isMesh, meshOf } from "./shard/mesh.js";
export { layoutFor } from "./shard/shard.js";
export { shardingRules } from "./shard/ways.js";
export { atomically, convertInPlace } from "./update.js";
