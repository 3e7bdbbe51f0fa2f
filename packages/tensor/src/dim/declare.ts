import { assertNoExtra, readOptions, show, wholeNumber } from "../ops/arguments.js";
import { type Dim, declare } from "./dim.js";

/** The limits of a `Dim`, both included. */
export interface DimLimits {
  /** It is 1 unless given, and may be 0. */
  readonly min?: number;
  readonly max: number;
}

// Positions along a dimension are int32.
const GREATEST_SIZE = 2 ** 31 - 1;

/** Declares a size that may change from call to call, for `jit`'s `dynamic`. One name with the same limits is one Dim. */
export function dim(name: string, limits: DimLimits): Dim {
  assertNoExtra("dim", arguments, 2);
  // The compiler's own variables begin with other characters.
  if (typeof name !== "string" || !/^\p{L}/u.test(name)) {
    throw new TypeError(`dim: the name must be a string that begins with a letter, but is ${show(name)}`);
  }
  const read = readOptions("dim", limits, ["min", "max"]);
  const min = wholeNumber("dim", `the min of ${name}`, read.min ?? 1, 0);
  const max = wholeNumber("dim", `the max of ${name}`, read.max, min);
  if (max > GREATEST_SIZE) throw new RangeError(`dim: the max of ${name} must be below 2^31, but is ${max}`);
  return declare(name, min, max);
}
