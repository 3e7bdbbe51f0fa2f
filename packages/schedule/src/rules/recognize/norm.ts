// Layer and RMS norms, written out: a tensor, or its deviation from its mean, over the root of a mean square plus eps.
import { convert } from "@weft/dtype";
import { simplify } from "@weft/symbolic";
import { type Size, UOp } from "@weft/uop";
import { elementsOf } from "@weft/uop/internal";
import type { Surroundings } from "../surroundings.js";
import { linesUp, quotientsOf, reductionOf, type Statistic, sameAxes, subtractedIn, unreshaped } from "./statistics.js";

/** Whether a float is a count of elements, which may be an expression. */
function isCount(node: UOp, count: Size): boolean {
  if (typeof count === "number") return node.value === convert(node.dtype, count);
  const [whole] = node.op === "CAST" ? node.src : [];
  const [size] = whole?.op === "CAST" && whole.dtype.kind === "signed" && whole.dtype.bits >= 32 ? whole.src : [];
  return size?.dtype.kind === "index" && simplify(size.sub(count)).value === 0;
}

/** The mean that a node is: a sum over its count, a sum times the reciprocal of that, or the mean within a variance. */
function meanOf(given: UOp): Statistic | undefined {
  const node = unreshaped(given);
  if (node.is("COMPOSITE")) return node.arg.kind === "centre" ? { x: node.src[0], axes: node.arg.axes } : undefined;
  for (const side of node.op === "MUL" ? [0, 1] : node.op === "DIV" ? [0] : []) {
    const sum = reductionOf(node.src[side], "sum");
    if (!sum) continue;
    const count = elementsOf(sum.axes.map((axis) => sum.x.shape[axis]));
    const other = node.src[1 - side];
    if (node.op === "DIV") return isCount(other, count) ? sum : undefined;
    return typeof count === "number" && other.value === convert(node.dtype, 1 / count) ? sum : undefined;
  }
  return undefined;
}

function squaredIn({ op, src: [a, b] }: UOp): UOp | undefined {
  return (op === "MUL" && a === b) || (op === "POW" && b.value === 2) ? a : undefined;
}

/** What is squared, the axes and eps, if a node is `sqrt(mean(x * x) + eps)`. */
function rootMeanSquareOf({ op, src }: UOp): (Statistic & { readonly eps: UOp }) | undefined {
  const sum = op === "SQRT" || (op === "POW" && src[1].value === 0.5) ? unreshaped(src[0]) : undefined;
  for (const side of sum?.op === "ADD" ? [0, 1] : []) {
    const [mean, eps] = [sum && meanOf(sum.src[side]), sum?.src[1 - side]];
    const x = mean && squaredIn(mean.x);
    if (x && eps?.shape.length === 0) return { x, axes: mean.axes, eps };
  }
  return undefined;
}

/** The tensor from which a node takes its mean over the axes. */
function centredIn(node: UOp, axes: readonly number[]): UOp | undefined {
  const mean = subtractedIn(node, meanOf);
  return mean && sameAxes(node, mean.axes, axes) ? mean.x : undefined;
}

/** `deviation / sqrt(mean(deviation * deviation) + eps)`, perhaps with a weight that is multiplied in before dividing. */
export function recognizeNorm(root: UOp, { isPrivate }: Surroundings): UOp | undefined {
  for (const { dividend, aligned, divisor } of quotientsOf(root)) {
    const spread = rootMeanSquareOf(divisor);
    if (!spread || !linesUp(aligned, spread)) continue;
    const { axes, eps } = spread;
    // The variance may take the mean away in a node of its own.
    const centred = centredIn(spread.x, axes);
    const isDeviation = (node: UOp): boolean => node === spread.x || (!!centred && centredIn(node, axes) === centred);
    const factors = dividend.op === "MUL" && !isDeviation(dividend) ? dividend.src : [dividend];
    const position = factors.findIndex(isDeviation);
    const x = centred ?? spread.x;
    const weights = factors.toSpliced(position, 1);
    if (position < 0 || !isPrivate(root, [x, eps, ...weights])) continue;
    const normal = UOp.of("COMPOSITE", root.dtype, [x, eps], { kind: "normalize", axes, isCentred: !!centred });
    return weights.length > 0 ? normal.mul(weights[0]) : normal;
  }
  return undefined;
}
