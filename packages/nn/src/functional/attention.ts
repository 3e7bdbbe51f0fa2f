import { DTypeError, ShapeError, type Tensor, where } from "@weft/tensor";
import {
  assertBroadcastsTo,
  assertKind,
  assertSameType,
  broadcastShape,
  composite,
  deviceOf,
  flag,
  positions,
  readOptions,
  realNumber,
  show,
  workingType,
} from "@weft/tensor/internal";
import { dropped } from "./dropout.js";

/** The options of `scaledDotProductAttention`. */
export interface AttentionOptions {
  /** A bool mask is true where a query may attend to a key, and a float one is added to the scores. */
  readonly attnMask?: Tensor | null;
  /** The probability with which each attention weight is dropped. */
  readonly dropoutP?: number;
  /** Lets each query attend only to the keys up to its own position. */
  readonly isCausal?: boolean;
  /** Multiplies the scores: one over the square root of the query's width unless given. */
  readonly scale?: number | null;
  /** Lets each head of the keys and values serve several consecutive heads of the query. */
  readonly enableGqa?: boolean;
}

const NAME = "scaledDotProductAttention";

function shareHeads(x: Tensor, query: Tensor): Tensor {
  const [heads, wanted] = [x.shape.at(-3), query.shape.at(-3)];
  if (!heads || wanted === undefined || wanted % heads !== 0) {
    throw new ShapeError(
      `${NAME}: the heads of ${show(x.shape)} do not divide those of the query ${show(query.shape)}`,
    );
  }
  return x
    .unsqueeze(-3)
    .expand(x.shape.toSpliced(-2, 0, wanted / heads))
    .reshape(x.shape.with(-3, wanted));
}

function maskedWeights(scores: Tensor, mask: Tensor): Tensor {
  assertBroadcastsTo(NAME, "attnMask", mask, scores.shape);
  if (mask.dtype.kind !== "bool" && mask.dtype.kind !== "float") {
    throw new DTypeError(`${NAME}: attnMask must be bool or float, but is a ${mask}`);
  }
  const isBool = mask.dtype.kind === "bool";
  // A query with no key to attend to gets zeros. It is unmasked on the way, so that no NaN reaches a gradient.
  const isBlind = (isBool ? mask : mask.ne(-Infinity)).any(-1, { keepdim: true }).logicalNot();
  const masked = isBool
    ? where(mask.logicalOr(isBlind), scores, -Infinity)
    : scores.add(where(isBlind, 0, mask.to(scores.dtype)));
  return where(isBlind, 0, masked.softmax(-1));
}

function causal(scores: Tensor): Tensor {
  const matrix = scores.shape.slice(-2);
  return where(positions(scores.device, matrix, 1).le(positions(scores.device, matrix, 0)), scores, -Infinity);
}

/** `softmax(query @ keyᵀ * scale) @ value`, over the last two dimensions, which are position and width. */
export function scaledDotProductAttention(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  options?: AttentionOptions,
): Tensor {
  const read = readOptions(NAME, options, ["attnMask", "dropoutP", "isCausal", "scale", "enableGqa"]);
  const { attnMask } = read;
  deviceOf(NAME, attnMask === undefined ? [query, key, value] : [query, key, value, attnMask]);
  assertSameType(NAME, query, key, value);
  assertKind(NAME, "the query", query, "float");
  const refusal = `${NAME}: the query ${show(query.shape)}, key ${show(key.shape)} and value ${show(value.shape)}`;
  const width = query.shape[query.shape.length - 1];
  if (
    [query, key, value].some(({ shape }) => shape.length < 2) ||
    key.shape.at(-1) !== width ||
    key.shape.at(-2) !== value.shape.at(-2)
  ) {
    throw new ShapeError(`${refusal} are not [..., L, E], [..., S, E] and [..., S, V]`);
  }
  const [isCausal, isGrouped] = [flag(NAME, "isCausal", read.isCausal), flag(NAME, "enableGqa", read.enableGqa)];
  if (isCausal && attnMask) throw new TypeError(`${NAME}: give isCausal or attnMask, not both`);
  const scale = realNumber(NAME, "scale", read.scale ?? 1 / Math.sqrt(width || 1));
  const dropoutP = realNumber(NAME, "dropoutP", read.dropoutP ?? 0, 0, 1);
  const working = workingType(query.dtype);
  return composite(() => {
    const [keys, values] = [key, value].map((x) => (isGrouped ? shareHeads(x, query) : x).to(working));
    const batches = [query, keys, values].map(({ shape }) => shape.slice(0, -2));
    broadcastShape(refusal, batches);
    const scores = query.to(working).matmul(keys.transpose(-1, -2)).mul(scale);
    const weights = attnMask ? maskedWeights(scores, attnMask) : (isCausal ? causal(scores) : scores).softmax(-1);
    return dropped(weights, dropoutP).matmul(values).to(query.dtype);
  });
}
