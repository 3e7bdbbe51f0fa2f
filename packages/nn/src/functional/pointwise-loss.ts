// Losses that compare each element with its own target.
import { DTypeError, ShapeError, type Tensor, where } from "@weft/tensor";
import {
  assertBroadcastsTo,
  assertNoExtra,
  broadcastShape,
  composite,
  deviceOf,
  elementwise,
  flag,
  type Pointwise,
  readOptions,
  realNumber,
  rejectIf,
  requireShape,
  resultType,
  show,
  workingType,
} from "@weft/tensor/extend";
import { logsigmoid } from "./activation.js";
import { combine, type LossOptions } from "./loss.js";

function compare(
  name: string,
  x: Tensor,
  target: Tensor,
  options: LossOptions,
  loss: (x: Tensor, target: Tensor) => Tensor,
): Tensor {
  deviceOf(name, [x, target]);
  broadcastShape(name, [x.size(), target.size()]);
  const dtype = resultType(name, [x, target]);
  if (dtype.kind !== "float") throw new DTypeError(`${name}: neither a ${x} nor a ${target} is float`);
  const working = workingType(dtype);
  return composite(() => combine(name, loss(x.to(working), target.to(working)), options).to(dtype));
}

/** The squared difference between `x` and the target, which broadcast together. */
export function mseLoss(x: Tensor, target: Tensor, options?: LossOptions): Tensor {
  assertNoExtra("mseLoss", arguments, 3);
  return compare("mseLoss", x, target, readOptions("mseLoss", options, ["reduction"]), (a, b) => a.sub(b).square());
}

/** The absolute difference between `x` and the target, which broadcast together. */
export function l1Loss(x: Tensor, target: Tensor, options?: LossOptions): Tensor {
  assertNoExtra("l1Loss", arguments, 3);
  return compare("l1Loss", x, target, readOptions("l1Loss", options, ["reduction"]), (a, b) => a.sub(b).abs());
}

function huber(difference: Tensor, delta: number): Tensor {
  const isNear = difference.abs().lt(delta);
  return where(
    isNear,
    where(isNear, difference, 0).square().mul(0.5),
    difference
      .abs()
      .sub(delta / 2)
      .mul(delta),
  );
}

/** Half the squared difference up to `delta`, which is 1 unless given, and a straight line beyond. */
export function huberLoss(x: Tensor, target: Tensor, options?: LossOptions & { readonly delta?: number }): Tensor {
  assertNoExtra("huberLoss", arguments, 3);
  const read = readOptions("huberLoss", options, ["reduction", "delta"]);
  const delta = realNumber("huberLoss", "delta", read.delta ?? 1, 0);
  if (delta === 0) throw new RangeError("huberLoss: delta must be above 0");
  return compare("huberLoss", x, target, read, (a, b) => huber(a.sub(b), delta));
}

/** `l1Loss` with its kink rounded off within `beta`, which is 1 unless given. */
export function smoothL1Loss(x: Tensor, target: Tensor, options?: LossOptions & { readonly beta?: number }): Tensor {
  assertNoExtra("smoothL1Loss", arguments, 3);
  const read = readOptions("smoothL1Loss", options, ["reduction", "beta"]);
  const beta = realNumber("smoothL1Loss", "beta", read.beta ?? 1, 0);
  return compare("smoothL1Loss", x, target, read, (a, b) =>
    beta > 0 ? huber(a.sub(b), beta).div(beta) : a.sub(b).abs(),
  );
}

/** The options of `binaryCrossEntropy`. */
export interface BinaryLossOptions extends LossOptions {
  /** Scales each element's loss. It broadcasts to the input. */
  readonly weight?: Tensor | null;
}

/** The options of `binaryCrossEntropyWithLogits`. */
export interface LogitLossOptions extends BinaryLossOptions {
  /** Scales the loss of the positive targets. It broadcasts to the input. */
  readonly posWeight?: Tensor | null;
}

