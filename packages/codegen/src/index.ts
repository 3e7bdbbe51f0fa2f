export type { Device, Launch, Lowering, MatrixConfiguration, Rendered, Renderer, Runtime, Target } from "./backend.js";
export { type Code, call, enclosed, infix, prefix } from "./clike/code.js";
export { CLikePrinter } from "./clike/printer.js";
export { CompileError, DeviceError } from "./errors.js";
export { standardLowering } from "./lowering.js";
export { printProgram } from "./print-program.js";
export type { Declaration, Expression, MatrixStatement, MatrixType, Program, Statement } from "./program.js";
export { type ReferenceOptions, reference } from "./reference/device.js";
export { verifyProgram } from "./verify-program.js";
