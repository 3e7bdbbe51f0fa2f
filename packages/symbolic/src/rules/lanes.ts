// Folding vectors whose lanes are different constants.
import { type AluOp, type Rule, UOp, UPat } from "@weft/uop";
import { aluOps, arityOf } from "@weft/uop/internal";
import { fold } from "./constant.js";
import { exact } from "./exact.js";

function foldLanes({ op, dtype, src }: UOp<AluOp>): UOp | undefined {
  if (!src.some((source) => source.op === "VECTOR")) return undefined;
  if (!src.every((source) => source.src.every((lane) => lane.op === "CONST"))) return undefined;
  const lanes = Array.from({ length: dtype.lanes }, (_, lane) => {
    const operands = src.map((source) =>
      source.is("CONST") ? UOp.const(source.dtype.element, source.arg) : source.src[lane],
    );
    return fold(UOp.of(op, dtype.element, operands));
  });
  return lanes.every((lane) => lane !== undefined) ? UOp.of("VECTOR", dtype, lanes) : undefined;
}

/** Constant folding, lane by lane. */
export function laneRules(): Rule[] {
  const known = UPat.op(["CONST", "VECTOR"]);
  return ["unary", "binary", "ternary"].map((name, position) => {
    const ops = aluOps.filter((op) => arityOf(op) === position + 1);
    const src = Array.from({ length: position + 1 }, () => known);
    return exact(`fold-lanes-${name}`, UPat.op(ops, { src }), ({ node }) => foldLanes(node));
  });
}
