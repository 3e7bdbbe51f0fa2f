// Constructors for the nodes of a kernel.
import { type DType, DTypeError, dtypes, isInteger, pointerTo, vectorOf } from "@weft/dtype";
import { resolveDType } from "@weft/dtype/internal";
import { reductionsOf } from "./combiner.js";
import type { IndexUOp } from "./indices.js";
import { type Combiner, isReducer, type RangeKind, type Reducer, type Size } from "./ops.js";
import { assertNode, type Range, UOp } from "./uop.js";

/** A size as an `index` node. */
export const sizeNode = (size: Size): UOp => (typeof size === "number" ? UOp.const(dtypes.index, size) : size);

function assertType(caller: string, role: string, node: UOp, wanted: DType): void {
  assertNode(node, caller);
  if (node.dtype !== wanted) throw new DTypeError(`${caller}: ${role} must be ${wanted}, but is ${node.dtype}`);
}

/** A loop variable from 0 up to `extent`. */
export function range(name: string, extent: Size, kind: RangeKind = "serial"): IndexUOp<"RANGE"> {
  const count = sizeNode(extent);
  assertType("range", "the extent", count, dtypes.index);
  return UOp.of("RANGE", dtypes.index, [count], { name, kind });
}

/** Flat memory that holds elements of a type. */
export const buffer = (name: string, element: DType): UOp<"BUFFER"> =>
  UOp.of("BUFFER", pointerTo(resolveDType(element, "buffer")), [], { name });

/** The type of so many lanes of a buffer, once the operands of an access to them are checked. */
function accessed(caller: string, memory: UOp, index: UOp, mask: UOp | undefined, lanes: number): DType {
  assertNode(memory, caller);
  assertNode(index, caller);
  if (memory.dtype.kind !== "pointer") throw new DTypeError(`${caller}: expected a buffer, but got ${memory.dtype}`);
  if (!isInteger(index.dtype) || index.dtype.lanes > 1) {
    throw new DTypeError(`${caller}: the index must be an integer, but is ${index.dtype}`);
  }
  if (mask && mask.dtype !== dtypes.bool) assertType(caller, "the mask", mask, vectorOf(dtypes.bool, lanes));
  return vectorOf(memory.dtype.element, lanes);
}

/** Reads `lanes` consecutive elements. Where the mask is false, nothing is read and the value is 0. */
export const load = (from: UOp, index: UOp, mask?: UOp, lanes = 1): UOp =>
  UOp.of("LOAD", accessed("load", from, index, mask, lanes), mask ? [from, index, mask] : [from, index]);

/** Writes a value, where the gate is true. */
export function store(to: UOp, index: UOp, value: UOp, gate?: UOp): UOp {
  assertNode(value, "store");
  assertType("store", "the value", value, accessed("store", to, index, gate, value.dtype.lanes));
  return UOp.of("STORE", dtypes.void, gate ? [to, index, value, gate] : [to, index, value]);
}

function assertOps(caller: string, wanted: string, nodes: readonly UOp[], fits: (node: UOp) => boolean): void {
  for (const node of nodes) {
    assertNode(node, caller);
    if (!fits(node)) throw new TypeError(`${caller}: expected ${wanted}, but got ${node}`);
  }
}

const isRange = ({ op }: UOp): boolean => op === "RANGE";

/** Runs stores and inner loops for every value of the ranges, which are outermost first. */
export function loop(ranges: readonly Range[], body: readonly UOp[]): UOp<"LOOP"> {
  assertOps("loop", "ranges", ranges, isRange);
  assertOps("loop", "stores and loops", body, ({ op }) => op === "STORE" || op === "LOOP");
  return UOp.of("LOOP", dtypes.void, [...ranges, ...body], { ranges: ranges.length });
}

/** Reduces terms over ranges in one loop, and gives a result for each term. The reducers take the terms in order. */
export function fold(
  ranges: readonly Range[],
  reducers: readonly (Reducer | Combiner)[],
  terms: readonly UOp[],
): UOp[] {
  assertOps("fold", "ranges", ranges, isRange);
  assertOps("fold", "terms with values", terms, ({ dtype }) => dtype.kind !== "void" && dtype.kind !== "pointer");
  const unknown = reducers.findIndex((reducer) =>
    typeof reducer === "string" ? !isReducer(reducer) : !reducer?.start,
  );
  if (unknown >= 0) throw new TypeError(`fold: ${reducers[unknown]} is not a reducer`);
  const reductions = reductionsOf(reducers, terms);
  const count = reductions.at(-1)?.to ?? 0;
  if (count !== terms.length) throw new TypeError(`fold: the reducers take ${count} terms, but got ${terms.length}`);
  for (const { combiner, from } of reductions) {
    const { lanes } = terms[from].dtype;
    for (const [i, { dtype }] of combiner.start.entries()) {
      assertType("fold", `term ${i} of ${combiner.name}`, terms[from + i], vectorOf(dtype, lanes));
    }
  }
  const node = UOp.of("FOLD", dtypes.void, [...ranges, ...terms], { ranges: ranges.length, reducers });
  return terms.map(({ dtype }, position) => UOp.of("RESULT", dtype, [node], position));
}
