// Sums, products, moments and logical reductions.
import { type DType, DTypeError, dtypes } from "@weft/dtype";
import { elementsOf, sameArg } from "@weft/uop/internal";
import type { Tensor } from "../tensor.js";
import {
  assertKind,
  axesOf,
  type Dims,
  type DTypeLike,
  dtypeArgument,
  flag,
  optionalBefore,
  readOptions,
  realNumber,
  shapeOf,
} from "./arguments.js";
import { where } from "./logic.js";
import { alu, cast, reduced, reshaped, upTo, withRank } from "./nodes.js";
import { totalType, workingType } from "./promotion.js";
import { composite, operation } from "./scope.js";

/** The options of every reduction. */
export interface ReduceOptions {
  /** Keeps each reduced dimension, with size 1. */
  readonly keepdim?: boolean;
}

/** The options of `sum`, `mean` and `prod`. */
export interface SumOptions extends ReduceOptions {
  /** The dtype that the input is cast to first, and that the result has. */
  readonly dtype?: DTypeLike;
}

/** The options of `var` and `std`. */
export interface VarianceOptions extends ReduceOptions {
  /** What is taken from the count before dividing by it: 1 unless given. */
  readonly correction?: number;
}

/** The dimensions to reduce, or all if they are null or left out; and the options. */
export type ReduceArguments<Options, Dim = Dims> = [dim?: Dim | null, options?: Options] | [options: Options];

/** What a reduction does to a shape. */
export interface Reduction {
  readonly axes: readonly number[];
  /** How many elements go into each of the result. */
  readonly count: number;
  /** The input's shape with size 1 on the reduced axes. */
  readonly kept: readonly number[];
  readonly shape: readonly number[];
}

/** The reduction of some dimensions of a usable tensor, or of all if none is named. */
export function reductionOf(name: string, x: Tensor, dim: Dims | undefined, keepdim: boolean | undefined): Reduction {
  const named = dim === undefined ? [] : axesOf(name, x, dim);
  const axes = named.length > 0 ? named : upTo(shapeOf(name, x).length);
  const kept = x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
  const shape = flag(name, "keepdim", keepdim) ? kept : x.shape.filter((_, axis) => !axes.includes(axis));
  return { axes, count: elementsOf(axes.map((axis) => x.shape[axis])), kept, shape };
}

/** Sums over the axes, which keep size 1. */
export function sumOver(x: Tensor, axes: readonly number[]): Tensor {
  const forward = (): Tensor => cast(reduced("sum", cast(x, workingType(x.dtype)), axes), x.dtype);
  return operation("sum", [x], forward, (g, { inputs }) => [g.expand(inputs[0].shape)]);
}

/** Sums a gradient back to the shape that was broadcast to its own. */
export function sumTo(grad: Tensor, shape: readonly number[]): Tensor {
  if (sameArg(grad.shape, shape)) return grad;
  const axes = withRank(shape, grad.shape.length).flatMap((size, axis) => (size === 1 ? [axis] : []));
  return sumOver(grad, axes).reshape(shape);
}

/** Reads the arguments of a total, and has `body` reduce the input in the working dtype. */
function total(
  name: string,
  x: Tensor,
  [first, second]: ReduceArguments<SumOptions>,
  body: (x: Tensor, reduction: Reduction) => Tensor,
): Tensor {
  const [dim, given] = optionalBefore<Dims, SumOptions>(first, second);
  const options = readOptions(name, given, ["keepdim", "dtype"]);
  const reduction = reductionOf(name, x, dim, options.keepdim);
  const dtype: DType = options.dtype === undefined ? totalType(x.dtype) : dtypeArgument(name, options.dtype);
  if (name === "mean" && dtype.kind !== "float") {
    throw new DTypeError(`mean: the input is a ${x}, and a mean must be float; give { dtype: "float32" }`);
  }
  return composite(() =>
    body(x.to(dtype).to(workingType(dtype)), reduction)
      .to(dtype)
      .reshape(reduction.shape),
  );
}

