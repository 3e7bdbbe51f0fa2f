// Attention and its gradients, with every score written out. An algorithm that keeps fewer uses the same steps on blocks.
import { type DType, dtypes } from "@weft/dtype";
import { sizeNode } from "../kernel.js";
import type { Shape, Size } from "../ops.js";
import { broadcast, matrixProduct, reduced, transposed } from "../tensors.js";
import { UOp } from "../uop.js";
import type { Definition } from "./definition.js";
import type { Masking } from "./kinds.js";

/** The operands of an attention, by name, with its attributes. */
export interface Attention extends Masking {
  readonly query: UOp;
  readonly key: UOp;
  readonly value: UOp;
  readonly scale: UOp;
  readonly mask: UOp | undefined;
}

/** Names the operands of an attention. A gradient has these after its own. */
export function attentionOf([query, key, value, scale, mask]: readonly UOp[], masking: Masking): Attention {
  const { causal, hiddenScore, zeroesBlind } = masking;
  return { query, key, value, scale, mask, causal, hiddenScore, zeroesBlind };
}

/** How many queries or keys a tensor has. */
export const lengthOf = ({ shape }: UOp): Size => shape[shape.length - 2];

/** How many keys past its own position a query sees, if the attention is causal. */
export function leadOf({ query, key, causal }: Attention): Size | undefined {
  if (causal !== "end") return causal && 0;
  const [queries, keys] = [lengthOf(query), lengthOf(key)];
  return typeof keys === "number" && typeof queries === "number" ? keys - queries : sizeNode(keys).sub(queries);
}

/** Whether each key is at most `lead` past each query, in scores of some shape. */
export function causalMask(shape: Shape, lead: Size): UOp {
  const [queries, keys] = shape.slice(-2);
  const rows = UOp.of("IOTA", dtypes.int32, [], { size: queries }).reshape([queries, 1]);
  const columns = UOp.of("IOTA", dtypes.int32, [], { size: keys });
  const last = lead === 0 ? rows : rows.add(typeof lead === "number" ? lead : lead.cast(dtypes.int32));
  return broadcast(columns, shape).le(broadcast(last, shape));
}

/** The scores, from the products of queries and keys. The masks are laid out as those are. */
export function scoresOf(products: UOp, { scale, hiddenScore }: Attention, mask?: UOp, isSeen?: UOp): UOp {
  let scores = scale.value === 1 ? products : products.mul(scale);
  if (mask?.dtype === dtypes.bool) scores = mask.where(scores, hiddenScore ?? -Infinity);
  else if (mask) scores = scores.add(mask.cast(scores.dtype));
  return isSeen ? isSeen.where(scores, -Infinity) : scores;
}

/** The least finite number. No peak is less, so a hidden key's weight is 0, and not NaN, even if all are hidden. */
export const lowestOf = (dtype: DType): UOp =>
  UOp.const(dtype, dtype === dtypes.float64 ? -Number.MAX_VALUE : -3.4028234663852886e38);

/** The exponentials of scores less their peak. MIN changes nothing, and shows the compiler that none overflows. */
export const exponentials = (scores: UOp, peak: UOp): UOp =>
  UOp.of("EXP", scores.dtype, [scores.sub(broadcast(peak, scores.shape)).minimum(0)], "rough");

/** What scales each query's exponentials to its weights, given their total. */
export function factorOf(total: UOp, { zeroesBlind }: Attention): UOp {
  const inverse = UOp.const(total.dtype, 1).div(total);
  return zeroesBlind ? total.eq(0).where(0, inverse) : inverse;
}

/** Each query's weights, from its scores and the two numbers that the attention gave for it. */
export const weightsOf = (scores: UOp, peak: UOp, factor: UOp): UOp =>
  exponentials(scores, peak).mul(broadcast(factor, scores.shape));

/** The gradient of the products of queries and keys, from that of the weights. */
export const slopesOf = (weights: UOp, ofWeights: UOp, mean: UOp, { scale }: Attention): UOp =>
  weights.mul(ofWeights.sub(broadcast(mean, weights.shape))).mul(scale);

function allScores(attention: Attention): UOp {
  const { query, key, mask } = attention;
  const products = matrixProduct(query, transposed(key));
  const lead = leadOf(attention);
  const isSeen = lead === undefined ? undefined : causalMask(products.shape, lead);
  return scoresOf(products, attention, mask && broadcast(mask, products.shape), isSeen);
}

/** Attention, with each query's greatest score and the factor of its weights. */
export const attention: Definition<"attention"> = {
  operands: [4, 5],
  body(operands, attributes) {
    const own = attentionOf(operands, attributes);
    const scores = allScores(own);
    const axes = [scores.shape.length - 1];
    const peak = reduced("max", scores, axes).maximum(lowestOf(scores.dtype));
    const factor = factorOf(reduced("sum", exponentials(scores, peak), axes), own);
    return [matrixProduct(weightsOf(scores, peak, factor), own.value), peak, factor][attributes.result];
  },
};

/** The gradients of an attention's query, key and value. */
export const attentionGradient: Definition<"attention-gradient"> = {
  operands: [8, 9],
  body([grad, mean, peak, factor, ...operands], attributes) {
    const own = attentionOf(operands, attributes);
    const weights = weightsOf(allScores(own), peak, factor);
    const slopes = slopesOf(weights, matrixProduct(grad, transposed(own.value)), mean, own);
    const gradients = [
      matrixProduct(slopes, own.key),
      matrixProduct(transposed(slopes), own.query),
      matrixProduct(transposed(weights), grad),
    ];
    return gradients[attributes.result];
  },
};
