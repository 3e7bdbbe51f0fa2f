import { full, ShapeError, type Tensor } from "@weft/tensor";
import {
  assertNoExtra,
  centreOf,
  composite,
  flag,
  leastOf,
  provisionally,
  readOptions,
  realNumber,
  requireSizes,
  sizeProduct,
  workingType,
} from "@weft/tensor/extend";
import { upTo } from "../shapes.js";
import { affine, assertShapes, channelShape, type NormOptions, standardise } from "./normalization.js";

/** The options of `batchNorm`. */
export interface BatchNormOptions extends NormOptions {
  /** Uses the batch's own statistics, and moves the running ones towards them. It is false unless given. */
  readonly training?: boolean;
  /** How far they move, as a number or a tensor of no dimensions: 0.1 unless given. */
  readonly momentum?: number | Tensor;
}

function track(x: Tensor, axes: readonly number[], running: readonly Tensor[], momentum: number | Tensor): void {
  const count = sizeProduct(axes.map((axis) => x.size(axis)));
  // The same nodes as in the body of the norm, so that they are computed once.
  const mean = centreOf(x, axes);
  const variance = x.sub(mean).square().mean(axes, { keepdim: true });
  const unbiased =
    typeof count === "number" ? variance.mul(count / (count - 1)) : variance.mul(count).div(count.sub(1));
  const kept = typeof momentum === "number" ? 1 - momentum : momentum.neg().add(1);
  for (const [i, seen] of [mean, unbiased].entries()) {
    const moved = running[i].to(x.dtype).mul(kept).add(seen.flatten().mul(momentum));
    // An empty batch leaves them alone.
    running[i].copy_(leastOf(count) > 0 ? moved : moved.where(full([], count, { device: x.device }).gt(0), running[i]));
  }
}

/**
 * Shifts and scales each channel of [batch, channels, ...] to mean 0 and variance 1. In training the running statistics
 * may be null, and otherwise they are updated in place.
 */
export function batchNorm(
  x: Tensor,
  runningMean: Tensor | null,
  runningVar: Tensor | null,
  options?: BatchNormOptions,
): Tensor {
  assertNoExtra("batchNorm", arguments, 4);
  const name = "batchNorm";
  const read = readOptions(name, options, ["weight", "bias", "training", "momentum", "eps"]);
  const { weight, bias, momentum = 0.1, eps = 1e-5 } = read;
  const [shape, isTraining] = [channelShape(name, x), flag(name, "training", read.training)];
  assertShapes(name, x, [shape[0]], { "running mean": runningMean, "running variance": runningVar, weight, bias });
  realNumber(name, "eps", eps, 0);
  if (typeof momentum === "object") assertShapes(name, x, [], { momentum });
  else realNumber(name, "momentum", momentum);
  const running = [runningMean, runningVar].filter((given) => !!given);
  if (running.length === 1 || (running.length === 0 && !isTraining)) {
    throw new TypeError(`${name}: give both runningMean and runningVar; only in training may both be null`);
  }
  const axes = upTo(x.shape.length).toSpliced(1, 1);
  const count = sizeProduct(x.size().toSpliced(1, 1));
  const refusal = (): Error =>
    new ShapeError(`${name}: training needs more than one value for each channel, but the input is a ${x}`);
  if (isTraining) requireSizes(count, "!=", 1, refusal);
  return composite(() => {
    const input = x.to(workingType(x.dtype));
    if (isTraining) {
      const result = affine(standardise(name, input, axes, eps), shape, read).to(x.dtype);
      if (running.length === 0 || count === 0) return result;
      return provisionally(result, running, () => track(input, axes, running, momentum));
    }
    const [mean, variance] = running.map((statistic) => statistic.to(input.dtype).reshape(shape));
    return affine(input.sub(mean).mul(variance.add(eps).rsqrt()), shape, read).to(x.dtype);
  });
}
