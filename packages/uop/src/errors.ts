import type { UOp } from "./uop.js";

export { ShapeError } from "@weft/dtype/internal";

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

/** A graph has no value under the given bindings: one is missing or wrong, or a load or store is out of range. */
export class EvaluateError extends Error {
  override readonly name = "EvaluateError";
}

/** A text is not a graph. */
export class ParseError extends Error {
  override readonly name = "ParseError";

  constructor(
    /** What is wrong, without its place. */
    readonly fault: string,
    /** From 1, as is the column. */
    readonly line: number,
    readonly column: number,
    /** The text at fault is `text.slice(start, end)`. */
    readonly start: number,
    readonly end: number,
  ) {
    super(`parse: line ${line}, column ${column}: ${fault}`);
  }
}

/** A graph is not well formed. */
export class VerifyError extends Error {
  override readonly name = "VerifyError";

  constructor(
    readonly node: UOp,
    /** What is wrong with the node. */
    readonly fault: string,
  ) {
    super(`${node.op}: ${fault}, in ${node}`);
  }
}
