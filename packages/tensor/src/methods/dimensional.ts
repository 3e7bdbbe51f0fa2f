import type { SizeLike, Sizes } from "../dim/dim.js";
import { assertNoExtra, type Dims, type DTypeLike, existingAxis } from "../ops/arguments.js";
import { bitcast, contiguous } from "../ops/convert.js";
import { amax, amin, argmax, argmin, max, min, type ValuesAndIndices } from "../ops/extrema.js";
import { gather, indexCopyInPlace, indexSelect, scatter, scatterAdd, scatterInPlace } from "../ops/indexing.js";
import { type DiagonalOptions, diagonal, matmul, outer, tril, triu } from "../ops/linalg.js";
import {
  expand,
  flatten,
  flip,
  numel,
  permute,
  type RollOptions,
  repeat,
  reshape,
  roll,
  squeeze,
  transpose,
  unsqueeze,
} from "../ops/movement.js";
import type { Operand } from "../ops/promotion.js";
import {
  all,
  any,
  countNonzero,
  logsumexp,
  mean,
  type NormOptions,
  norm,
  prod,
  type ReduceArguments,
  type ReduceOptions,
  type SumOptions,
  std,
  sum,
  type VarianceOptions,
  variance,
} from "../ops/reduce.js";
import { type CastOptions, cumprod, cumsum } from "../ops/scan.js";
import { maskedSelect, type NonzeroOptions, nonzero } from "../ops/selection.js";
import { chunk, type DimOptions, narrow, type SliceIndex, select, slice, split } from "../ops/slicing.js";
import { logSoftmax, softmax } from "../ops/softmax.js";
import { argsort, type SortArguments, sort, type TopkOptions, topk } from "../ops/sorting.js";
import type { Tensor } from "../tensor.js";

/** The methods of `Tensor` that work along dimensions. */
export abstract class DimensionalMethods {
  /** The size of one dimension, or of all. Inside `jit`, one that is dynamic is a `Dim`. */
  size(this: Tensor): Sizes;
  size(this: Tensor, dim: number): SizeLike;
  size(this: Tensor, dim?: number | null): Sizes | SizeLike {
    assertNoExtra("size", arguments, 1, this);
    return dim === undefined || dim === null ? this.sizes : this.sizes[existingAxis("size", this, dim)];
  }

  /** How many elements it has. */
  numel(this: Tensor): number {
    assertNoExtra("numel", arguments, 0, this);
    return numel(this);
  }

  /** The same elements in another shape. One size may be -1, for whatever is left. */
  reshape(this: Tensor, shape: Sizes): Tensor {
    // Sizes that are given one by one get the error that says to put them in an array.
    if (Array.isArray(shape)) assertNoExtra("reshape", arguments, 1, this);
    return reshape(this, shape);
  }

  /** Joins the dimensions from `startDim` to `endDim`, which are the first and the last unless given. */
  flatten(this: Tensor, startDim?: number | null, endDim?: number | null): Tensor {
    assertNoExtra("flatten", arguments, 2, this);
    return flatten(this, startDim, endDim);
  }

  /** Drops the dimensions of size 1: those among `dim`, or all. */
  squeeze(this: Tensor, dim?: Dims | null): Tensor {
    assertNoExtra("squeeze", arguments, 1, this);
    return squeeze(this, dim);
  }

  /** Inserts a dimension of size 1. */
  unsqueeze(this: Tensor, dim: number): Tensor {
    assertNoExtra("unsqueeze", arguments, 1, this);
    return unsqueeze(this, dim);
  }

  /** Reorders the dimensions. */
  permute(this: Tensor, dims: readonly number[]): Tensor {
    assertNoExtra("permute", arguments, 1, this);
    return permute(this, dims);
  }

  /** Swaps two dimensions. */
  transpose(this: Tensor, dim0: number, dim1: number): Tensor {
    assertNoExtra("transpose", arguments, 2, this);
    return transpose(this, dim0, dim1);
  }

  /** Repeats dimensions of size 1, and adds leading ones, without copying. A size of -1 stays as it is. */
  expand(this: Tensor, shape: Sizes): Tensor {
    assertNoExtra("expand", arguments, 1, this);
    return expand(this, shape);
  }

  /** Reverses the order along each of `dims`. */
  flip(this: Tensor, dims: readonly number[]): Tensor {
    assertNoExtra("flip", arguments, 1, this);
    return flip(this, dims);
  }

  /** Tiles it `repeats[i]` times along dimension `i`. Extra leading counts add dimensions. */
  repeat(this: Tensor, repeats: Sizes): Tensor {
    assertNoExtra("repeat", arguments, 1, this);
    return repeat(this, repeats);
  }

  /** Moves the elements along dimensions. Those that pass the end come back at the start. */
  roll(this: Tensor, shifts: SizeLike | Sizes, options?: RollOptions): Tensor {
    assertNoExtra("roll", arguments, 2, this);
    return roll(this, shifts, options);
  }

