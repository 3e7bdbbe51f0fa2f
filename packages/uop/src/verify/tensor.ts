// Checks of the tensor operations. Sizes that are expressions are trusted to fit: only numbers can show a fault.

import { dtypes, isInteger } from "@weft/dtype";
import { faultOfCombiner } from "../combiner.js";
import { formatArg } from "../infix.js";
import { type Combiner, isPlainReducer, isReducer, type Shape } from "../ops.js";
import { shapeOf } from "../shape.js";
import { mayBeSameShape } from "../sizes.js";
import type { UOp } from "../uop.js";
import { faultOfAxes, faultOfSizes, faultOfView, faultOfWindows } from "../views.js";
import { isScalarType, need, needSources, needType } from "./check.js";

function needNo(node: UOp, fault: string | undefined): void {
  need(node, fault === undefined, fault ?? "");
}

/** Checks that each size is a whole number that is not negative, or an `index` expression. */
export const needSizes = (node: UOp, sizes: Shape, rank?: number): void => needNo(node, faultOfSizes(sizes, rank));

/** Checks that two shapes agree. */
export function needShape(node: UOp, role: string, shape: Shape, wanted: Shape): void {
  need(node, mayBeSameShape(shape, wanted), () => `${role} must be ${formatArg(wanted)}, but is ${formatArg(shape)}`);
}

const needAxes = (node: UOp, axes: readonly number[]): void =>
  needNo(node, faultOfAxes(axes, node.src[0].shape.length));

function needIndices(node: UOp, axis: number): void {
  const [source, indices] = node.src;
  needAxes(node, [axis]);
  need(node, isInteger(indices.dtype), () => `the indices must be integers, but are ${indices.dtype}`);
  needShape(node, "the shape of the indices", indices.shape, source.shape.with(axis, indices.shape[axis] ?? 1));
}

/** Checks that a combiner is well formed. */
export function needCombiner(node: UOp, combiner: Combiner): void {
  const fault = faultOfCombiner(combiner);
  need(node, fault === undefined, () => `${combiner.name}: ${fault}`);
}

function verifyCombine(node: UOp<"COMBINE">): void {
  const { combiner, axes, result } = node.arg;
  needCombiner(node, combiner);
  needSources(node, combiner.start.length);
  need(node, combiner.start[result] !== undefined, () => `${combiner.name} has no result ${result}`);
  needType(node, "the result", node, combiner.start[result].dtype);
  for (const [i, term] of node.src.entries()) {
    needType(node, `term ${i} of ${combiner.name}`, term, combiner.start[i].dtype);
    if (term.shape.length > 0) needShape(node, "the shape of a term", term.shape, node.src[0].shape);
  }
  needAxes(node, axes);
}

/** Checks a node of the tensor graph, other than arithmetic. */
export function verifyTensorOp(node: UOp): void {
  const { op, arg, dtype, src } = node.cases;
  if (op === "CALL") {
    needType(node, "the node", node, dtypes.void);
    return;
  }
  need(node, isScalarType(dtype), () => `a tensor cannot hold ${dtype}`);
  if (op === "OUTPUT" && src[0]?.is("REPEAT")) {
    needSources(node, 1);
    const output = src[0].arg.body.outputs[arg];
    need(node, output !== undefined, () => `its loop has no result ${arg}`);
    needType(node, "the result", node, output.dtype);
    return;
  }
  if (node.is("COMBINE")) {
    verifyCombine(node);
    return;
  }
  if (op === "OUTPUT") {
    needSources(node, 2);
    need(node, src[0].op === "CALL", "its first source must be a CALL or a REPEAT");
    return;
  }
  if (op === "INPUT" || op === "IOTA") needSources(node, 0);
  else if (op === "CONCAT") needSources(node, 1, Infinity);
  else needSources(node, op === "SCATTER" ? 3 : op === "PAD" || op === "GATHER" ? 2 : 1);
  const givesPosition = op === "REDUCE" && isReducer(arg.reducer) && !isPlainReducer(arg.reducer);
  if (src.length > 0) needType(node, "the result", node, givesPosition ? dtypes.int32 : src[0].dtype);
  const from = src[0]?.shape ?? [];
  needNo(node, faultOfView(node.cases, from));
  switch (op) {
    case "PAD":
      needType(node, "the fill", src[1], dtype);
      needShape(node, "the shape of the fill", src[1].shape, []);
      break;
    case "UNWINDOW":
      needNo(node, faultOfWindows(arg.windows, arg.shape.length));
      needShape(node, "the shape of the windows", from, shapeOf({ op: "WINDOW", arg }, [node]));
      break;
    case "SCAN":
      need(node, isPlainReducer(arg.reducer), () => `cannot scan with ${arg.reducer}`);
      needAxes(node, [arg.axis]);
      break;
    case "GATHER":
      needIndices(node, arg.axis);
      break;
    case "SCATTER":
      needIndices(node, arg.axis);
      need(node, ["set", "add", "max"].includes(arg.mode), 'the mode must be "set", "add" or "max"');
      needType(node, "the updates", src[2], dtype);
      needShape(node, "the shape of the updates", src[2].shape, src[1].shape);
      break;
    case "CONCAT":
      needAxes(node, [arg.axis]);
      for (const part of src) {
        needType(node, "each part", part, dtype);
        needShape(node, "the shape of a part", part.shape, from.with(arg.axis, part.shape[arg.axis] ?? 1));
      }
      break;
  }
  needSizes(node, node.shape);
}
