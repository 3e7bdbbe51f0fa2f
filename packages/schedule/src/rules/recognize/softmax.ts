// Softmax and its logarithm, written out with or without taking the greatest element away.
import { UOp } from "@weft/uop";
import type { Surroundings } from "../surroundings.js";
import { linesUp, quotientsOf, reductionOf, type Statistic, sameAxes, subtractedIn, unreshaped } from "./statistics.js";

/** The exponents and the axes, if a node sums exponentials. */
function exponentsOf(total: UOp): Statistic | undefined {
  const sum = reductionOf(total, "sum");
  return sum?.x.op === "EXP" ? { x: sum.x.src[0], axes: sum.axes } : undefined;
}

function softmaxOf(
  root: UOp,
  { x: exponents, axes }: Statistic,
  isLog: boolean,
  { isPrivate }: Surroundings,
): UOp | undefined {
  const peak = subtractedIn(exponents, (node) => reductionOf(node, "max"));
  const x = peak && sameAxes(exponents, peak.axes, axes) ? peak.x : exponents;
  return isPrivate(root, [x]) ? UOp.of("COMPOSITE", root.dtype, [x], { kind: "softmax", axes, isLog }) : undefined;
}

/** `exp(x) / sum(exp(x))`. */
export function recognizeSoftmax(root: UOp, surroundings: Surroundings): UOp | undefined {
  for (const { dividend, aligned, divisor } of quotientsOf(root)) {
    const exponents = dividend.op === "EXP" ? exponentsOf(divisor) : undefined;
    if (exponents?.x === dividend.src[0] && exponents && linesUp(aligned, exponents)) {
      return softmaxOf(root, exponents, false, surroundings);
    }
  }
  return undefined;
}

/** `x - log(sum(exp(x)))`. */
export function recognizeLogSoftmax(root: UOp, surroundings: Surroundings): UOp | undefined {
  const exponents = subtractedIn(root, (aligned) => {
    const log = unreshaped(aligned);
    return log.op === "LOG" ? exponentsOf(log.src[0]) : undefined;
  });
  return exponents && softmaxOf(root, exponents, true, surroundings);
}
