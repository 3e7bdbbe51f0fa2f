// Values that are known before anything runs.
import type { Scalar } from "@weft/dtype";
import { IndexOverflow } from "@weft/dtype/internal";
import { type Rule, UOp, UPat } from "@weft/uop";
import { aluFunction, aluOps, arityOf, isAlu } from "@weft/uop/internal";
import { bounds } from "../bounds/bounds.js";
import { exact } from "./exact.js";

/** Any arithmetic whose operands all match a pattern. */
export const operationOn = (operand: UPat): UPat =>
  UPat.any(
    ...[[operand], [operand, operand], [operand, operand, operand]].map((src) =>
      UPat.op(
        aluOps.filter((op) => arityOf(op) === src.length),
        { src },
      ),
    ),
  );

/** The value of an operation on constants. */
export function fold({ op, dtype, src }: UOp): UOp | undefined {
  if (!isAlu(op)) return undefined;
  const values = src.flatMap((source): Scalar[] => (source.is("CONST") ? [source.arg] : []));
  try {
    const value = aluFunction(op, dtype, src[0].dtype)(...values);
    // A constant cannot hold a NaN's payload.
    return op === "BITCAST" && Number.isNaN(value) ? undefined : UOp.const(dtype, value);
  } catch (error) {
    // An index past 2^53 is an error of the run that reaches it, and no constant.
    if (error instanceof IndexOverflow) return undefined;
    throw error;
  }
}

/** `(x op a) op b` as `x op c`, where the operation is associative. It folds `c` itself, so that it ends if run alone. */
export const regrouped = ({
  node,
  x,
  a,
  b,
}: Record<"node" | "x", UOp> & Record<"a" | "b", UOp<"CONST">>): UOp | undefined =>
  isAlu(node.op) ? x.alu(node.op, aluFunction(node.op, x.dtype)(a.value, b.value)) : undefined;

/** Constant folding, and values that bounds pin down. */
export function constantRules(): Rule[] {
  // Sums and products of indices are left to the normal form, which spares most nodes of a kernel their bounds.
  const pinnable = aluOps.filter((op) => op !== "ADD" && op !== "MUL");
  return [
    exact("fold-constants", operationOn(UPat.op("CONST")), ({ node }) => fold(node)),
    // A float's bounds do not tell 0 from -0.
    exact("only-value", UPat.op([...pinnable, "VARIABLE"]), ({ node }) => {
      if (node.dtype.kind === "float") return undefined;
      const { min, max } = bounds(node);
      return min === max && UOp.const(node.dtype, min);
    }),
  ];
}
