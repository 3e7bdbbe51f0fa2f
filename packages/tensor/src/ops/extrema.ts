// The greatest and the least elements, and where they are.
import { dtypes } from "@weft/dtype";
import { isTensor } from "../cell.js";
import type { Tensor } from "../tensor.js";
import { assertKind, assertNoExtra, readOptions, wholeNumber } from "./arguments.js";
import { filled, positions, reduced, reshaped } from "./nodes.js";
import { totalType } from "./promotion.js";
import { assertFilled, type ReduceArguments, type ReduceOptions, type Reduction, reductionOf } from "./reduce.js";
import { composite, operation } from "./scope.js";
import { sumOver } from "./sums.js";
import { where } from "./where.js";

/** Elements, and their int32 positions along a dimension. */
export interface ValuesAndIndices {
  readonly values: Tensor;
  readonly indices: Tensor;
}

type Extreme = "max" | "min";

function read(name: string, x: Tensor, args: ReduceArguments<ReduceOptions>): Reduction {
  const reduction = reductionOf(name, x, args);
  if (name !== "amax" && name !== "amin") wholeNumber(name, "dim", reduction.dim ?? 0);
  assertFilled(name, x, reduction);
  return reduction;
}

function positionOf(extreme: Extreme, x: Tensor, { axes, kept }: Reduction): Tensor {
  if (axes.length === 0) return filled(x.device, dtypes.int32, kept, 0);
  return reduced(`arg${extreme}`, x.to(totalType(x.dtype)), axes);
}

function valueOfExtreme(name: string, extreme: Extreme, x: Tensor, reduction: Reduction): Tensor {
  const { dim, axes, kept, shape } = reduction;
  const forward = (): Tensor => reshaped(reduced(extreme, x, axes), shape);
  return operation(name, [x], forward, (grad, { inputs: [input], output }) => {
    const g = grad.reshape(kept);
    if (name === extreme && dim !== undefined && axes.length > 0) {
      return [where(positions(input.device, input.sizes, axes[0]).eq(positionOf(extreme, input, reduction)), g, 0)];
    }
    const isEqual = input.eq(output.reshape(kept));
    // In PyTorch max and min give the gradient to the NaNs, where amax and amin give NaN to all.
    const won = name === extreme ? isEqual.logicalOr(input.ne(input)) : isEqual;
    const share = g.div(sumOver(won.to(dtypes.float32), axes));
    return [(name === extreme ? where(won, share, 0) : share.mul(won)).to(input.dtype)];
  });
}

const indicesOf = (extreme: Extreme, x: Tensor, reduction: Reduction): Tensor =>
  composite(() => reshaped(positionOf(extreme, x, reduction), reduction.shape));

function locate(name: string, extreme: Extreme, x: Tensor, args: ReduceArguments<ReduceOptions, number>): Tensor {
  assertKind(name, "the input", x, "numeric");
  return indicesOf(extreme, x, read(name, x, args));
}

function pick(extreme: Extreme, x: Tensor, dim?: number | Tensor, options?: ReduceOptions): Tensor | ValuesAndIndices {
  if (isTensor(dim, extreme)) {
    readOptions(extreme, options, []);
    return extreme === "max" ? x.maximum(dim) : x.minimum(dim);
  }
  const reduction = read(extreme, x, [dim, options]);
  const values = valueOfExtreme(extreme, extreme, x, reduction);
  return reduction.dim === undefined ? values : { values, indices: indicesOf(extreme, x, reduction) };
}

/** The greatest element, or NaN if there is one. Ties share the gradient. */
export const amax = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor =>
  valueOfExtreme("amax", "max", x, read("amax", x, args));

/** The least element, or NaN if there is one. Ties share the gradient. */
export const amin = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor =>
  valueOfExtreme("amin", "min", x, read("amin", x, args));

/** The int32 position of the first greatest element, or of the first NaN. Without `dim` it counts row-major. */
export const argmax = (x: Tensor, ...args: ReduceArguments<ReduceOptions, number>): Tensor =>
  locate("argmax", "max", x, args);

/** The int32 position of the first least element, or of the first NaN. Without `dim` it counts row-major. */
export const argmin = (x: Tensor, ...args: ReduceArguments<ReduceOptions, number>): Tensor =>
  locate("argmin", "min", x, args);

/**
 * The greatest element. With `dim`, the greatest along it with their positions; then only those get a gradient. With
 * another tensor it is `maximum`.
 */
export function max(x: Tensor, other?: Tensor): Tensor;
export function max(x: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
export function max(x: Tensor, dim?: number | Tensor, options?: ReduceOptions): Tensor | ValuesAndIndices;
export function max(x: Tensor, dim?: number | Tensor, options?: ReduceOptions): Tensor | ValuesAndIndices {
  assertNoExtra("max", arguments, 3);
  return pick("max", x, dim, options);
}

/**
 * The least element. With `dim`, the least along it with their positions; then only those get a gradient. With
 * another tensor it is `minimum`.
 */
export function min(x: Tensor, other?: Tensor): Tensor;
export function min(x: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
export function min(x: Tensor, dim?: number | Tensor, options?: ReduceOptions): Tensor | ValuesAndIndices;
export function min(x: Tensor, dim?: number | Tensor, options?: ReduceOptions): Tensor | ValuesAndIndices {
  assertNoExtra("min", arguments, 3);
  return pick("min", x, dim, options);
}
