import { Dim, DTypeError, full, ShapeError, type Sizes, type Tensor } from "@weft/tensor";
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
  requireShape,
  requireSizes,
  show,
  sizeFloorDiv,
  sizeMod,
  workingType,
} from "@weft/tensor/extend";
import { sameShape } from "../shapes.js";
import { attentionNode } from "./attention-node.js";
import { type Attention, composedAttention } from "./composed-attention.js";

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

/** A key or a value, with a head for each of the query's. It is a view, so a cache is not copied. */
function withSharedHeads(x: Tensor, query: Tensor): Tensor {
  const [heads, wanted] = [x, query].map((each) => each.size().at(-3));
  const refuse = (): Error =>
    new ShapeError(`${NAME}: the heads of ${show(x.size())} do not divide those of the query ${show(query.size())}`);
  if (!heads || wanted === undefined) throw refuse();
  if (heads === wanted) return x;
  requireSizes(sizeMod(wanted, heads), "==", 0, refuse);
  return x
    .unsqueeze(-3)
    .expand(x.size().toSpliced(-2, 0, sizeFloorDiv(wanted, heads)))
    .reshape(x.size().with(-3, wanted));
}

/** What `attend` takes beside its operands. */
export interface AttentionSettings extends Pick<Attention, "mask" | "lead"> {
  /** One over the square root of the query's width unless given. */
  readonly scale?: number;
  /** Whether each head of the keys and values serves several consecutive heads of the query. */
  readonly isGrouped?: boolean;
  readonly dropoutP?: number;
}

/** Brings the operands to one batch. Throws unless the shapes fit. */
function attentionOf(given: readonly Tensor[], { mask, scale, lead, isGrouped }: AttentionSettings): Attention {
  const [ofQuery, ofKey, ofValue] = given.map((x) => x.size());
  const refusal = `${NAME}: the query ${show(ofQuery)}, key ${show(ofKey)} and value ${show(ofValue)}`;
  const refuse = (): Error => new ShapeError(`${refusal} are not [..., L, E], [..., S, E] and [..., S, V]`);
  if (given.some((x) => x.size().length < 2)) throw refuse();
  const [[queries, width], [keys, keyWidth], [values, valueWidth]] = given.map((x) => x.size().slice(-2));
  requireShape([keyWidth, values], [width, keys], refuse);
  const operands = given.map((x, i) => (isGrouped && i > 0 ? withSharedHeads(x, given[0]) : x));
  const batches = operands.map((x) => x.size().slice(0, -2));
  const batch = broadcastShape(refusal, batches);
  if (mask)
    assertBroadcastsTo(NAME, "attnMask", mask, [...broadcastShape(refusal, batches.slice(0, 2)), queries, keys]);
  const fitted = (x: Tensor, shape: Sizes): Tensor => (sameShape(x.size(), shape) ? x : x.expand(shape));
  // Sizes that are equal only in value take one form.
  const matrix = [queries, keys];
  const ofMask = mask
    ?.size()
    .map((size, axis, { length }) => (size === 1 ? 1 : ([...batch, ...matrix].at(axis - length) ?? size)));
  // A scale is a number, so that of a dynamic width goes into the query.
  const { dtype, device } = operands[0];
  const isScaled = scale === undefined && width instanceof Dim;
  const query = isScaled ? operands[0].div(full([], width, { dtype, device }).sqrt()) : operands[0];
  return {
    query: fitted(query, [...batch, queries, width]),
    key: fitted(operands[1], [...batch, keys, width]),
    value: fitted(operands[2], [...batch, keys, valueWidth]),
    mask: mask && ofMask && fitted(mask, ofMask),
    scale: scale ?? (width instanceof Dim ? 1 : 1 / Math.sqrt(width || 1)),
    lead,
  };
}

/** `scaledDotProductAttention`, which may be both causal and masked. It checks only the shapes. */
export function attend(query: Tensor, key: Tensor, value: Tensor, settings: AttentionSettings): Tensor {
  return composite(() => {
    const { dropoutP = 0 } = settings;
    const widened = [query, key, value].map((x) => x.to(workingType(x.dtype)));
    const attention = attentionOf(widened, settings);
    return (dropoutP > 0 ? composedAttention(attention, dropoutP) : attentionNode(NAME, attention)).to(query.dtype);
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
  const scale = read.scale === undefined ? undefined : realNumber(NAME, "scale", read.scale);
  const dropoutP = realNumber(NAME, "dropoutP", read.dropoutP ?? 0, 0, 1);
  return attend(query, key, value, { mask: attnMask, scale, lead: isCausal ? 0 : undefined, isGrouped, dropoutP });
}
