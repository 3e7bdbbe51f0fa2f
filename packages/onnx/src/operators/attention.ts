// Attention, and the rotations that give it positions. Heads are [batch, heads, length, width] throughout.
import { attend } from "@weft/nn/internal";
import { cat, ShapeError, type SizeLike, scan, stack, type Tensor, where, zeros } from "@weft/tensor";
import { bordered, show, sizeAdd, sizeMul, sizeSub } from "@weft/tensor/extend";
import type { Call, Table, Work } from "../run/call.js";
import { filled, isBelow, positions } from "../shapes.js";
import { indicesInto, take } from "./indexing.js";
import { widened } from "./precision.js";

/** [batch, length, heads * width] as heads. */
export function splitHeads(x: Tensor, heads: number): Tensor {
  const [[batch, length], hidden] = [x.size(), x.shape[2]];
  if (x.shape.length !== 3 || hidden % heads !== 0) throw new ShapeError(`a ${x} does not divide into ${heads} heads`);
  return x.reshape([batch, length, heads, hidden / heads]).transpose(1, 2);
}

/** Heads as [batch, length, heads * width]. */
export const joinHeads = (x: Tensor): Tensor => x.transpose(1, 2).flatten(2);

/** The keys or values of earlier calls, if there are any, and then the new ones. */
export const appended = (past: Tensor | undefined, x: Tensor): Tensor => (past ? cat([past, x], { dim: 2 }) : x);

/** Multiplies each head of `a` by the head of `b` that its group shares. */
function groupedProduct(a: Tensor, b: Tensor): Tensor {
  const [batch, , length, width] = a.size();
  const [heads, groups] = [a.shape[1], b.shape[1]];
  if (a.shape.length !== 4 || heads % groups !== 0)
    throw new ShapeError(`the heads of ${show(b.shape)} do not divide those of ${show(a.shape)}`);
  const product = widened(a)
    .reshape([batch, groups, sizeMul(heads / groups, length), width])
    .matmul(widened(b));
  return product.reshape([batch, heads, length, b.size(3)]);
}

const scaleOf = (n: Call, query: Tensor): number => n.number("scale", 0) || query.shape[3] ** -0.5;

/** Each query times each key, scaled as the node says. */
export const scoresOf = (n: Call, query: Tensor, key: Tensor): Tensor =>
  groupedProduct(query, key.transpose(2, 3)).mul(scaleOf(n, query));

/** The scores, kept smoothly within the node's "softcap" if it has one. */
export function capped(n: Call, scores: Tensor): Tensor {
  const cap = n.number("softcap", 0);
  return cap > 0 ? scores.div(cap).tanh().mul(cap) : scores;
}

/** The values' sums under the weights. */
export const mixed = (weights: Tensor, value: Tensor): Tensor => groupedProduct(weights, value).to(value.dtype);

/**
 * The node's attention as one op, unless that cannot express it. A float mask is added to the scores.
 * With a `lead`, a query sees no further than so many keys past its own position.
 */
export function fused(
  n: Call,
  [query, key, value]: readonly Tensor[],
  mask?: Tensor,
  lead?: SizeLike,
): Tensor | undefined {
  if (n.number("softcap", 0) > 0 || isBelow(lead ?? 0, 0)) return undefined;
  return attend(query, key, value, { mask, lead, scale: scaleOf(n, query), isGrouped: true });
}

/** How far each key lies after each query, the first of which is at the position `offset`. */
export const distances = (scores: Tensor, offset: Tensor | SizeLike): Tensor =>
  positions(scores.device, scores.size(), 3)
    .sub(positions(scores.device, scores.size(), 2))
    .sub(offset);

/** A number for each row of a batch, lined up with the scores. */
export const perRow = (x: Tensor): Tensor => x.to("int32").reshape([-1, 1, 1, 1]);

/** How many keys past its own position a query sees, or -1 if it sees them all. */
const rightWindow = (n: Call): number => (n.flag("is_causal") ? 0 : n.number("right_window_size", -1));

/** Everything that the node adds to the scores, with -Infinity where a key is hidden. The limit on the right can be left out. */
function biasOf(n: Call, scores: Tensor, omitsRight = false): Tensor | undefined {
  const [mask, lengths] = [n.optional(3), n.has(6) ? perRow(n.input(6)) : undefined];
  const zero = filled(n.device, scores.dtype, [], 0);
  let bias = mask && (mask.dtype.kind === "bool" ? where(mask, zero, -Infinity) : mask.to(scores.dtype));
  // A mask that is too short hides the remaining keys.
  const missing = sizeSub(scores.size(3), bias?.size().at(-1) ?? scores.size(3));
  if (bias && isBelow(0, missing))
    bias = bordered(
      bias,
      bias.size().map((): SizeLike => 0),
      bias
        .size()
        .map((): SizeLike => 0)
        .with(-1, missing),
      -Infinity,
    );
  const ahead = distances(scores, n.has(4) ? n.shapeOf(4)[2] : (lengths?.sub(scores.size(2)) ?? 0));
  const [left, right] = [n.number("left_window_size", -1), omitsRight ? -1 : rightWindow(n)];
  const conditions = [
    left >= 0 && ahead.ge(-left),
    right >= 0 && ahead.le(right),
    lengths?.gt(positions(n.device, scores.size(), 3)),
  ];
  for (const isSeen of conditions) if (isSeen) bias = where(isSeen, bias ?? zero, -Infinity);
  return bias;
}

