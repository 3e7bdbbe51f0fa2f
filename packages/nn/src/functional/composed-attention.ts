// Attention as two matmuls and a softmax. It keeps every score, and works on every device, in every type, and to any
// order of derivative.
import { type Tensor, where } from "@weft/tensor";
import { positions } from "../shapes.js";
import { dropped } from "./dropout.js";

/** An attention whose shapes have been checked. */
export interface Attention {
  readonly query: Tensor;
  readonly key: Tensor;
  readonly value: Tensor;
  /** A bool mask is true where a query may attend to a key, and a float one is added to the scores. */
  readonly mask?: Tensor;
  /** The result's shape, without its last two sizes. */
  readonly batch: readonly number[];
  readonly scale: number;
  /** Makes it causal: a query sees no further than so many keys past its own position. It is not negative. */
  readonly lead?: number;
  /** Whether each head of the keys and values serves several consecutive heads of the query. */
  readonly isGrouped?: boolean;
}

const headsOf = ({ shape }: Tensor): number => shape[shape.length - 3];

/** A key or a value, with a head for each of the query's. */
function shared(x: Tensor, { query, isGrouped }: Attention): Tensor {
  if (!isGrouped) return x;
  return x
    .unsqueeze(-3)
    .expand(x.shape.toSpliced(-2, 0, headsOf(query) / headsOf(x)))
    .reshape(x.shape.with(-3, headsOf(query)));
}

/** Sums a gradient over the heads of the query that share each head of `x`. */
export function sumOverGroups(grad: Tensor, x: Tensor, query: Tensor): Tensor {
  if (headsOf(x) === headsOf(query)) return grad;
  return grad.reshape(grad.shape.toSpliced(-3, 1, headsOf(x), headsOf(query) / headsOf(x))).sum(-3);
}

function maskedWeights(scores: Tensor, mask: Tensor): Tensor {
  const isBool = mask.dtype.kind === "bool";
  // A query with no key to attend to gets zeros. It is unmasked on the way, so that no NaN reaches a gradient.
  const isBlind = (isBool ? mask : mask.ne(-Infinity)).any(-1, { keepdim: true }).logicalNot();
  const masked = isBool
    ? where(mask.logicalOr(isBlind), scores, -Infinity)
    : scores.add(where(isBlind, 0, mask.to(scores.dtype)));
  return where(isBlind, 0, masked.softmax(-1));
}

function weightsOf(attention: Attention): Tensor {
  const { query, key, mask, scale, lead } = attention;
  const scores = query.matmul(shared(key, attention).transpose(-1, -2)).mul(scale);
  if (lead === undefined) return mask ? maskedWeights(scores, mask) : scores.softmax(-1);
  const [rows, columns] = [0, 1].map((axis) => positions(scores.device, scores.shape.slice(-2), axis));
  const isSeen = columns.le(lead > 0 ? rows.add(lead) : rows);
  if (!mask) return where(isSeen, scores, -Infinity).softmax(-1);
  return maskedWeights(scores, mask.dtype.kind === "bool" ? mask.logicalAnd(isSeen) : where(isSeen, mask, -Infinity));
}

/** The result, with each weight dropped with some probability. */
export const composedAttention = (attention: Attention, dropoutP: number): Tensor =>
  dropped(weightsOf(attention), dropoutP).matmul(shared(attention.value, attention));

/** The gradients of the query, key and value for each entry of the batch, given the result's. */
export function composedGradients(attention: Attention, grad: Tensor): Tensor[] {
  const { query, scale } = attention;
  const [key, value] = [attention.key, attention.value].map((x) => shared(x, attention));
  const weights = weightsOf(attention);
  const ofWeights = grad.matmul(value.transpose(-1, -2));
  const ofScores = weights.mul(ofWeights.sub(ofWeights.mul(weights).sum(-1, { keepdim: true }))).mul(scale);
  return [ofScores.matmul(key), ofScores.transpose(-1, -2).matmul(query), weights.transpose(-1, -2).matmul(grad)];
}
