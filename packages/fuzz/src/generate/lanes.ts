// Arithmetic that treats each lane alike, as a vector and as a scalar.
import { vectorOf } from "@weft/dtype";
import { type Op, UOp } from "@weft/uop";
import { isAlu, mapGraph } from "@weft/uop/internal";

const isLaneWise = ({ op }: UOp): boolean => isAlu(op) || op === "CONST" || op === "INTRINSIC";

const withLanes = (node: UOp, lanes: number, src: readonly UOp[]): UOp =>
  UOp.of<Op>(node.op, vectorOf(node.dtype.element, lanes), src, node.arg, node.tag);

/** A vector of copies of a variable, each with a name of its own. */
export const lanesLike = ({ dtype, arg }: UOp<"VARIABLE">, lanes: number): UOp =>
  UOp.of(
    "VECTOR",
    vectorOf(dtype, lanes),
    Array.from({ length: lanes }, (_, i) => UOp.of("VARIABLE", dtype, [], { ...arg, name: `${arg.name}.${i}` })),
  );

/** Scalar arithmetic on variables as the same on vectors. Undefined for any other graph. */
export function asVector(root: UOp, lanes: number): UOp | undefined {
  if (!root.toposort().every((node) => node.dtype.lanes === 1 && (isLaneWise(node) || node.op === "VARIABLE")))
    return undefined;
  return mapGraph<UOp>(root, (node, src) =>
    node.is("VARIABLE") ? lanesLike(node, lanes) : withLanes(node, lanes, src),
  );
}

/** What one lane computes, with a scalar for each of the `holes`. Undefined if lanes may meet. */
export function asScalar(root: UOp, holes: ReadonlyMap<UOp, UOp>): UOp | undefined {
  return mapGraph<UOp | undefined>(
    root,
    (node, src) => {
      const sources = src.filter((source) => source !== undefined);
      if (holes.has(node)) return holes.get(node);
      return isLaneWise(node) && sources.length === src.length ? withLanes(node, 1, sources) : undefined;
    },
    (node) => !holes.has(node),
  );
}
