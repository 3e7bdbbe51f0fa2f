// Losses over classes, which lie along dimension 1, or along 0 for a single sample.
import { DTypeError, full, ShapeError, type SizeLike, type Tensor, where } from "@weft/tensor";
import {
  assertKind,
  assertNoExtra,
  assertSameType,
  checkedIndices,
  choice,
  composite,
  deviceOf,
  gatherAlong,
  readOptions,
  realNumber,
  requireShape,
  show,
  sizeProduct,
  wholeNumber,
  workingType,
} from "@weft/tensor/extend";

/** The options of every loss. */
export interface LossOptions {
  /** How the samples' losses combine: "mean" unless given. */
  readonly reduction?: "none" | "mean" | "sum";
}

/** The options of `nllLoss`. */
export interface NllLossOptions extends LossOptions {
  /** A weight for each class. The mean divides by the total weight of the targets. */
  readonly weight?: Tensor | null;
  /** A target that counts for nothing: -100 unless given. */
  readonly ignoreIndex?: number;
}

/** The options of `crossEntropy`. */
export interface CrossEntropyOptions extends NllLossOptions {
  /** The share of each target that is spread evenly over all classes. */
  readonly labelSmoothing?: number;
}

/** Reduces the losses as the options say. */
export function combine(
  name: string,
  losses: Tensor,
  { reduction = "mean" }: LossOptions,
  totalWeight?: Tensor,
): Tensor {
  if (choice(name, "reduction", reduction, ["none", "mean", "sum"]) === "none") return losses;
  return reduction === "sum" ? losses.sum() : losses.sum().div(totalWeight ?? sizeProduct(losses.size()));
}

/** The axis of the classes. Throws unless the tensors are usable, and the weight has an element for each class. */
function classAxis(name: string, x: Tensor, target: Tensor, weight: Tensor | undefined): number {
  deviceOf(name, [x, target]);
  assertKind(name, "the input", x, "float");
  assertSameType(name, x, weight);
  if (x.shape.length === 0) throw new ShapeError(`${name}: the input needs a dim of classes, but is a ${x}`);
  const axis = x.shape.length === 1 ? 0 : 1;
  const classes = x.size(axis);
  const refusal = (): Error =>
    new ShapeError(`${name}: ${classes} classes need as many weights, but the weight is ${show(weight?.shape)}`);
  if (weight) requireShape(weight.size(), [classes], refusal);
  return axis;
}

function weighted(scores: Tensor, axis: number, weight: Tensor | null | undefined): Tensor {
  return weight ? scores.mul(weight.reshape(scores.size().map((size, other) => (other === axis ? size : 1)))) : scores;
}

/** `amount / count`. For a dynamic count it is a tensor of no dimensions, with the dtype and device of another. */
const shareOf = (amount: number, count: SizeLike, { dtype, device }: Tensor): number | Tensor =>
  typeof count === "number" ? amount / count : full([], amount, { dtype, device }).div(count);

function classLoss(
  name: string,
  logProbabilities: Tensor,
  axis: number,
  target: Tensor,
  options: CrossEntropyOptions,
): Tensor {
  const { weight, ignoreIndex = -100, labelSmoothing = 0 } = options;
  const shape = logProbabilities.size();
  const [classes, samples] = [shape[axis], shape.toSpliced(axis, 1)];
  assertKind(name, "the target", target, "integer");
  const refusal = (): Error =>
    new ShapeError(
      `${name}: the input ${show(shape)} needs a target of shape ${show(samples)}, not ${show(target.shape)}`,
    );
  requireShape(target.size(), samples, refusal);
  const counts = target.ne(wholeNumber(name, "ignoreIndex", ignoreIndex));
  const message = `${name}: a target is out of range; it must be at least 0 and below ${classes}, or be ${ignoreIndex}`;
  const labels = checkedIndices(target, classes, message, counts);
  const picked = gatherAlong(logProbabilities, axis, labels.unsqueeze(axis)).squeeze(axis);
  const weights = weight && gatherAlong(weight, 0, labels.flatten()).reshape(samples).to(picked.dtype);
  let likelihood = weights ? picked.mul(weights) : picked;
  if (labelSmoothing > 0) {
    const everyClass = weighted(logProbabilities, axis, weight).sum(axis);
    likelihood = likelihood.mul(1 - labelSmoothing).add(everyClass.mul(shareOf(labelSmoothing, classes, everyClass)));
  }
  return combine(
    name,
    where(counts, likelihood.neg(), 0),
    options,
    (weights ? where(counts, weights, 0) : counts).sum(),
  );
}

function probabilityLoss(logProbabilities: Tensor, axis: number, target: Tensor, options: CrossEntropyOptions): Tensor {
  const { weight, ignoreIndex = -100, labelSmoothing = 0 } = options;
  const shape = logProbabilities.size();
  const refusal = (): Error =>
    new DTypeError(
      `crossEntropy: the target is a ${target}, but must be integer classes, or probabilities of shape ${show(shape)}`,
    );
  requireShape(target.size(), shape, refusal);
  if (ignoreIndex >= 0)
    throw new RangeError(`crossEntropy: ignoreIndex ${ignoreIndex} needs classes, not probabilities`);
  const given = target.to(logProbabilities.dtype);
  const wanted =
    labelSmoothing > 0 ? given.mul(1 - labelSmoothing).add(shareOf(labelSmoothing, shape[axis], given)) : given;
  return combine("crossEntropy", weighted(logProbabilities.mul(wanted), axis, weight).sum(axis).neg(), options);
}

/** The negative log-probability of each target class, given log-probabilities of shape [batch, classes, ...]. */
export function nllLoss(x: Tensor, target: Tensor, options?: NllLossOptions): Tensor {
  assertNoExtra("nllLoss", arguments, 3);
  const read = readOptions("nllLoss", options, ["weight", "ignoreIndex", "reduction"]);
  const axis = classAxis("nllLoss", x, target, read.weight);
  return composite(() => classLoss("nllLoss", x.to(workingType(x.dtype)), axis, target, read).to(x.dtype));
}

/** `nllLoss` of the `logSoftmax` of logits. A float target, of the logits' shape, holds probabilities instead of classes. */
export function crossEntropy(x: Tensor, target: Tensor, options?: CrossEntropyOptions): Tensor {
  assertNoExtra("crossEntropy", arguments, 3);
  const name = "crossEntropy";
  const read = readOptions(name, options, ["weight", "ignoreIndex", "reduction", "labelSmoothing"]);
  const axis = classAxis(name, x, target, read.weight);
  realNumber(name, "labelSmoothing", read.labelSmoothing ?? 0, 0, 1);
  return composite(() => {
    const logProbabilities = x.to(workingType(x.dtype)).logSoftmax(axis);
    if (target.dtype.kind === "float") return probabilityLoss(logProbabilities, axis, target, read).to(x.dtype);
    return classLoss(name, logProbabilities, axis, target, read).to(x.dtype);
  });
}