function attention(n: Call): Tensor[] {
  const isPacked = n.peek(0).shape.length === 3;
  const heads = (index: number, count: string): Tensor =>
    isPacked ? splitHeads(n.input(index), n.number(count)) : n.input(index);
  const query = heads(0, "q_num_heads");
  const [key, value] = [1, 2].map((index) => appended(n.optional(index + 3), heads(index, "kv_num_heads")));
  const raw = scoresOf(n, query, key);
  if (n.outputCount < 4) {
    const lead = rightWindow(n) >= 0 && !n.has(6) ? sizeAdd(rightWindow(n), n.has(4) ? n.shapeOf(4)[2] : 0) : undefined;
    const output = fused(n, [query, key, value], biasOf(n, raw, lead !== undefined), lead);
    if (output) return [isPacked ? joinHeads(output) : output, key, value];
  }
  const [scores, bias] = [capped(n, raw), biasOf(n, raw)];
  const masked = bias ? scores.add(bias) : scores;
  // A query that sees no key gets zeros. It is unmasked on the way, so that no NaN reaches a gradient.
  const isBlind =
    n.has(3) || n.has(6) || n.has("left_window_size") ? bias?.eq(-Infinity).all(-1, { keepdim: true }) : undefined;
  const weights = isBlind ? where(isBlind, 0, where(isBlind, 0, masked).softmax(-1)) : masked.softmax(-1);
  const output = mixed(weights, value).to(query.dtype);
  const shown = [raw, scores, masked, weights][n.number("qk_matmul_output_mode", 0)];
  return [isPacked ? joinHeads(output) : output, key, value, shown.to(query.dtype)];
}

function* flexAttention(n: Call): Work<Tensor[]> {
  function* modified(name: string, x: Tensor): Work<Tensor> {
    return n.has(name) ? n.place((yield* n.run(name, [x]))[0]) : x;
  }
  const raw = scoresOf(n, n.input(0), n.input(1));
  const scores = yield* modified("score_mod", raw.to(n.dtype("softmax_precision", raw.dtype)));
  return [mixed((yield* modified("prob_mod", scores.softmax(-1))).to(raw.dtype), n.input(2))];
}

/** Turns pairs of each head's first elements. The cosines and sines are [batch, length, pairs]. */
export function rotated(x: Tensor, cosines: Tensor, sines: Tensor, isInterleaved: boolean): Tensor {
  const [cos, sin] = [cosines, sines].map((table) => widened(table).unsqueeze(1));
  const [pairs, wide] = [cos.shape[3], widened(x)];
  const part = (i: number): Tensor =>
    wide.slice(null, null, null, isInterleaved ? [i, 2 * pairs, 2] : [i * pairs, (i + 1) * pairs]);
  const [a, b] = [part(0), part(1)];
  const turned = stack([a.mul(cos).sub(b.mul(sin)), a.mul(sin).add(b.mul(cos))], {
    dim: isInterleaved ? 4 : 3,
  }).flatten(3);
  return cat([turned, wide.slice(null, null, null, [2 * pairs])], { dim: 3 }).to(x.dtype);
}

/** The node's first input, rotated. `heads` counts only if that input is packed. */
export function rotaryEmbedding(n: Call, tables: readonly Tensor[], heads: () => number): Tensor {
  const x = n.input(0);
  const pairs = n.number("rotary_embedding_dim", 0) / 2;
  const [cos, sin] = tables.map((table) => (pairs > 0 ? table.narrow(-1, 0, pairs) : table));
  const rotate = (of: Tensor): Tensor => rotated(of, cos, sin, n.flag("interleaved"));
  return x.shape.length === 3 ? joinHeads(rotate(splitHeads(x, heads()))) : rotate(x);
}

function linearAttention(n: Call): Tensor[] {
  const rules = { linear: [false, false], gated: [true, false], delta: [false, true], gated_delta: [true, true] };
  const [[isGated, isDelta], groups] = [n.choose("update_rule", "gated_delta", rules), n.number("kv_num_heads")];
  const heads = (index: number, count = groups): Tensor => splitHeads(widened(n.input(index)), count);
  const [query, key, value] = [heads(0, n.number("q_num_heads")), heads(1), heads(2)];
  const [decay, rate] = [isGated ? heads(4).exp() : undefined, isDelta ? heads(5, n.peek(5).shape[2]) : undefined];
  const [batch, width] = [key.size(0), key.shape[3]];
  const like = { device: n.device, dtype: key.dtype };
  const first = n.optional(3)?.to(key.dtype) ?? zeros([batch, groups, width, value.shape[3]], like);
  const steps = (x: Tensor): Tensor => x.unsqueeze(0).transpose(0, 3);
  const [last, outputs] = scan(
    (before, now) => {
      const kept = now.decay ? before.mul(now.decay.transpose(2, 3)) : before;
      const written = now.rate ? now.value.sub(now.key.matmul(kept)).mul(now.rate) : now.value;
      const state = kept.add(now.key.transpose(2, 3).mul(written));
      return [state, groupedProduct(now.query, state).flatten(1)];
    },
    first,
    {
      query: steps(query),
      key: steps(key),
      value: steps(value),
      decay: decay && steps(decay),
      rate: rate && steps(rate),
    },
  );
  const { dtype } = n.peek(0);
  return [
    outputs
      .transpose(0, 1)
      .mul(n.number("scale", 0) || width ** -0.5)
      .to(dtype),
    last.to(n.has(3) ? n.peek(3).dtype : dtype),
  ];
}

/** The operators of attention. */
export const attentionOperators: Table = {
  Attention: attention,
  LinearAttention: linearAttention,
  RotaryEmbedding(n) {
    const places = n.has(3) ? indicesInto(n, 3, n.peek(1).shape[0]) : undefined;
    const tables = [1, 2].map((index) => (places ? take(n.input(index), 0, places) : n.input(index)));
    return rotaryEmbedding(n, tables, () => n.number("num_heads"));
  },
  "ai.onnx.preview.FlexAttention": flexAttention,
};
