// The greatest and the least elements, and where they are.
import { dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import type { Tensor } from "../tensor.js";
import { assertKind, type Dims, optionalBefore, readOptions, wholeNumber } from "./arguments.js";
import { where } from "./logic.js";
import { cast, filled, positions, reduced, reshaped } from "./nodes.js";
import { type ReduceArguments, type ReduceOptions, type Reduction, reductionOf, sumOver } from "./reduce.js";
import { composite, operation } from "./scope.js";

/** Elements, and their int32 positions along a dimension. */
export interface ValuesAndIndices {
  readonly values: Tensor;
  readonly indices: Tensor;
}

type Extreme = "max" | "min";

function read(name: string, x: Tensor, [first, second]: ReduceArguments<ReduceOptions>): [Reduction, Dims | undefined] {
  const [dim, given] = optionalBefore<Dims, ReduceOptions>(first, second);
  if (dim !== undefined && name !== "amax" && name !== "amin") wholeNumber(name, "dim", dim);
  const reduction = reductionOf(name, x, dim, readOptions(name, given, ["keepdim"]).keepdim);
  if (reduction.count > 0) return [reduction, dim];
  throw new ShapeError(`${name}: a ${x} has no elements along dim ${reduction.axes.find((axis) => !x.shape[axis])}`);
}

/** The extreme, whose gradient the elements that tie for it share. */
function shared(name: string, extreme: Extreme, x: Tensor, { axes, kept, shape }: Reduction): Tensor {
  const forward = (): Tensor => reshaped(reduced(extreme, x, axes), shape);
  return operation(name, [x], forward, (g, { inputs: [input], output }) => {
    const isEqual = input.eq(output.reshape(kept));
    // In PyTorch max and min give the gradient to the NaNs, where amax and amin give NaN to all.
    const won = name === extreme ? isEqual.logicalOr(input.ne(input)) : isEqual;
    const share = g.reshape(kept).div(sumOver(won.to(dtypes.float32), axes));
    return [(name === extreme ? where(won, share, 0) : share.mul(won)).to(input.dtype)];
  });
}

function positionOf(extreme: Extreme, x: Tensor, { axes, kept }: Reduction): Tensor {
  if (axes.length === 0) return filled(x.device, dtypes.int32, kept, 0);
  return reduced(`arg${extreme}`, x.dtype === dtypes.bool ? cast(x, dtypes.int32) : x, axes);
}

function locate(name: string, extreme: Extreme, x: Tensor, args: ReduceArguments<ReduceOptions, number>): Tensor {
  assertKind(name, "the input", x, "numeric");
  const [reduction] = read(name, x, args);
  return composite(() => reshaped(positionOf(extreme, x, reduction), reduction.shape));
}

function pick(extreme: Extreme, x: Tensor, args: ReduceArguments<ReduceOptions, number>): Tensor | ValuesAndIndices {
  const [reduction, dim] = read(extreme, x, args);
  if (dim === undefined) return shared(extreme, extreme, x, reduction);
  const { axes, kept, shape } = reduction;
  const forward = (): Tensor => reshaped(reduced(extreme, x, axes), shape);
  const values = operation(extreme, [x], forward, (g, { inputs: [input] }) => {
    if (axes.length === 0) return [g];
    const won = positions(input.device, input.shape, axes[0]).eq(positionOf(extreme, input, reduction));
    return [where(won, g.reshape(kept), 0)];
  });
  return { values, indices: composite(() => reshaped(positionOf(extreme, x, reduction), shape)) };
}

/** The greatest element, or NaN if there is one. Ties share the gradient. */
export const amax = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor =>
  shared("amax", "max", x, read("amax", x, args)[0]);

/** The least element, or NaN if there is one. Ties share the gradient. */
export const amin = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor =>
  shared("amin", "min", x, read("amin", x, args)[0]);

/** The int32 position of the first greatest element, or of the first NaN. Without `dim` it counts row-major. */
export const argmax = (x: Tensor, ...args: ReduceArguments<ReduceOptions, number>): Tensor =>
  locate("argmax", "max", x, args);

/** The int32 position of the first least element, or of the first NaN. Without `dim` it counts row-major. */
export const argmin = (x: Tensor, ...args: ReduceArguments<ReduceOptions, number>): Tensor =>
  locate("argmin", "min", x, args);

/** The greatest element. With `dim`, the greatest along it with their positions; then only those get a gradient. */
export function max(x: Tensor): Tensor;
export function max(x: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
export function max(x: Tensor, dim?: number, options?: ReduceOptions): Tensor | ValuesAndIndices;
export function max(x: Tensor, dim?: number, options?: ReduceOptions): Tensor | ValuesAndIndices {
  return pick("max", x, [dim, options]);
}

/** The least element. With `dim`, the least along it with their positions; then only those get a gradient. */
export function min(x: Tensor): Tensor;
export function min(x: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
export function min(x: Tensor, dim?: number, options?: ReduceOptions): Tensor | ValuesAndIndices;
export function min(x: Tensor, dim?: number, options?: ReduceOptions): Tensor | ValuesAndIndices {
  return pick("min", x, [dim, options]);
}