/** The sum. Bool and the integers narrower than 32 bits give int32. */
export const sum = (x: Tensor, ...args: ReduceArguments<SumOptions>): Tensor =>
  total("sum", x, args, (input, { axes }) => sumOver(input, axes));

/** The mean of floats. That of no elements is NaN. */
export const mean = (x: Tensor, ...args: ReduceArguments<SumOptions>): Tensor =>
  total("mean", x, args, (input, { axes, count }) => sumOver(input, axes).div(count));

function productOver(x: Tensor, axes: readonly number[]): Tensor {
  const forward = (): Tensor => reduced("prod", x, axes);
  return operation("prod", [x], forward, (g, { inputs: [input] }) => {
    // The product of the others is found by dividing, so zeros are counted apart.
    const isZero = input.eq(0);
    const [nonzero, zeros] = [where(isZero, 1, input), isZero.to(dtypes.int32)];
    const others = productOver(nonzero, axes).div(nonzero);
    return [g.mul(where(sumOver(zeros, axes).eq(zeros), others, 0))];
  });
}

/** The product. Bool and the integers narrower than 32 bits give int32. */
export const prod = (x: Tensor, ...args: ReduceArguments<SumOptions>): Tensor =>
  total("prod", x, args, (input, { axes }) => productOver(input, axes));

function spread(name: "var" | "std", x: Tensor, [first, second]: ReduceArguments<VarianceOptions>): Tensor {
  const [dim, given] = optionalBefore<Dims, VarianceOptions>(first, second);
  const { keepdim, correction = 1 } = readOptions(name, given, ["keepdim", "correction"]);
  assertKind(name, "the input", x, "float");
  const { axes, count, kept, shape } = reductionOf(name, x, dim, keepdim);
  const freedom = Math.max(count - realNumber(name, "correction", correction), 0);
  const working = workingType(x.dtype);
  // Centring first keeps the digits that the mean of squares would cancel.
  const centred = (input: Tensor): Tensor => input.to(working).sub(sumOver(input.to(working), axes).div(count));
  const forward = (): Tensor => {
    const variance = alu("DIV", reduced("sum", centred(x).square(), axes), freedom);
    return reshaped(cast(name === "std" ? alu("SQRT", variance) : variance, x.dtype), shape);
  };
  return operation(name, [x], forward, (grad, { inputs: [input], output }) => {
    const g = grad.to(working);
    const slope = name === "std" ? where(output.eq(0), 0, g.div(output)) : g.mul(2);
    return [centred(input).mul(slope.div(freedom).reshape(kept)).to(input.dtype)];
  });
}

/** The variance of floats. It is exported as `var`. */
export const variance = (x: Tensor, ...args: ReduceArguments<VarianceOptions>): Tensor => spread("var", x, args);

/** The standard deviation of floats. */
export const std = (x: Tensor, ...args: ReduceArguments<VarianceOptions>): Tensor => spread("std", x, args);

function quantify(name: "all" | "any", x: Tensor, [first, second]: ReduceArguments<ReduceOptions>): Tensor {
  const [dim, given] = optionalBefore<Dims, ReduceOptions>(first, second);
  const reduction = reductionOf(name, x, dim, readOptions(name, given, ["keepdim"]).keepdim);
  // Two of PyTorch's habits: here an empty list names no dimension instead of all, and uint8 stays uint8.
  const { axes, shape } = sameArg(dim, []) ? { axes: [], shape: x.shape } : reduction;
  const dtype = x.dtype === dtypes.uint8 ? x.dtype : dtypes.bool;
  const forward = (): Tensor =>
    reshaped(cast(reduced(name === "all" ? "min" : "max", cast(x, dtypes.bool), axes), dtype), shape);
  return operation(name, [x], forward, () => []);
}

/** Whether every element is nonzero. */
export const all = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor => quantify("all", x, args);

/** Whether some element is nonzero. */
export const any = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor => quantify("any", x, args);
