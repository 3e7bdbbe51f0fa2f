// Checks of memory access, ranges and binders.

import { type DType, dtypes, isInteger, vectorOf } from "@weft/dtype";
import { reductionsOf } from "../combiner.js";
import { isReducer } from "../ops.js";
import type { UOp } from "../uop.js";
import { isScalarType, need, needSources, needType } from "./check.js";
import { needCombiner, needSizes } from "./tensor.js";

/** Checks that a condition is one bool, or has a bool for each lane of `dtype`. */
export function needCondition(node: UOp, role: string, condition: UOp | undefined, dtype: DType): void {
  if (!condition || condition.dtype === dtypes.bool) return;
  needType(node, role, condition, vectorOf(dtypes.bool, dtype.lanes));
}

function needAccess(node: UOp, value: UOp, mask: UOp | undefined): void {
  const [memory, index] = node.src;
  need(node, memory.dtype.kind === "pointer", () => `the first source must be a buffer, but is ${memory.dtype}`);
  need(
    node,
    isInteger(index.dtype) && index.dtype.lanes === 1,
    () => `the index must be an integer, but is ${index.dtype}`,
  );
  needType(node, "the value", value, vectorOf(memory.dtype.element, value.dtype.lanes));
  needCondition(node, "the mask", mask, value.dtype);
}

/** Checks a binder's ranges, and gives its other sources. */
function needRanges(node: UOp, count: number): UOp[] {
  const { bound, src } = node;
  need(
    node,
    bound.length === count && bound.every((range) => range.is("RANGE")),
    () => `its first ${count} sources must be ranges`,
  );
  const body = src.slice(count);
  const used = body.flatMap(({ ranges }) => ranges);
  for (const [position, range] of bound.entries()) {
    const { name } = range.arg;
    const outer = bound.slice(0, position);
    need(node, !outer.some(({ arg }) => arg.name === name), () => `it binds ${name} twice`);
    need(
      node,
      !outer.some((other) => other.dependsOn(range)),
      () => `an extent depends on ${name}, which is further in`,
    );
    const agree = used.every((other) => other.arg.name !== name || other.equals(range));
    need(node, agree, () => `its body uses another range that is also called ${name}`);
  }
  return body;
}

function needStatements(node: UOp, body: readonly UOp[]): void {
  for (const { op } of body)
    need(node, op === "STORE" || op === "LOOP", () => `its body must be stores and loops, not ${op}`);
}

function needTerms(node: UOp<"FOLD">, terms: readonly UOp[]): void {
  const { reducers } = node.arg;
  for (const reducer of reducers) {
    if (typeof reducer === "string") need(node, isReducer(reducer), () => `${reducer} is not a reducer`);
    else needCombiner(node, reducer);
  }
  for (const { dtype } of terms) {
    need(node, dtype.kind !== "void" && dtype.kind !== "pointer", () => `a term cannot be ${dtype}`);
  }
  const reductions = reductionsOf(reducers, terms);
  const count = reductions.at(-1)?.to ?? 0;
  need(node, count === terms.length, () => `its reducers take ${count} terms, but it has ${terms.length}`);
  for (const { combiner, from } of reductions) {
    for (const [i, { dtype }] of combiner.start.entries()) {
      needType(node, `term ${i} of ${combiner.name}`, terms[from + i], vectorOf(dtype, terms[from].dtype.lanes));
    }
  }
}

/** Checks a node of a kernel, other than arithmetic. */
export function verifyKernelOp(node: UOp): void {
  const own = node.cases;
  const { dtype, src } = node;
  need(node, node.shape.length === 0, "a tensor with dimensions cannot be part of a kernel");
  if (node.op === "STORE" || node.op === "LOOP" || node.op === "FOLD") needType(node, "the node", node, dtypes.void);
  if (node.op === "BUFFER" || node.op === "AFTER" || node.op === "STAGE") {
    need(node, dtype.kind === "pointer", () => `the node must be a pointer, but is ${dtype}`);
  }
  switch (own.op) {
    case "BUFFER":
      needSources(node, 0);
      break;
    case "RANGE":
      needSources(node, 1);
      need(node, isInteger(dtype) && isScalarType(dtype), () => `a range cannot be ${dtype}`);
      needType(node, "the extent", src[0], dtype);
      break;
    case "LOAD":
      needSources(node, 2, 3);
      needAccess(node, node, src[2]);
      break;
    case "STORE":
      needSources(node, 3, 4);
      needAccess(node, src[2], src[3]);
      break;
    case "AFTER": {
      needSources(node, 2);
      const [memory, range] = src;
      needType(node, "the buffer", memory, dtype);
      need(node, range.is("RANGE") && range.arg.kind === "ordered", "the second source must be an ordered range");
      break;
    }
    case "LOOP":
      needStatements(node, needRanges(node, own.arg.ranges));
      break;
    case "STAGE":
      needStatements(node, needRanges(node, own.arg.ranges));
      needSizes(node, [own.arg.length]);
      break;
    case "FOLD":
      needTerms(own, needRanges(node, own.arg.ranges));
      break;
    case "RESULT": {
      needSources(node, 1);
      const [fold] = src;
      need(node, fold.is("FOLD"), "the source must be a fold");
      const term = own.arg >= 0 ? fold.src[fold.arg.ranges + own.arg] : undefined;
      need(node, term !== undefined, () => `the fold has no term ${own.arg}`);
      needType(node, "the result", node, term.dtype);
      break;
    }
  }
}
