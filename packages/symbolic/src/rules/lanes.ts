// Folding vectors whose lanes are different constants.
import { type Rule, UOp, UPat } from "@weft/uop";
import { fold, operationOn } from "./constant.js";
import { exact } from "./exact.js";

function foldLanes({ op, dtype, src }: UOp): UOp | undefined {
  const vector = src.find((source) => source.op === "VECTOR");
  if (!vector || !src.every((source) => source.src.every((lane) => lane.op === "CONST"))) return undefined;
  const lanes = vector.src.map((_, lane) => {
    const operands = src.map((source) =>
      source.is("CONST") ? UOp.const(source.dtype.element, source.arg) : source.src[lane],
    );
    return fold(UOp.of(op, dtype.element, operands));
  });
  return lanes.every((lane) => lane !== undefined) ? UOp.vector(lanes) : undefined;
}

/** Constant folding, lane by lane. */
export const laneRules = (): Rule[] => [
  exact("fold-lanes", operationOn(UPat.op(["CONST", "VECTOR"])), ({ node }) => foldLanes(node)),
];
