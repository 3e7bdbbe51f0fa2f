export type { Geometry } from "@weft/runtime";
export type { Device, Launch, Lowering, MatrixConfiguration, Rendered, Renderer, Runtime, Target } from "./backend.js";
export { type Code, call, enclosed, infix, prefix } from "./clike/code.js";
export { CLikePrinter } from "./clike/printer.js";
export { type Decompositions, decompositions } from "./decompose/sets.js";
export { CompileError, DeviceError, OutOfMemoryError } from "./errors.js";
export type { LaunchPlan } from "./launch-plan.js";
export { standardLowering } from "./lowering.js";
export { printProgram } from "./print-program.js";
export type {
  Declaration,
  Expression,
  MatrixStatement,
  MatrixType,
  Program,
  SparseProduct,
  Statement,
} from "./program.js";
export { countLaunch, type LaunchCounts } from "./reference/counts.js";
export { type ReferenceOptions, reference } from "./reference/device.js";
export type { MemoryCounts } from "./reference/requests.js";
export { type LoweredKernel, type LowerKernelOptions, lowerKernel, runKernel } from "./standalone/kernel.js";
export { verifyProgram } from "./verify-program.js";
export { verifyTarget } from "./verify-target.js";