  /** A diagonal of two dimensions, which takes their place as the last. */
  diagonal(this: Tensor, options?: DiagonalOptions): Tensor {
    assertNoExtra("diagonal", arguments, 1, this);
    return diagonal(this, options);
  }

  /** This tensor itself, or a `clone` if it is a view, so that it can be updated in place. */
  contiguous(this: Tensor): Tensor {
    assertNoExtra("contiguous", arguments, 0, this);
    return contiguous(this);
  }

  /** The same bits as another dtype of the same width. */
  bitcast(this: Tensor, dtype: DTypeLike): Tensor {
    assertNoExtra("bitcast", arguments, 1, this);
    return bitcast(this, dtype);
  }

  /** `length` positions along a dimension, from `start` on. */
  narrow(this: Tensor, dim: number, start: SizeLike, length: SizeLike): Tensor {
    assertNoExtra("narrow", arguments, 3, this);
    return narrow(this, dim, start, length);
  }

  /** One position along a dimension, which the result lacks. */
  select(this: Tensor, dim: number, index: SizeLike): Tensor {
    assertNoExtra("select", arguments, 2, this);
    return select(this, dim, index);
  }

  /** Python's `x[a, b, ...]`: for each leading dimension a position, null for all, or `[start, stop, step]`. */
  slice(this: Tensor, ...indices: SliceIndex[]): Tensor {
    return slice(this, indices);
  }

  /** Cuts a dimension into parts of the given sizes, or of one size with a shorter last part. */
  split(this: Tensor, sizes: SizeLike | Sizes, options?: DimOptions): Tensor[] {
    assertNoExtra("split", arguments, 2, this);
    return split(this, sizes, options);
  }

  /** Cuts a dimension into at most `chunks` parts. */
  chunk(this: Tensor, chunks: number, options?: DimOptions): Tensor[] {
    assertNoExtra("chunk", arguments, 2, this);
    return chunk(this, chunks, options);
  }

  /** Zeroes what is above a diagonal of the last two dimensions. */
  tril(this: Tensor, diagonal?: SizeLike | null): Tensor {
    assertNoExtra("tril", arguments, 1, this);
    return tril(this, diagonal);
  }

  /** Zeroes what is below a diagonal of the last two dimensions. */
  triu(this: Tensor, diagonal?: SizeLike | null): Tensor {
    assertNoExtra("triu", arguments, 1, this);
    return triu(this, diagonal);
  }

  /** Picks along `dim` by `index`, whose shape the result has. */
  gather(this: Tensor, dim: number, index: Tensor): Tensor {
    assertNoExtra("gather", arguments, 2, this);
    return gather(this, dim, index);
  }

  /** The slices along `dim` that a vector of indices names. */
  indexSelect(this: Tensor, dim: number, index: Tensor): Tensor {
    assertNoExtra("indexSelect", arguments, 2, this);
    return indexSelect(this, dim, index);
  }

  /** This with `source` written along `dim`, where `index` says. */
  scatter(this: Tensor, dim: number, index: Tensor, source: Operand): Tensor {
    assertNoExtra("scatter", arguments, 3, this);
    return scatter(this, dim, index, source);
  }

  /** This with `source` added along `dim`, where `index` says. */
  scatterAdd(this: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
    assertNoExtra("scatterAdd", arguments, 3, this);
    return scatterAdd(this, dim, index, source);
  }

  /** Writes `source` into this tensor along `dim`, where `index` says, at the cost of the source. */
  scatter_(this: Tensor, dim: number, index: Tensor, source: Operand): Tensor {
    assertNoExtra("scatter_", arguments, 3, this);
    return scatterInPlace(this, dim, index, source);
  }

  /** Overwrites the slices along `dim` that a vector of indices names with those of `source`, at the cost of that. */
  indexCopy_(this: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
    assertNoExtra("indexCopy_", arguments, 3, this);
    return indexCopyInPlace(this, dim, index, source);
  }

  /** A vector of the elements where the mask is true. It waits, since its length depends on the mask. */
  maskedSelect(this: Tensor, mask: Tensor): Promise<Tensor> {
    assertNoExtra("maskedSelect", arguments, 1, this);
    return maskedSelect(this, mask);
  }

  /** The int32 coordinates of the nonzero elements, a row for each. It waits, since it must count them. */
  nonzero(this: Tensor, options?: { readonly asTuple?: false }): Promise<Tensor>;
  nonzero(this: Tensor, options: { readonly asTuple: true }): Promise<Tensor[]>;
  nonzero(this: Tensor, options?: NonzeroOptions): Promise<Tensor | Tensor[]> {
    assertNoExtra("nonzero", arguments, 1, this);
    return nonzero(this, options);
  }

