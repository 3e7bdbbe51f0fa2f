// The pieces of which softmax and norms are written: reductions of a tensor that are broadcast back over it.
import type { UOp } from "@weft/uop";
import { elementsOf, sameArg } from "@weft/uop/internal";

/** A reduction of `x`. */
export interface Statistic {
  readonly x: UOp;
  readonly axes: readonly number[];
}

/** A tensor that has been divided by a smaller one. */
export interface Quotient {
  readonly dividend: UOp;
  /** The divisor as the broadcast takes it, and then without any reshapes. */
  readonly aligned: UOp;
  readonly divisor: UOp;
}

/** Dropping a reduced axis and putting it back changes no order, and so may come between any two steps on a statistic. */
export const unreshaped = (node: UOp): UOp => (node.op === "RESHAPE" ? node.src[0] : node);

/** What an operand repeats, if it is a broadcast or a scalar. */
export const repeatedBy = (node: UOp): UOp | undefined =>
  node.op === "EXPAND" ? node.src[0] : node.shape.length === 0 ? node : undefined;

/** Whether a broadcast of `aligned` gives each element of `x` the statistic of its own row. */
export function linesUp(aligned: UOp, { x, axes }: Statistic): boolean {
  const rows = x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
  return sameArg(aligned.shape, rows) || (aligned.shape.length === 0 && elementsOf(rows) === 1);
}

/** The ways in which a node is a quotient: as a division, or as a product with a reciprocal. */
export function quotientsOf({ op, src }: UOp): Quotient[] {
  const quotients: Quotient[] = [];
  for (const side of op === "MUL" ? [1, 0] : [1]) {
    const aligned = repeatedBy(src[side]);
    if (!aligned) continue;
    const operand = unreshaped(aligned);
    const isReciprocal = operand.op === "DIV" && operand.src[0].value === 1;
    if (op === "MUL" && !isReciprocal) continue;
    quotients.push({ dividend: src[1 - side], aligned, divisor: op === "MUL" ? unreshaped(operand.src[1]) : operand });
  }
  return quotients;
}

/** The reduction that a node is, if it has that reducer. */
export function reductionOf(given: UOp, reducer: "sum" | "max"): Statistic | undefined {
  const node = unreshaped(given);
  return node.is("REDUCE") && node.arg.reducer === reducer ? { x: node.src[0], axes: node.arg.axes } : undefined;
}

/** The statistic that a node takes from each element of a tensor, if `statisticOf` knows it. */
export function subtractedIn(node: UOp, statisticOf: (node: UOp) => Statistic | undefined): Statistic | undefined {
  const aligned = node.op === "SUB" ? repeatedBy(node.src[1]) : undefined;
  const statistic = aligned && statisticOf(aligned);
  return statistic?.x === node.src[0] && aligned && linesUp(aligned, statistic) ? statistic : undefined;
}

/** Whether two lists of axes of a tensor take in the same elements. An axis of size 1 makes no difference. */
export const sameAxes = ({ shape }: UOp, a: readonly number[], b: readonly number[]): boolean =>
  shape.every((size, axis) => size === 1 || a.includes(axis) === b.includes(axis));
