import {
  cat,
  DTypeError,
  noGrad,
  randn,
  ShapeError,
  type SizeLike,
  type Sizes,
  type Tensor,
  where,
  zeros,
} from "@weft/tensor";
import {
  assertNoExtra,
  composite,
  deviceOf,
  flag,
  readOptions,
  realNumber,
  requireShape,
  show,
  sizeMul,
  sizeSub,
  wholeNumber,
  workingType,
} from "@weft/tensor/extend";
import { attend } from "../functional/attention.js";
import { dropped } from "../functional/dropout.js";
import { linear } from "../functional/linear.js";
import { pad } from "../functional/pad.js";
import { Module, parameter } from "../module.js";
import { positions } from "../shapes.js";
import { constant, LAYER_KEYS, type LayerOptions, uniform } from "./initialise.js";
import { Linear } from "./linear.js";

/** The options of `MultiheadAttention`. */
export interface MultiheadAttentionOptions extends LayerOptions {
  /** The probability with which each attention weight is dropped in training mode. */
  readonly dropout?: number;
  /** Appends a learnt key and value to every sequence. */
  readonly addBiasKv?: boolean;
  /** Appends a key and a value of zeros to every sequence. */
  readonly addZeroAttn?: boolean;
  /** The widths of the keys and of the values, which are `embedDim` unless given. */
  readonly kdim?: number | null;
  readonly vdim?: number | null;
  /** Takes and gives [batch, position, width] in place of [position, batch, width]. */
  readonly batchFirst?: boolean;
}

/** The options of `MultiheadAttention.forward`. A bool mask is true where attention is NOT allowed; a float one is added. */
export interface AttendOptions {
  /** Its shape is [batch, keys]. */
  readonly keyPaddingMask?: Tensor | null;
  /** Its shape is [queries, keys] or [batch * heads, queries, keys]. */
  readonly attnMask?: Tensor | null;
  /** Whether the attention weights are given too, as they are unless this is false. */
  readonly needWeights?: boolean;
  /** Whether those are averaged over the heads, as they are unless this is false. */
  readonly averageAttnWeights?: boolean;
  /** Without `attnMask`, lets each query attend only to the keys up to its own position. */
  readonly isCausal?: boolean;
}

const NAME = "MultiheadAttention";

/** A mask as what it adds to the scores. Throws unless it has one of the shapes, which differ in rank. */
function additive(label: string, mask: Tensor, query: Tensor, shapes: readonly Sizes[]): Tensor {
  deviceOf(NAME, [query, mask]);
  const refusal = (): Error =>
    new ShapeError(`${NAME}: ${label} must have shape ${shapes.map(show).join(" or ")}, but has ${show(mask.shape)}`);
  requireShape(mask.size(), shapes.find(({ length }) => length === mask.shape.length) ?? shapes[0], refusal);
  if (mask.dtype.kind === "bool") return where(mask, -Infinity, 0).to(query.dtype);
  if (mask.dtype.kind === "float") return mask.to(query.dtype);
  throw new DTypeError(`${NAME}: ${label} must be bool or float, but is a ${mask}`);
}

/** All the masks as one that broadcasts to [batch, heads, queries, keys]. */
function maskOf(heads: Tensor, keys: SizeLike, isBatched: boolean, options: AttendOptions): Tensor | undefined {
  const { attnMask, keyPaddingMask, isCausal } = options;
  const [batch, count, queries] = heads.size();
  const matrix = [queries, keys];
  const isLater = (): Tensor => positions(heads.device, matrix, 1).gt(positions(heads.device, matrix, 0));
  const given = attnMask ?? (isCausal ? isLater() : undefined);
  const flat = given && additive("attnMask", given, heads, [matrix, [sizeMul(batch, count), ...matrix]]);
  const pairs = flat?.shape.length === 3 ? flat.reshape([batch, count, ...matrix]) : flat;
  if (!keyPaddingMask) return pairs;
  const padding = additive("keyPaddingMask", keyPaddingMask, heads, [isBatched ? [batch, keys] : [keys]]).reshape([
    batch,
    1,
    1,
    keys,
  ]);
  return pairs ? pairs.add(padding) : padding;
}

/** Attention in several heads, with learnt projections before and after. Its fields are spelt as PyTorch's keys. */
export class MultiheadAttention extends Module {
  /** The three projections end to end. If `kdim` or `vdim` differs from `embedDim`, the next three take its place. */
  in_proj_weight: Tensor | null = null;
  q_proj_weight: Tensor | null = null;
  k_proj_weight: Tensor | null = null;
  v_proj_weight: Tensor | null = null;
  in_proj_bias: Tensor | null;
  bias_k: Tensor | null = null;
  bias_v: Tensor | null = null;
  out_proj: Linear;
  readonly batchFirst: boolean;
  readonly dropout: number;
  readonly #widths: readonly number[];
  readonly #addsZeros: boolean;

