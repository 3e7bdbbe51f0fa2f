// How far a result may be from `execAlu`'s.
import { convert, type DType, type Scalar } from "@weft/dtype";
import type { Op, UOp } from "@weft/uop";

/** Whether every back end computes the operation only approximately. */
export const isTranscendental = (op: Op): boolean => /^(EXP|LOG|POW|SIN|COS|TANH|ERF)/.test(op);

/** The distance from 1 to the next float, and the least normal float. */
export function formatOf({ name }: DType): [spacing: number, least: number] {
  if (name === "float16") return [2 ** -10, 2 ** -14];
  return name === "float64" ? [2 ** -52, 2 ** -1022] : [name === "float32" ? 2 ** -23 : 2 ** -7, 2 ** -126];
}

/**
 * Whether a result will do for an operation on some operands. It must be equal, except that transcendentals are
 * approximate, an intrinsic has its `ulps`, and MUL_ADD may round once. A target with `inexactFloats` may also lose overflow, denormals and the sign
 * of 0, and be a little off in DIV, in SQRT, and where it could regroup.
 */
export function agrees(node: UOp, operands: readonly Scalar[], actual: Scalar, expected: Scalar, isInexact = false) {
  const { op, dtype, src } = node;
  if (Object.is(actual, expected)) return true;
  if (dtype.kind !== "float" || op === "CONST") return false;
  const [spacing, least] = formatOf(dtype);
  const [size, error] = [Math.abs(Number(expected)), Math.abs(Number(actual) - Number(expected))];
  const isWithin = (bound: number): boolean => Number.isFinite(size) && error <= bound;
  if (op === "MUL_ADD") {
    const [a, b, c] = operands.map(Number);
    // The sum here is rounded to float64, which may make a tie of what is none. For float64 there is nothing wider.
    const isFused =
      dtype.bits === 64
        ? isWithin(spacing * (Math.abs(a * b) + size))
        : [0, 1, -1].some((nudge) => actual === convert(dtype, (a * b + c) * (1 + nudge * Number.EPSILON)));
    if (isFused) return true;
  }
  if (node.is("INTRINSIC") && isWithin(node.arg.ulps * spacing * Math.max(size, least))) return true;
  if (!isInexact) return isTranscendental(op) && isWithin((op === "POW" ? 64 : 8) * spacing * Math.max(size, least));
  if (!Number.isFinite(size) || (actual === 0 && size < least)) return true;
  if (isTranscendental(op)) return isWithin(Math.max(2 ** -11, 4 * spacing) * Math.max(size, 1));
  if (src.some((source) => source.src.length > 0)) return isWithin(8 * spacing * Math.max(size, 1));
  return (op === "DIV" || op === "SQRT") && isWithin(3 * spacing * size);
}
