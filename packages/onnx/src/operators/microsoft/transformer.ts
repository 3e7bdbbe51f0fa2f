// ONNX Runtime's attention and embedding layers, as its transformer optimiser and model builder write them.
import { cat, ShapeError, stack, type Tensor, where } from "@weft/tensor";
import { bordered, checkedIndices, sizeMul, sizeProduct, sizeSub } from "@weft/tensor/extend";
import { OnnxError } from "../../errors.js";
import type { Call, Table } from "../../run/call.js";
import { areEqual, filled, greater, isSingle, positions } from "../../shapes.js";
import {
  appended,
  capped,
  distances,
  fused,
  joinHeads,
  mixed,
  perRow,
  rotaryEmbedding,
  rotated,
  scoresOf,
  splitHeads,
} from "../attention.js";
import { indicesInto, take } from "../indexing.js";
import { matMul } from "../linalg.js";
import { normalised } from "../normalization.js";

/** Throws if the node has one of the inputs, or has one of the flags set. */
export function refuseOptions(n: Call, ...options: (number | string)[]): void {
  const used = options.find((option) => (typeof option === "number" ? n.has(option) : n.flag(option)));
  if (used !== undefined)
    throw new OnnxError(`weft lacks its ${typeof used === "number" ? "input" : "attribute"} ${JSON.stringify(used)}`);
}

/** Which keys a mask shows. It holds each row's end, or its ends and then its starts, or else 0 and 1. */
function shownBy(mask: Tensor, scores: Tensor): Tensor {
  const [batch, , length, total] = scores.size();
  if (mask.shape.length === 2) return mask.ne(0).reshape([mask.size(0), 1, 1, mask.size(1)]);
  if (mask.shape.length === 3) return mask.ne(0).unsqueeze(1);
  if (mask.shape.length === 4) return mask.ne(0).slice(null, null, [sizeSub(total, length), total], [0, total]);
  const keys = positions(scores.device, scores.size(), 3);
  const isBeforeEnd = keys.lt(perRow(mask.narrow(0, 0, batch)));
  return areEqual(sizeProduct(mask.size()), sizeMul(2, batch))
    ? isBeforeEnd.logicalAnd(keys.ge(perRow(mask.narrow(0, batch, batch))))
    : isBeforeEnd;
}

function attend(
  n: Call,
  [query, key, value]: readonly Tensor[],
  mask: Tensor | undefined,
  bias: Tensor | undefined,
): Tensor {
  let scores = scoresOf(n, query, key);
  const penalty = mask && where(shownBy(mask, scores), 0, n.number("mask_filter_value", -10000));
  const lead = n.flag("unidirectional") ? sizeSub(key.size(2), query.size(2)) : undefined;
  const output = fused(n, [query, key, value], bias && penalty ? penalty.add(bias) : (bias ?? penalty), lead);
  if (output) return joinHeads(output);
  if (bias) scores = scores.add(bias);
  if (penalty) scores = scores.add(penalty);
  if (lead !== undefined) scores = where(distances(scores, lead).le(0), scores, -Infinity);
  return joinHeads(mixed(scores.softmax(-1), value));
}

/** Attention over queries, keys and values that lie side by side. Gives the output, and the keys and values so far. */
export function packedAttention(n: Call, packed: Tensor, mask?: Tensor, past?: Tensor, bias?: Tensor): Tensor[] {
  refuseOptions(n, "do_rotary", "past_present_share_buffer");
  const parts = n.has("qkv_hidden_sizes")
    ? packed.split(n.numbers("qkv_hidden_sizes"), { dim: 2 })
    : packed.chunk(3, { dim: 2 });
  const [query, ...fresh] = parts.map((part) => splitHeads(part, n.number("num_heads")));
  const kept = fresh.map((x, i) => appended(past?.slice(i), x));
  return [attend(n, [query, ...kept], mask, bias), ...(n.outputCount > 1 ? [stack(kept)] : [])];
}

function multiHeadAttention(n: Call): Tensor[] {
  refuseOptions(n, 8, 9);
  const heads = n.number("num_heads");
  // The query may hold the keys and values too, and the key the values, on an axis before the last.
  const given = [0, 1, 2].flatMap((index) => n.optional(index) ?? []);
  const parts = given.flatMap((x) =>
    x.shape.length === 5 ? x.split(1, { dim: 3 }).map((part) => part.flatten(2)) : x,
  );
  if (parts.length !== 3) throw new ShapeError("the inputs do not make a query, a key and a value");
  const hidden = parts[0].shape[2];
  const [query, ...fresh] = parts.map((x, i) => {
    if (x.shape.length === 4) return x;
    return splitHeads(n.has(3) ? x.add(n.input(3).narrow(0, i * hidden, x.shape[2])) : x, heads);
  });
  const kept = fresh.map((x, i) => appended(n.optional(6 + i), x));
  return [attend(n, [query, ...kept], n.optional(4), n.optional(5)), ...kept];
}

const rowsAt = (n: Call, table: number, places: Tensor): Tensor =>
  take(
    n.input(table),
    0,
    checkedIndices(places, n.peek(table).shape[0], `${n.node.operator}: a position is past the end of its table`),
  );