  constructor(
    readonly embedDim: number,
    readonly numHeads: number,
    options?: MultiheadAttentionOptions,
  ) {
    super();
    assertNoExtra("MultiheadAttention", arguments, 3);
    const read = readOptions(NAME, options, [
      "dropout",
      "addBiasKv",
      "addZeroAttn",
      "kdim",
      "vdim",
      "batchFirst",
      ...LAYER_KEYS,
    ]);
    const { bias = true, kdim = embedDim, vdim = embedDim, device, dtype } = read;
    this.#widths = Object.entries({ embedDim, kdim, vdim }).map(([label, width]) => wholeNumber(NAME, label, width, 1));
    if (embedDim % wholeNumber(NAME, "numHeads", numHeads, 1) !== 0) {
      throw new ShapeError(`${NAME}: embedDim is ${embedDim}, which does not divide into ${numHeads} heads`);
    }
    this.batchFirst = flag(NAME, "batchFirst", read.batchFirst);
    this.dropout = realNumber(NAME, "dropout", read.dropout ?? 0, 0, 1);
    this.#addsZeros = flag(NAME, "addZeroAttn", read.addZeroAttn);
    const xavier = (rows: number, columns: number): Tensor =>
      uniform([rows, columns], Math.sqrt(6 / (rows + columns)), read);
    if (kdim === embedDim && vdim === embedDim) this.in_proj_weight = xavier(3 * embedDim, embedDim);
    else
      [this.q_proj_weight, this.k_proj_weight, this.v_proj_weight] = this.#widths.map((width) =>
        xavier(embedDim, width),
      );
    this.in_proj_bias = flag(NAME, "bias", bias) ? constant([3 * embedDim], 0, read) : null;
    if (flag(NAME, "addBiasKv", read.addBiasKv)) {
      const normal = (): Tensor =>
        parameter(composite(() => randn([1, 1, embedDim], { device, dtype }).div(Math.sqrt(embedDim))));
      [this.bias_k, this.bias_v] = [normal(), normal()];
    }
    this.out_proj = new Linear(embedDim, embedDim, { bias, device, dtype });
    noGrad(() => this.out_proj.bias?.zero_());
  }

  /** The result, of the query's shape, and the weights, of shape [batch, queries, keys]. The batch may be left out. */
  forward(query: Tensor, key: Tensor, value: Tensor, options?: AttendOptions): [Tensor, Tensor | null] {
    assertNoExtra("forward", arguments, 4);
    const read = readOptions(NAME, options, [
      "keyPaddingMask",
      "attnMask",
      "needWeights",
      "averageAttnWeights",
      "isCausal",
    ]);
    const needsWeights = flag(NAME, "needWeights", read.needWeights ?? true);
    const averages = flag(NAME, "averageAttnWeights", read.averageAttnWeights ?? true);
    const isCausal = flag(NAME, "isCausal", read.isCausal);
    const inputs = this.#batchesOf([query, key, value]);
    const [q, k, v] = inputs.map((input, i) => this.#heads(input, i));
    const [isBatched, keys] = [query.shape.length === 3, inputs[1].size(1)];
    // Attention is causal without a mask, unless keys have been appended, which every query sees.
    const lead = isCausal && !read.attnMask && !needsWeights && k.size(2) === keys ? 0 : undefined;
    const given = maskOf(q, keys, isBatched, { ...read, isCausal: isCausal && lead === undefined });
    const scale = 1 / Math.sqrt(this.embedDim / this.numHeads);
    const attnMask = given && pad(given, [0, sizeSub(k.size(2), keys)]);
    const dropoutP = this.training ? this.dropout : 0;

    let weights: Tensor | null = null;
    if (needsWeights) {
      const working = workingType(q.dtype);
      const scores = q.to(working).matmul(k.to(working).transpose(2, 3)).mul(scale);
      weights = dropped((attnMask ? scores.add(attnMask) : scores).softmax(3), dropoutP).to(q.dtype);
    }
    const mixed = weights ? weights.matmul(v) : attend(q, k, v, { mask: attnMask, scale, lead, dropoutP });
    const output = this.out_proj.forward(mixed.transpose(1, 2).reshape(inputs[0].shape));
    const shown = averages ? (weights?.mean(1) ?? null) : weights;
    if (!isBatched) return [output.squeeze(0).clone(), shown?.squeeze(0) ?? null];
    return [this.batchFirst ? output : output.transpose(0, 1).clone(), shown];
  }

  /** The query, key and value as [batch, position, width]. Throws unless they fit the layer and each other. */
  #batchesOf(given: readonly Tensor[]): Tensor[] {
    deviceOf(NAME, given);
    const rank = given[0].shape.length;
    const refusal = (): Error => {
      const wanted = ["L", "S", "S"].map(
        (length, i) => `[${this.batchFirst ? `N, ${length}` : `${length}, N`}, ${this.#widths[i]}]`,
      );
      return new ShapeError(
        `${NAME}: the query, key and value are ${given.map(({ shape }) => show(shape)).join(", ")}, not ${wanted.join(", ")}`,
      );
    };
    if ((rank !== 2 && rank !== 3) || given.some(({ shape }) => shape.length !== rank)) throw refusal();
    const [q, k, v] = given.map((x) => (rank === 2 ? x.unsqueeze(0) : this.batchFirst ? x : x.transpose(0, 1)));
    for (const [i, x] of [q, k, v].entries())
      requireShape(x.size(), [q.size(0), (i === 0 ? q : k).size(1), this.#widths[i]], refusal);
    return [q, k, v];
  }

  /** Projects the query, key or value, as `role` is 0, 1 or 2, to [batch, heads, position, width]. */
  #heads(x: Tensor, role: number): Tensor {
    const { embedDim, numHeads } = this;
    const [[batch], third] = [x.size(), (all: Tensor | null) => all?.narrow(0, role * embedDim, embedDim)];
    // A cast, since the constructor made either the joint weight or the three.
    const weight = (third(this.in_proj_weight) ??
      [this.q_proj_weight, this.k_proj_weight, this.v_proj_weight][role]) as Tensor;
    const parts = [linear(x, weight, third(this.in_proj_bias))];
    const learnt = [null, this.bias_k, this.bias_v][role];
    if (learnt) parts.push(learnt.expand([batch, 1, embedDim]));
    if (this.#addsZeros && role > 0) parts.push(zeros([batch, 1, embedDim], { device: x.device, dtype: x.dtype }));
    const joined = parts.length > 1 ? cat(parts, { dim: 1 }) : parts[0];
    return joined.reshape([batch, joined.size(1), numHeads, embedDim / numHeads]).transpose(1, 2);
  }
}
