// Constructors for the nodes of a kernel.
import { type DType, dtypes, pointerTo, vectorOf } from "@weft/dtype";
import type { Combiner, RangeKind, Reducer, Size } from "./ops.js";
import { type Range, UOp } from "./uop.js";

/** A size as an `index` node. */
export const sizeNode = (size: Size): UOp => (typeof size === "number" ? UOp.const(dtypes.index, size) : size);

/** A loop variable from 0 up to `extent`. */
export const range = (name: string, extent: Size, kind: RangeKind = "serial"): Range =>
  UOp.of("RANGE", dtypes.index, [sizeNode(extent)], { name, kind });

/** Flat memory that holds elements of a type. */
export const buffer = (name: string, element: DType): UOp<"BUFFER"> =>
  UOp.of("BUFFER", pointerTo(element), [], { name });

/** Reads `lanes` consecutive elements. Where the mask is false, nothing is read and the value is 0. */
export const load = (from: UOp, index: UOp, mask?: UOp, lanes = 1): UOp =>
  UOp.of("LOAD", vectorOf(from.dtype.element, lanes), mask ? [from, index, mask] : [from, index]);

/** Writes a value, where the gate is true. */
export const store = (to: UOp, index: UOp, value: UOp, gate?: UOp): UOp =>
  UOp.of("STORE", dtypes.void, gate ? [to, index, value, gate] : [to, index, value]);

/** Runs stores and inner loops for every value of the ranges, which are outermost first. */
export const loop = (ranges: readonly Range[], body: readonly UOp[]): UOp<"LOOP"> =>
  UOp.of("LOOP", dtypes.void, [...ranges, ...body], { ranges: ranges.length });

/** Reduces terms over ranges in one loop, and gives a result for each term. The reducers take the terms in order. */
export function fold(
  ranges: readonly Range[],
  reducers: readonly (Reducer | Combiner)[],
  terms: readonly UOp[],
): UOp[] {
  const node = UOp.of("FOLD", dtypes.void, [...ranges, ...terms], { ranges: ranges.length, reducers });
  return terms.map(({ dtype }, position) => UOp.of("RESULT", dtype, [node], position));
}
