export type {
  CompiledKernel,
  CompiledLoop,
  CompiledPlan,
  CompiledStep,
  Declared,
  Signature,
} from "./executor/plan.js";
export { hasWork, type Machine, Run } from "./executor/run.js";
export { type Elements, Runner } from "./executor/runner.js";
export { programOf } from "./executor/signature.js";
export { type Sized, sizedFor } from "./executor/sized.js";
export { geometryOfStep, type LoadedStep, loadSteps } from "./executor/steps.js";
export { swap, type Walker, walk } from "./executor/walk.js";
export { checksum } from "./file/checksum.js";
export * from "./file/format.js";
export { ProgramFile, ProgramFileError } from "./file/open.js";
