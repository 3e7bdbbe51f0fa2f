// Attention as two matmuls and a softmax, for when its weights themselves are needed: to drop some, for a mask's
// gradient, and for a second derivative.
import { type SizeLike, type Tensor, where } from "@weft/tensor";
import { positions } from "../shapes.js";
import { dropped } from "./dropout.js";

/** An attention whose query, key and value have one batch. */
export interface Attention {
  readonly query: Tensor;
  readonly key: Tensor;
  readonly value: Tensor;
  /** A bool mask is true where a query may attend to a key, and a float one is added to the scores. */
  readonly mask?: Tensor;
  readonly scale: number;
  /** Makes it causal: a query sees no further than so many keys past its own position. It is not negative. */
  readonly lead?: SizeLike;
}

/** The mask, if there is one, with the keys that lie beyond the lead hidden too. */
export function wholeMask({ query, key, mask, lead }: Attention): Tensor | undefined {
  if (lead === undefined) return mask;
  const [rows, columns] = [0, 1].map((axis) => positions(query.device, [query.size(-2), key.size(-2)], axis));
  const isSeen = columns.le(lead === 0 ? rows : rows.add(lead));
  if (!mask) return isSeen;
  return mask.dtype.kind === "bool" ? mask.logicalAnd(isSeen) : where(isSeen, mask, -Infinity);
}

function weightsOf(attention: Attention): Tensor {
  const scores = attention.query.matmul(attention.key.transpose(-1, -2)).mul(attention.scale);
  const mask = wholeMask(attention);
  if (!mask) return scores.softmax(-1);
  if (!attention.mask) return where(mask, scores, -Infinity).softmax(-1);
  const isBool = mask.dtype.kind === "bool";
  // A query with no key to attend to gets zeros. It is unmasked on the way, so that no NaN reaches a gradient.
  const isBlind = (isBool ? mask : mask.ne(-Infinity)).any(-1, { keepdim: true }).logicalNot();
  const masked = isBool
    ? where(mask.logicalOr(isBlind), scores, -Infinity)
    : scores.add(where(isBlind, 0, mask.to(scores.dtype)));
  return where(isBlind, 0, masked.softmax(-1));
}

/** The result, with each weight dropped with some probability. */
export const composedAttention = (attention: Attention, dropoutP: number): Tensor =>
  dropped(weightsOf(attention), dropoutP).matmul(attention.value);

/** The gradients of the query, key and value, given the result's. */
export function composedGradients(attention: Attention, grad: Tensor): Tensor[] {
  const { query, key, value, scale } = attention;
  const weights = weightsOf(attention);
  const ofWeights = grad.matmul(value.transpose(-1, -2));
  const ofScores = weights.mul(ofWeights.sub(ofWeights.mul(weights).sum(-1, { keepdim: true }))).mul(scale);
  return [ofScores.matmul(key), ofScores.transpose(-1, -2).matmul(query), weights.transpose(-1, -2).matmul(grad)];
}