  /** The elements in order along a dimension, or the last, with their positions. NaN counts as greatest. */
  sort(this: Tensor, ...args: SortArguments): ValuesAndIndices {
    return sort(this, ...args);
  }

  /** The int32 positions that `sort` gives. */
  argsort(this: Tensor, ...args: SortArguments): Tensor {
    return argsort(this, ...args);
  }

  /** The `k` greatest elements along a dimension, in order, with their positions. */
  topk(this: Tensor, k: SizeLike, options?: TopkOptions): ValuesAndIndices {
    assertNoExtra("topk", arguments, 2, this);
    return topk(this, k, options);
  }

  /** The sum over some dimensions, or all. */
  sum(this: Tensor, ...args: ReduceArguments<SumOptions>): Tensor {
    return sum(this, ...args);
  }

  /** The mean over some dimensions, or all. */
  mean(this: Tensor, ...args: ReduceArguments<SumOptions>): Tensor {
    return mean(this, ...args);
  }

  /** The product over some dimensions, or all. */
  prod(this: Tensor, ...args: ReduceArguments<SumOptions>): Tensor {
    return prod(this, ...args);
  }

  /** The variance over some dimensions, or all. */
  var(this: Tensor, ...args: ReduceArguments<VarianceOptions>): Tensor {
    return variance(this, ...args);
  }

  /** The standard deviation over some dimensions, or all. */
  std(this: Tensor, ...args: ReduceArguments<VarianceOptions>): Tensor {
    return std(this, ...args);
  }

  /** The `p`-norm over some dimensions, or all. */
  norm(this: Tensor, ...args: ReduceArguments<NormOptions>): Tensor {
    return norm(this, ...args);
  }

  /** `log(sum(exp(this)))` over some dimensions, or all. */
  logsumexp(this: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
    return logsumexp(this, ...args);
  }

  /** How many elements are nonzero, over some dimensions or all. */
  countNonzero(this: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
    return countNonzero(this, ...args);
  }

  /** Whether every element is nonzero. */
  all(this: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
    return all(this, ...args);
  }

  /** Whether some element is nonzero. */
  any(this: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
    return any(this, ...args);
  }

  /** The greatest element over some dimensions, or all. */
  amax(this: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
    return amax(this, ...args);
  }

  /** The least element over some dimensions, or all. */
  amin(this: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
    return amin(this, ...args);
  }

  /** The greatest element. With `dim`, the greatest along it with their positions. With a tensor, `maximum`. */
  max(this: Tensor, other?: Tensor): Tensor;
  max(this: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
  max(this: Tensor, dim?: number | Tensor, options?: ReduceOptions): Tensor | ValuesAndIndices {
    assertNoExtra("max", arguments, 2, this);
    return max(this, dim, options);
  }

  /** The least element. With `dim`, the least along it with their positions. With a tensor, `minimum`. */
  min(this: Tensor, other?: Tensor): Tensor;
  min(this: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
  min(this: Tensor, dim?: number | Tensor, options?: ReduceOptions): Tensor | ValuesAndIndices {
    assertNoExtra("min", arguments, 2, this);
    return min(this, dim, options);
  }

  /** The int32 position of the first greatest element. */
  argmax(this: Tensor, ...args: ReduceArguments<ReduceOptions, number>): Tensor {
    return argmax(this, ...args);
  }

  /** The int32 position of the first least element. */
  argmin(this: Tensor, ...args: ReduceArguments<ReduceOptions, number>): Tensor {
    return argmin(this, ...args);
  }

  /** The running sum along a dimension. */
  cumsum(this: Tensor, dim: number, options?: CastOptions): Tensor {
    assertNoExtra("cumsum", arguments, 2, this);
    return cumsum(this, dim, options);
  }

  /** The running product along a dimension. */
  cumprod(this: Tensor, dim: number, options?: CastOptions): Tensor {
    assertNoExtra("cumprod", arguments, 2, this);
    return cumprod(this, dim, options);
  }

  /** `exp(this)`, scaled to sum to 1 along a dimension. */
  softmax(this: Tensor, dim: number, options?: CastOptions): Tensor {
    assertNoExtra("softmax", arguments, 2, this);
    return softmax(this, dim, options);
  }

  /** The logarithm of `softmax`. */
  logSoftmax(this: Tensor, dim: number, options?: CastOptions): Tensor {
    assertNoExtra("logSoftmax", arguments, 2, this);
    return logSoftmax(this, dim, options);
  }

  /** The matrix of the products of two vectors' elements. */
  outer(this: Tensor, other: Tensor): Tensor {
    assertNoExtra("outer", arguments, 1, this);
    return outer(this, other);
  }

  /** The matrix product. A vector is a row on the left and a column on the right; leading dimensions broadcast. */
  matmul(this: Tensor, other: Tensor): Tensor {
    assertNoExtra("matmul", arguments, 1, this);
    return matmul(this, other);
  }
}
