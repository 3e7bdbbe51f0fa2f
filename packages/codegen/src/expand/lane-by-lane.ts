import type { DType } from "@weft/dtype";
import { type Op, UOp } from "@weft/uop";
import { isAlu, mapGraph } from "@weft/uop/internal";
import type { Target } from "../backend.js";
import { laneOf } from "./spread.js";

/** The kernel with each operation that the target's vectors lack done lane by lane. Rules may bring such in after `expand`. */
export function laneByLane(root: UOp, { vectors }: Target): UOp {
  const isWidened = (op: Op, type: DType): boolean => op === "CAST" && vectors?.widens?.includes(type) === true;
  const isOnVectors = ({ op, dtype, src }: UOp): boolean =>
    vectors?.ops.some((own) => own === op) === true &&
    vectors.dtypes.includes(dtype.element) &&
    src.every(({ dtype: { element } }) => vectors.dtypes.includes(element) || isWidened(op, element));
  const isLacked = (node: UOp): boolean => node.dtype.lanes > 1 && isAlu(node.op) && !isOnVectors(node);
  if (!root.toposort().some(isLacked)) return root;
  return mapGraph<UOp>(root, (node, src) => {
    if (!isLacked(node)) return node.withSources(src);
    const lanes = Array.from({ length: node.dtype.lanes }, (_, lane) => {
      const operands = src.map((source) => inLane(source, lane));
      return UOp.of(node.op, node.dtype.element, operands, node.arg);
    });
    return UOp.of("VECTOR", node.dtype, lanes);
  });
}

function inLane(node: UOp, lane: number): UOp {
  if (node.dtype.lanes === 1) return node;
  if (node.is("CONST")) return UOp.const(node.dtype.element, node.arg);
  return node.op === "VECTOR" ? node.src[lane] : laneOf(node, lane);
}