function binaryLoss(
  name: string,
  x: Tensor,
  target: Tensor,
  options: LogitLossOptions,
  loss: (x: Tensor, target: Tensor) => Tensor,
): Tensor {
  const { weight, posWeight } = options;
  deviceOf(name, [x, target, ...[weight, posWeight].filter((given) => !!given)]);
  const refusal = (): Error =>
    new ShapeError(`${name}: the target ${show(target.shape)} must have the input's shape ${show(x.shape)}`);
  requireShape(x.size(), target.size(), refusal);
  if (weight) assertBroadcastsTo(name, "the weight", weight, x.shape);
  if (posWeight) assertBroadcastsTo(name, "posWeight", posWeight, x.shape);
  return compare(name, x, target, options, (a, b) => (weight ? loss(a, b).mul(weight) : loss(a, b)));
}

/** `binaryCrossEntropy` of the sigmoid of `x`, which stays accurate for logits of any size. */
export function binaryCrossEntropyWithLogits(x: Tensor, target: Tensor, options?: LogitLossOptions): Tensor {
  assertNoExtra("binaryCrossEntropyWithLogits", arguments, 3);
  const name = "binaryCrossEntropyWithLogits";
  const read = readOptions(name, options, ["weight", "posWeight", "reduction"]);
  return binaryLoss(name, x, target, read, (logit, wanted) => {
    const positive = read.posWeight ? wanted.mul(read.posWeight) : wanted;
    return wanted
      .sub(1)
      .mul(logsigmoid(logit.neg()))
      .sub(positive.mul(logsigmoid(logit)));
  });
}

// As in PyTorch, a logarithm stops at -100 and the divisor at 1e-12, so that certainty gives finite numbers.
const logOf = (p: Tensor): Tensor => p.log().clamp(-100);
const logOfRest = (p: Tensor): Tensor => p.neg().log1p().clamp(-100);
const entropy: Pointwise = {
  value: (p, wanted) =>
    wanted
      .sub(1)
      .mul(logOfRest(p))
      .sub(wanted.mul(logOf(p))),
  partials: [
    (g, [p, wanted]) => g.mul(p.sub(wanted)).div(p.neg().add(1).mul(p).clamp(1e-12)),
    (g, [p]) => g.mul(p.neg().log1p().sub(p.log())),
  ],
};

/** `p`, but if it or the target has an element outside 0 to 1, reading the loss or its gradient rejects. */
function probabilities(name: string, p: Tensor, target: Tensor): Tensor {
  const isInside = (x: Tensor): Tensor => x.ge(0).logicalAnd(x.le(1));
  const failure = {
    type: RangeError,
    message: `${name}: each element of the input and the target must be from 0 to 1`,
  };
  return rejectIf(p, isInside(p).logicalAnd(isInside(target)).logicalNot().any(), failure);
}

/** The cross entropy between probabilities and their targets. If one is outside 0 to 1, the read rejects. */
export function binaryCrossEntropy(x: Tensor, target: Tensor, options?: BinaryLossOptions): Tensor {
  assertNoExtra("binaryCrossEntropy", arguments, 3);
  const name = "binaryCrossEntropy";
  const read = readOptions(name, options, ["weight", "reduction"]);
  return binaryLoss(name, x, target, read, (p, wanted) =>
    elementwise(name, entropy, p.dtype, [probabilities(name, p, wanted), wanted]),
  );
}

/** The options of `klDiv`. */
export interface KlDivOptions {
  /** "mean" unless given. "batchmean", the sum over the first size, is the divergence as mathematics defines it. */
  readonly reduction?: LossOptions["reduction"] | "batchmean";
  /** Whether the target holds logarithms too. */
  readonly logTarget?: boolean;
}

/** The Kullback-Leibler divergence of log-probabilities `x` from the target's probabilities. */
export function klDiv(x: Tensor, target: Tensor, options?: KlDivOptions): Tensor {
  assertNoExtra("klDiv", arguments, 3);
  const { reduction, logTarget } = readOptions("klDiv", options, ["reduction", "logTarget"]);
  const [isLogarithm, isPerSample] = [flag("klDiv", "logTarget", logTarget), reduction === "batchmean"];
  return compare("klDiv", x, target, { reduction: reduction === "batchmean" ? "sum" : reduction }, (a, b) => {
    const terms = isLogarithm ? b.exp().mul(b.sub(a)) : b.mul(where(b.eq(0), 1, b).log().sub(a));
    return isPerSample ? terms.div(x.size()[0] ?? 1) : terms;
  });
}
