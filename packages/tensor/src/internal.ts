import "./methods/install.js";

export { isGradEnabled } from "./autograd/mode.js";
export { heldBy, wrap } from "./cell.js";
export { watchAlways } from "./jit/ambient.js";
export { currentTrace, surveying, watched } from "./jit/current.js";
export { derive, realize } from "./lazy/realize.js";
export type { Step } from "./lazy/step.js";
export { isOperation, type Value } from "./lazy/value.js";
export { collectsGradient, comesOnlyFrom, isLeaf } from "./ops/lineage.js";
export { constant, iota, primitive, upload } from "./primitive.js";
export { isMesh, meshOf } from "./shard/mesh.js";
export { partition } from "./shard/partition.js";
export { layoutFor } from "./shard/shard.js";
export { stagesFor } from "./shard/stages.js";
export { shardingRules } from "./shard/ways.js";
export { atomically, convertInPlace } from "./update.js";
