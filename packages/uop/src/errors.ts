import type { UOp } from "./uop.js";

/** Shapes or axes do not fit the operation. */
export class ShapeError extends Error {
  override readonly name = "ShapeError";
}

/** Rules did not reach a fixed point, or one of them threw or gave a node that cannot stand for the one it matched. */
export class RewriteError extends Error {
  override readonly name = "RewriteError";

  constructor(
    message: string,
    /** The names of the rules at fault. */
    readonly rules: readonly string[],
    readonly node: UOp,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
