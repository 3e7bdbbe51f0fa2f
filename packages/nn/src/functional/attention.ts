import { DTypeError, ShapeError, type Tensor } from "@weft/tensor";
import {
  assertBroadcastsTo,
  assertKind,
  assertNoExtra,
  assertSameType,
  broadcastShape,
  composite,
  deviceOf,
  flag,
  readOptions,
  realNumber,
  show,
  workingType,
} from "@weft/tensor/extend";
import { type Attention, composedAttention } from "./composed-attention.js";
import { fusedAttention, isFusable, isWorthFusing } from "./fused-attention/op.js";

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

/** The batch of a key or a value, with as many heads as the query has. */
function groupedBatch({ shape }: Tensor, query: Tensor): number[] {
  const [heads, wanted] = [shape.at(-3), query.shape.at(-3)];
  if (!heads || wanted === undefined || wanted % heads !== 0) {
    throw new ShapeError(`${NAME}: the heads of ${show(shape)} do not divide those of the query ${show(query.shape)}`);
  }
  return [...shape.slice(0, -3), wanted];
}

/** What `attend` takes beside its operands. */
export interface AttentionSettings extends Pick<Attention, "mask" | "scale" | "lead" | "isGrouped"> {
  readonly dropoutP?: number;
  /** Whether to use the fused kernels where they can be used. Left out, the sizes decide. */
  readonly fuses?: boolean;
}

/** Throws unless the shapes fit. */
function attentionOf(query: Tensor, key: Tensor, value: Tensor, settings: AttentionSettings): Attention {
  const { mask, scale, lead, isGrouped } = settings;
  const refusal = `${NAME}: the query ${show(query.shape)}, key ${show(key.shape)} and value ${show(value.shape)}`;
  if (
    [query, key, value].some(({ shape }) => shape.length < 2) ||
    key.shape.at(-1) !== query.shape.at(-1) ||
    key.shape.at(-2) !== value.shape.at(-2)
  ) {
    throw new ShapeError(`${refusal} are not [..., L, E], [..., S, E] and [..., S, V]`);
  }
  const batches = [query, key, value].map((x, i) =>
    isGrouped && i > 0 ? groupedBatch(x, query) : x.shape.slice(0, -2),
  );
  const batch = broadcastShape(refusal, batches);
  if (mask) {
    const lengths = [query, key].map(({ shape }) => shape[shape.length - 2]);
    assertBroadcastsTo(NAME, "attnMask", mask, [...broadcastShape(refusal, batches.slice(0, 2)), ...lengths]);
  }
  return { query, key, value, mask, batch, scale, lead, isGrouped };
}

const isFused = (attention: Attention, { dropoutP = 0, fuses }: AttentionSettings): boolean =>
  dropoutP === 0 && (fuses ?? isWorthFusing(attention)) && isFusable(attention);

/** Whether `attend` would use the fused kernels, for a caller with a composed form of its own. */
export const wouldFuse = (query: Tensor, key: Tensor, value: Tensor, settings: AttentionSettings): boolean =>
  isFused(attentionOf(query, key, value, settings), settings);

/** `scaledDotProductAttention`, which may be both causal and masked. It checks only the shapes. */
export function attend(query: Tensor, key: Tensor, value: Tensor, settings: AttentionSettings): Tensor {
  return composite(() => {
    const [q, k, v] = [query, key, value].map((x) => x.to(workingType(x.dtype)));
    const attention = attentionOf(q, k, v, settings);
    if (isFused(attention, settings)) return fusedAttention(NAME, attention).to(query.dtype);
    return composedAttention(attention, settings.dropoutP ?? 0).to(query.dtype);
  });
}

/** `softmax(query @ keyᵀ * scale) @ value`, over the last two dimensions, which are position and width. */
export function scaledDotProductAttention(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  options?: AttentionOptions,
): Tensor {
  assertNoExtra("scaledDotProductAttention", arguments, 4);
  const read = readOptions(NAME, options, ["attnMask", "dropoutP", "isCausal", "scale", "enableGqa"]);
  const { attnMask } = read;
  deviceOf(NAME, attnMask === undefined ? [query, key, value] : [query, key, value, attnMask]);
  assertSameType(NAME, query, key, value);
  assertKind(NAME, "the query", query, "float");
  if (attnMask && attnMask.dtype.kind !== "bool" && attnMask.dtype.kind !== "float") {
    throw new DTypeError(`${NAME}: attnMask must be bool or float, but is a ${attnMask}`);
  }
  const [isCausal, isGrouped] = [flag(NAME, "isCausal", read.isCausal), flag(NAME, "enableGqa", read.enableGqa)];
  if (isCausal && attnMask) throw new TypeError(`${NAME}: give isCausal or attnMask, not both`);
  const scale = realNumber(NAME, "scale", read.scale ?? 1 / Math.sqrt(query.shape.at(-1) || 1));
  const dropoutP = realNumber(NAME, "dropoutP", read.dropoutP ?? 0, 0, 1);
  return attend(query, key, value, { mask: attnMask, scale, lead: isCausal ? 0 : undefined, isGrouped, dropoutP });
}
