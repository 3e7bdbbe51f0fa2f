// How far a GPU's arithmetic may be from `execAlu`.
import { dtypes } from "@weft/dtype";

const SPACING = { float32: 2 ** -23, float16: 2 ** -10, bfloat16: 2 ** -7 };

/** Equality, but for what WGSL leaves open: overflow, denormals, the sign of 0, fusing, and the last bits of two ops. */
export function agreesOnGpu(actual, expected, { op, dtype }, [a, b, c]) {
  if (actual === expected) return true;
  if (dtype.kind !== "float") return false;
  if (!Number.isFinite(expected)) return true;
  if (actual === 0) return Math.abs(expected) < (dtype === dtypes.float16 ? 2 ** -14 : 2 ** -126);
  if (op === "MUL_ADD") return Math.abs(actual / (a * b + c) - 1) <= SPACING[dtype.name] / 2;
  return (op === "DIV" || op === "SQRT") && Math.abs(actual / expected - 1) <= 3 * SPACING[dtype.name];
}
