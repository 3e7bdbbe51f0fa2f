import type { Target } from "../backend.js";

/**
 * The targets whose runtimes report a custom kernel's faults, which are then left for them to find, each with the target
 * that such kernels are written for. They are known by identity, so that a copy of one has its guards again.
 */
export const checkedTargets = /* @__PURE__ */ new WeakMap<Target, Target>();
