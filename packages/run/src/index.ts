export { DTypeError } from "@weft/dtype";
export { IndexError, ShapeError } from "@weft/dtype/internal";
export { DeviceError } from "@weft/runtime";
export type { Input, ValueInfo } from "./inputs.js";
export { ProgramFileError } from "./internal.js";
export { type LoadOptions, loadProgram } from "./load.js";
export type { LoadedProgram, Result } from "./program.js";
