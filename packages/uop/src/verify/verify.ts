// The verifier. `UOp.of` checks nothing, so that building is cheap; this is where a malformed graph is caught.
import { convert, dtypes, type Scalar, vectorOf } from "@weft/dtype";
import { isDefinedOn } from "../alu.js";
import { VerifyError } from "../errors.js";
import { faultOfIntrinsic, signatureOf } from "../intrinsic.js";
import { isSteadyIndex } from "../limits.js";
import { type AluOp, arityOf, isAlu, isComparison, isKernelOp, Ops } from "../ops.js";
import { assertNode, type UOp } from "../uop.js";
import { need, needSources, needType } from "./check.js";
import { verifyComposite } from "./composite.js";
import { needCondition, verifyKernelOp } from "./kernel.js";
import { verifyRepeat } from "./repeat.js";
import { needShape, verifyTensorOp } from "./tensor.js";
import { isWorkgroupOp, verifyWorkgroupOp } from "./workgroup.js";

function needValue(node: UOp, value: Scalar): void {
  const { dtype } = node;
  need(node, dtype.kind !== "void" && dtype.kind !== "pointer", () => `a value cannot be ${dtype}`);
  const isNumber = dtype.kind === "index" ? Number.isSafeInteger(value) : /number|bigint/.test(typeof value);
  need(node, isNumber && Object.is(convert(dtype, value), value), () => `${value} is not a value of ${dtype}`);
}

function verifyArithmetic(node: UOp, op: AluOp): void {
  const { dtype, src } = node;
  needSources(node, arityOf(op));
  const from = src[op === "WHERE" ? 1 : 0].dtype;
  for (const type of [from, dtype]) need(node, isDefinedOn(op, type), () => `it is not defined on ${type}`);
  for (const operand of src.slice(op === "WHERE" ? 2 : 1)) needType(node, "each operand", operand, from);
  if (op === "CAST" || op === "BITCAST") {
    need(node, dtype.lanes === from.lanes, () => `${from} and ${dtype} differ in lanes`);
    need(node, op === "CAST" || dtype.bits === from.bits, () => `${from} and ${dtype} differ in width`);
  } else needType(node, "the result", node, isComparison(op) ? vectorOf(dtypes.bool, from.lanes) : from);
  if (op === "WHERE") needCondition(node, "the condition", src[0], dtype);
  needOneShape(node);
}

function needOneShape(node: UOp): void {
  for (const { shape } of node.src) if (shape.length > 0) needShape(node, "each operand's shape", shape, node.shape);
}

function verifyIntrinsic(node: UOp<"INTRINSIC">): void {
  const fault = faultOfIntrinsic(node.arg);
  need(node, !fault, fault ?? "");
  verify(node.arg.result);
  const types = signatureOf(node.arg, node.dtype.lanes);
  needSources(node, types.length - 1);
  for (const [i, source] of node.src.entries()) needType(node, `operand ${i}`, source, types[i]);
  needType(node, "the result", node, types[node.src.length]);
  needOneShape(node);
}

/** Checks one node, given that its sources are well formed. */
export function verifyNode(node: UOp): void {
  const { op, arg, dtype, src } = node.cases;
  need(node, Object.hasOwn(Ops, op), "there is no such operation");
  if (isAlu(op)) verifyArithmetic(node, op);
  else if (op === "CONST") {
    needSources(node, 0);
    needValue(node, arg);
  } else if (op === "VARIABLE") {
    needSources(node, src.length > 0 && dtype === dtypes.index ? 2 : 0);
    need(node, src.every(isSteadyIndex), "its limits must be index scalars that use no range");
    needValue(node, arg.min);
    needValue(node, arg.max);
    need(node, arg.min <= arg.max, () => `no value lies from ${arg.min} to ${arg.max}`);
  } else if (op === "VECTOR") {
    need(node, dtype.lanes > 1, () => `the result must be a vector, but is ${dtype}`);
    needSources(node, dtype.lanes);
    for (const lane of src) needType(node, "each lane", lane, dtype.element);
  } else if (op === "LANE") {
    needSources(node, 1);
    const from = src[0].dtype;
    need(
      node,
      from.lanes > 1 && Number.isInteger(arg) && arg >= 0 && arg < from.lanes,
      () => `${from} has no lane ${arg}`,
    );
    needType(node, "the result", node, from.element);
  } else if (op === "SINK") needType(node, "the node", node, dtypes.void);
  else if (node.is("INTRINSIC")) verifyIntrinsic(node);
  else if (node.is("COMPOSITE")) verifyComposite(node, verify);
  else if (node.is("REPEAT")) verifyRepeat(node, verify);
  else if (isKernelOp(op)) verifyKernelOp(node);
  else if (isWorkgroupOp(op)) verifyWorkgroupOp(node);
  else verifyTensorOp(node);
}

/** What else `verify` asks of a graph. */
export interface VerifyOptions {
  /** Each is given every node, once that node and its sources are known to be well formed, and returns its fault. */
  readonly checks?: readonly ((node: UOp) => string | undefined)[];
}

/**
 * Throws a `VerifyError`, which names the node and its fault, unless an expression, a tensor graph or a kernel is well
 * formed. An expression may use ranges that no loop binds; a LOOP or a SINK may not.
 */
export function verify(root: UOp, { checks = [] }: VerifyOptions = {}): void {
  assertNode(root, "verify");
  const named = new Map<string, UOp>();
  for (const node of root.toposort()) {
    verifyNode(node);
    for (const check of checks) {
      const fault = check(node);
      if (typeof fault === "string") throw new VerifyError(node, fault);
      if (fault !== undefined)
        throw new TypeError(`verify: a check must return a fault or undefined, but gave ${fault}`);
    }
    if (!node.is("VARIABLE") && !node.is("INPUT") && !node.is("BUFFER")) continue;
    const key = `${node.op} ${node.arg.name}`;
    const { dtype } = named.get(key) ?? node;
    need(node, dtype === node.dtype, () => `the name stands for both ${dtype} and ${node.dtype}`);
    named.set(key, node);
  }
  const isWhole = root.op === "LOOP" || root.op === "SINK";
  need(root, !isWhole || root.ranges.length === 0, () => `no loop binds the range ${root.ranges[0]}`);
}
