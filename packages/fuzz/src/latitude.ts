// Where a device may give another value than `evaluate` does. A rule that brings in such an operation must be right for
// that value too, so `x * y + z` as MUL_ADD is not exact, nor is `x * x` as POW.
import { convert, type DType, type Scalar } from "@weft/dtype";
import type { UOp } from "@weft/uop";
import type { AluFunction } from "@weft/uop/internal";
import { fusedMultiplyAdd } from "./fused.js";
import { fromOrdinal, ordinal } from "./ordinal.js";

/** The functions that a device only approximates, and that the solver knows only to be functions. */
// biome-ignore format: one list
export const TRANSCENDENTALS = [
  "EXP", "EXP2", "LOG", "LOG2", "LOG10", "LOG1P", "SIN", "COS", "TANH", "ERF", "POW",
] as const;

/** Whether the node is one of those. */
export const isTranscendental = ({ op }: UOp): boolean => TRANSCENDENTALS.some((each) => each === op);

/** Whether a device may choose among exact results: to fuse or not, a NaN's payload, or bytes that are out of range. */
export const hasChoice = ({ op, dtype, arg }: UOp): boolean =>
  (op === "MUL_ADD" && dtype.kind === "float") || op === "DOT_U7" || (op === "BITCAST" && arg === "any-nan");

/** Whether a node declares an error beyond that of the plain function. */
const isRough = (node: UOp): boolean => (node.is("INTRINSIC") ? node.arg.ulps > 0 : node.is("EXP") && !!node.arg);

const isApproximate = (node: UOp): boolean => isRough(node) || isTranscendental(node);

/** The nodes that a rewrite is answerable for, and those of the original that had the same latitude. */
export interface Latitude {
  readonly taken: ReadonlySet<UOp>;
  readonly given: readonly UOp[];
  /** A function of the result whose error is not tried, since it takes the place of one with an error of its own. */
  readonly exchanged: UOp | undefined;
}

/** The latitude in a rewrite, given the nodes of its two sides. */
export function latitudeOf(before: readonly UOp[], after: readonly UOp[]): Latitude {
  const isLoose = (node: UOp): boolean => hasChoice(node) || isApproximate(node);
  const kept = after.filter(isLoose);
  const gone = kept.length > 0 ? before.filter((node) => isLoose(node) && !kept.includes(node)) : [];
  const added = kept.filter((node) => isApproximate(node) && !before.includes(node));
  // A composite's functions are in its body, out of sight.
  const hasComposite = added.length > 0 && before.some(({ op }) => op === "COMPOSITE");
  const isExcused = (node: UOp): boolean => hasComposite || (!isRough(node) && gone.some(isApproximate));
  return {
    taken: new Set([...kept.filter(hasChoice), ...added.filter((node) => !isExcused(node))]),
    given: gone,
    exchanged: added.find((node) => isExcused(node) && !gone.some(({ op }) => op === node.op)),
  };
}

/** How many ULPs a device may be off, as `checkBackend` allows. */
function errorOf(node: UOp, operand: Scalar): number {
  if (node.is("INTRINSIC")) return node.arg.ulps;
  return isRough(node) ? 3 + Math.abs(Number(operand)) : node.op === "POW" ? 64 : 8;
}

function moved(dtype: DType, value: Scalar, ulps: number): Scalar {
  if (value === 0 || !Number.isFinite(value)) return value;
  const result = fromOrdinal(dtype, ordinal(dtype, value) + BigInt(Math.trunc(ulps)));
  return Number.isFinite(result) && Number(result) * Number(value) > 0 ? result : value;
}

/** What a device may compute for a node in the place of `apply`. An approximation errs to the side of `sign`. */
export function deviation(node: UOp, apply: AluFunction, sign: number): AluFunction {
  const { element } = node.dtype;
  switch (node.op) {
    case "MUL_ADD":
      return (a, b, c) => fusedMultiplyAdd(element, Number(a), Number(b), Number(c));
    case "DOT_U7":
      return (a, b) => ((Number(a) & 0x80808080) === 0 ? apply(a, b) : convert(element, Number(apply(a, b)) + sign));
    case "BITCAST": {
      const payload = (sign < 0 ? 1n << BigInt(element.bits - 1) : 0n) | 1n;
      return (a) =>
        Number.isNaN(a) && element.kind !== "float" ? convert(element, BigInt(apply(a)) ^ payload) : apply(a);
    }
    default:
      return (...operands) => moved(element, apply(...operands), sign * errorOf(node, operands[0]));
  }
}

/** The deviation in words. */
export function describeDeviation(node: UOp): string {
  if (node.op === "MUL_ADD") return "MUL_ADD rounds once";
  if (node.op === "DOT_U7") return "DOT_U7 gets a byte of 128 or more";
  if (node.op === "BITCAST") return "a NaN has another payload";
  return `${node.is("INTRINSIC") ? node.arg.name : node.op} is as far off as it may be`;
}
