export { IndexError } from "@weft/dtype/internal";

/** A tensor was used after `dispose()`. */
export class DisposedError extends Error {
  override readonly name = "DisposedError";
}

/** A gradient was asked for that cannot be given, or a write would have made one wrong. */
export class GradientError extends Error {
  override readonly name = "GradientError";
}

/** Something was done inside or around `jit` that a replay could not repeat. */
export class TraceError extends Error {
  override readonly name = "TraceError";
}

/** Whatever was thrown, as an error. */
export const asError = (thrown: unknown): Error => (thrown instanceof Error ? thrown : new Error(String(thrown)));
