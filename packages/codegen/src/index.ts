export type { Device, Launch, Rendered, Renderer, Runtime, Target } from "./backend.js";
export { CompileError, DeviceError } from "./errors.js";
export type { Declaration, Expression, Program, Statement } from "./program.js";
