export { DeviceError, OutOfMemoryError } from "@weft/runtime";

/** A kernel cannot be lowered for a target, or a loop transform does not apply to it. */
export class CompileError extends Error {
  override readonly name = "CompileError";
}