function groupQueryAttention(n: Call): Tensor[] {
  refuseOptions(n, 12, 13, 14, 15, "qk_output", "sliding_window_cache");
  const [heads, groups] = [n.number("num_heads"), n.number("kv_num_heads")];
  const total = n.sizes(6)[0] ?? n.scalar(6);
  let [query, key, value] = n.has(1)
    ? [heads, groups, groups].map((count, index) => splitHeads(n.input(index), count))
    : splitHeads(n.input(0), heads + 2 * groups).split([heads, groups, groups], { dim: 1 });
  const [batch, , length] = query.size();
  const isFirst = areEqual(length, total);
  const ends = perRow(n.input(5)).add(1);
  // A first prompt starts at 0 however it is padded.
  const starts = isFirst ? filled(n.device, ends.dtype, ends.shape, 0) : ends.sub(length);
  const places = positions(n.device, query.size(), 2).add(starts);
  if (n.flag("do_rotary")) {
    const [cos, sin] = [7, 8].map((table) => rowsAt(n, table, n.optional(9) ?? places.reshape([batch, length])));
    [query, key] = [query, key].map((x) => rotated(x, cos, sin, n.flag("rotary_interleaved")));
  }
  [key, value] = [key, value].map((x, i) => {
    // The cache either grows with each call, or has had room for the longest text from the start.
    const past = n.optional(3 + i) ?? x.narrow(2, 0, 0);
    return bordered(past, [0, 0, 0, 0], [0, 0, greater(sizeSub(total, past.size(2)), 0), 0]).scatter(
      2,
      places.expand(x.shape),
      x,
    );
  });
  const [keys, values] = [key, value].map((x) => x.narrow(2, 0, total));
  const raw = capped(n, scoresOf(n, query, keys));
  const [ahead, window] = [distances(raw, starts), n.number("local_window_size", -1)];
  const [isCausal, bias] = [n.flag("causal", true), n.optional(10)?.narrow(3, 0, total)];
  let isNear = positions(n.device, raw.size(), 3).lt(ends);
  if (window >= 0) isNear = isNear.logicalAnd(ahead.gt(-window));
  const isSeen = isCausal ? isNear.logicalAnd(ahead.le(0)) : isNear;
  // A sink is one more score, which takes its share and has no value.
  const sink =
    n.optional(11)?.to(raw.dtype).reshape([heads, 1, 1]) ??
    (n.number("smooth_softmax", 0) > 0 ? filled(n.device, raw.dtype, [], 0) : undefined);
  // Only a first prompt's start is known here, so only it can be causal without a mask.
  const [shown, lead] = isCausal && isFirst ? [isNear, 0] : [isSeen, undefined];
  const output = !sink && fused(n, [query, keys, values], bias ? where(shown, bias, -Infinity) : shown, lead);
  if (output) return [joinHeads(output), key, value];
  const scores = where(isSeen, bias ? raw.add(bias) : raw, -Infinity);
  const weights = sink
    ? cat([scores, sink.expand(raw.size().with(3, 1))], { dim: 3 })
        .softmax(-1)
        .narrow(3, 0, total)
    : scores.softmax(-1);
  return [joinHeads(mixed(weights, values)), key, value];
}

function rotary(n: Call): Tensor {
  refuseOptions(n, "is_packed_batching");
  const [{ shape }, given] = [n.peek(0), n.input(1)];
  // A lone position is that of the first token.
  const places = isSingle(given)
    ? positions(n.device, [1, n.shapeOf(0)[shape.length - 2]], 1).add(given.reshape([1, 1]))
    : given;
  return rotaryEmbedding(
    n,
    [2, 3].map((table) => rowsAt(n, table, places)),
    () => n.number("num_heads", 0) || shape[2] / (2 * n.peek(2).shape[1]),
  );
}

function embedLayerNormalization(n: Call): Tensor[] {
  const embedded = (ids: number, table: number): Tensor =>
    take(n.input(table), 0, indicesInto(n, ids, n.peek(table).shape[0]));
  const [batch, length] = n.shapeOf(0);
  const placed = embedded(0, 2).add(n.has(8) ? embedded(8, 3) : n.input(3).narrow(0, 0, length));
  const sum = n.has(1) ? placed.add(embedded(1, 4)) : placed;
  const [result] = normalised(sum, {
    axes: [-1],
    epsilon: n.number("epsilon", 1e-12),
    isCentred: true,
    scale: n.input(5),
    bias: n.input(6),
  });
  return [result, n.has(7) ? n.input(7).eq(1).sum(1) : filled(n.device, n.peek(0).dtype, [batch], 0).to("int32"), sum];
}

/** The layers of transformers in `com.microsoft`. */
export const transformerOperators: Table = {
  "com.microsoft.Attention"(n) {
    const product = matMul(n);
    return packedAttention(
      n,
      n.has(2) ? product.add(n.input(2)) : product,
      n.optional(3),
      n.optional(4),
      n.optional(5),
    );
  },
  "com.microsoft.EmbedLayerNormalization": embedLayerNormalization,
  "com.microsoft.GroupQueryAttention": groupQueryAttention,
  "com.microsoft.MultiHeadAttention": multiHeadAttention,
  "com.microsoft.RotaryEmbedding": rotary,
};
