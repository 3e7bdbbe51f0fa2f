// Sums, products, moments, norms and logical reductions.

import { type DType, DTypeError, dtypes } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { sameArg } from "@weft/uop/internal";
import { isGradEnabled } from "../autograd/mode.js";
import type { Derivative } from "../autograd/tape.js";
import { sizeProduct } from "../dim/arithmetic.js";
import { requireSizes } from "../dim/conditions.js";
import type { SizeLike, Sizes } from "../dim/dim.js";
import { primitive } from "../primitive.js";
import type { Tensor } from "../tensor.js";
import {
  assertKind,
  assertNoExtra,
  axesOf,
  type Dims,
  type DTypeLike,
  dtypeArgument,
  flag,
  optionalBefore,
  readOptions,
  realNumber,
  show,
} from "./arguments.js";
import { moments, runningExponentials } from "./combiners.js";
import { exactTotal, type TotalKind } from "./integers.js";
import { combined, reduced, scalarLike, upTo } from "./nodes.js";
import { isFewLongRows, isManyLongColumns } from "./one-pass.js";
import { dividingDerivative, productOfOthers } from "./products.js";
import { floatType, totalType, workingType } from "./promotion.js";
import { composite, operation } from "./scope.js";
import { sumOver } from "./sums.js";
import { where } from "./where.js";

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

/** The options of `norm`. */
export interface NormOptions extends SumOptions {
  /** The order, which may be an infinity: 2 unless given, and "fro" means 2. Order 0 counts the nonzero elements. */
  readonly p?: number | "fro";
}

/** The dimensions to reduce, or all if they are null or left out; and the options. */
export type ReduceArguments<Options, Named = Dims> = [dim?: Named | null, options?: Options] | [options: Options];

/** What a reduction does to a shape. */
export interface Reduction {
  /** The dimensions as the user named them. */
  readonly dim: Dims | undefined;
  readonly axes: readonly number[];
  /** How many elements go into each of the result. */
  readonly count: SizeLike;
  /** The input's shape with size 1 on the reduced axes. */
  readonly kept: Sizes;
  readonly shape: Sizes;
}

type AnyOptions = NormOptions & VarianceOptions;

/** Reads the arguments of a reduction: the dimensions, or all if none is named, `keepdim`, and any other options. */
export function reductionOf(
  name: string,
  x: Tensor,
  args: ReduceArguments<AnyOptions>,
  ...keys: (keyof AnyOptions)[]
): Reduction & AnyOptions {
  assertNoExtra(name, args, 2);
  const [dim, given] = optionalBefore<Dims, AnyOptions>(args[0], args[1]);
  const options = readOptions(name, given, ["keepdim", ...keys]);
  const named = axesOf(name, x, dim ?? []);
  const axes = named.length > 0 ? named : upTo(x.shape.length);
  const kept = x.sizes.map((size, axis) => (axes.includes(axis) ? 1 : size));
  const shape = flag(name, "keepdim", options.keepdim) ? kept : x.sizes.filter((_, axis) => !axes.includes(axis));
  return { ...options, dim, axes, count: sizeProduct(axes.map((axis) => x.sizes[axis])), kept, shape };
}

/** Casts `x` to a dtype, has `body` compute with it in the working dtype, and casts the result back. */
export const computedIn = (dtype: DType, x: Tensor, body: (input: Tensor) => Tensor): Tensor =>
  composite(() => body(x.to(dtype).to(workingType(dtype))).to(dtype));

/** The dtype, which must be a float, for an op whose `dtype` option overrides that of its input. */
export function floatOption(name: string, x: Tensor, option: DTypeLike | undefined): DType {
  const dtype = dtypeArgument(name, option ?? x.dtype);
  if (dtype.kind === "float") return dtype;
  throw new DTypeError(`${name}: cannot compute in ${dtype}; give { dtype: "float32" }`);
}

/** The mean over the axes, which keep size 1, for centring `x`. That of equal elements is exactly their value. */
export function centreOf(x: Tensor, dims: readonly number[]): Tensor {
  const axes = axesOf("centreOf", x, dims).toSorted((a, b) => a - b);
  const count = sizeProduct(axes.map((axis) => x.sizes[axis]));
  return computedIn(floatOption("centreOf", x, undefined), x, (input) => {
    const forward = (): Tensor => primitive("COMPOSITE", input.dtype, [input], { kind: "centre", axes });
    return operation("mean", [input], forward, (g, { inputs }) => [g.div(count).expand(inputs[0].sizes)]);
  });
}

/** The mean of floats. That of no elements is NaN. */
export function mean(x: Tensor, ...args: ReduceArguments<SumOptions>): Tensor {
  const { axes, count, shape, dtype } = reductionOf("mean", x, args, "dtype");
  return computedIn(floatOption("mean", x, dtype), x, (input) => sumOver(input, axes).div(count).reshape(shape));
}

function productOver(x: Tensor, axes: readonly number[]): Tensor {
  const divided = dividingDerivative(
    (input) => productOver(input, axes),
    (input) => sumOver(input, axes),
    (g) => g,
  );
  const derivative: Derivative = (g, saved) =>
    isGradEnabled() ? [g.mul(productOfOthers(saved.inputs[0], axes))] : divided(g, saved);
  return operation("prod", [x], () => reduced("prod", x, axes), derivative);
}

function total(kind: TotalKind, x: Tensor, args: ReduceArguments<SumOptions>): Tensor {
  const { axes, count, shape, dtype } = reductionOf(kind, x, args, "dtype");
  const over = (each: TotalKind, input: Tensor): Tensor => (each === "sum" ? sumOver : productOver)(input, axes);
  // A dtype that is asked for wraps, as in PyTorch.
  return computedIn(dtypeArgument(kind, dtype ?? totalType(x.dtype)), x, (input) =>
    (dtype ? over(kind, input) : exactTotal(kind, kind, input, count, over)).reshape(shape),
  );
}

/** The sum. Bool and the integers narrower than 32 bits give int32, and the read rejects if that cannot hold it. */
export const sum = (x: Tensor, ...args: ReduceArguments<SumOptions>): Tensor => total("sum", x, args);

/** The product. Bool and the integers narrower than 32 bits give int32, and the read rejects if that cannot hold it. */
export const prod = (x: Tensor, ...args: ReduceArguments<SumOptions>): Tensor => total("prod", x, args);

/** How many elements are nonzero, in int32. */
export function countNonzero(x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
  const { axes, shape } = reductionOf("countNonzero", x, args);
  return composite(() => x.ne(0).sum(axes).reshape(shape));
}

/** A root whose gradient at 0 is 0, as PyTorch has it for `std` and `norm`. */
const root = (x: Tensor, degree: number): Tensor => where(x.eq(0), 0, x).pow(1 / degree);

/** The sum of the squared deviations from the mean over the axes, which keep size 1. */
function squaredDeviations(x: Tensor, axes: readonly number[]): Tensor {
  // Centring first keeps the digits that the mean of squares would cancel.
  if (!isFewLongRows(x, axes)) return sumOver(x.sub(centreOf(x, axes)).square(), axes);
  // So does a running mean, of the offsets from one of the elements.
  const offsets = x.sub(axes.reduce((part, axis) => part.narrow(axis, 0, 1), x));
  return combined(moments(x.dtype), [offsets, scalarLike(x, 1), scalarLike(x, -0)], axes, 2);
}

function spread(name: "var" | "std", x: Tensor, args: ReduceArguments<VarianceOptions>): Tensor {
  const { axes, count, shape, correction = 1 } = reductionOf(name, x, args, "correction");
  assertKind(name, "the input", x, "float");
  realNumber(name, "correction", correction);
  return computedIn(x.dtype, x, (input) => {
    const corrected = (): number | Tensor =>
      typeof count === "number" ? Math.max(count - correction, 0) : scalarLike(input, count).sub(correction).clamp(0);
    const freedom = correction === 0 ? count : corrected();
    const variance = squaredDeviations(input, axes).div(freedom);
    return (name === "std" ? root(variance, 2) : variance).reshape(shape);
  });
}

/** The variance of floats. It is exported as `var`. */
export const variance = (x: Tensor, ...args: ReduceArguments<VarianceOptions>): Tensor => spread("var", x, args);

/** The standard deviation of floats. */
export const std = (x: Tensor, ...args: ReduceArguments<VarianceOptions>): Tensor => spread("std", x, args);

/** Throws if the reduction, which has no value for no elements, is of none. */
export function assertFilled(name: string, x: Tensor, { count, axes }: Reduction): void {
  requireSizes(0, "<", count, () => new ShapeError(`${name}: a ${x} has no elements along dims ${show(axes)}`));
}

/** The `p`-norm of floats, with all the reduced dimensions as one vector. Its gradient at 0 is 0. */
export function norm(x: Tensor, ...args: ReduceArguments<NormOptions>): Tensor {
  const reduction = reductionOf("norm", x, args, "dtype", "p");
  const { axes, shape, dtype, p = 2 } = reduction;
  const order = p === "fro" ? 2 : p === Infinity || p === -Infinity ? p : realNumber("norm", "p", p);
  if (order < 0 || order === Infinity) assertFilled("norm", x, reduction);
  function measure(input: Tensor): Tensor {
    if (order === 0)
      return operation(
        "norm",
        [input],
        () => input.ne(0).sum(axes, { dtype: input.dtype }),
        () => [],
      );
    if (order === Infinity) return input.abs().amax(axes);
    if (order === -Infinity) return input.abs().amin(axes);
    return root((order === 2 ? input : input.abs()).pow(order).sum(axes), order);
  }
  return computedIn(floatOption("norm", x, dtype), x, (input) => measure(input).reshape(shape));
}

/** `log(sum(exp(x)))`, with no overflow on the way. Bool and the integers give float32. */
export function logsumexp(x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor {
  const { axes, shape } = reductionOf("logsumexp", x, args);
  return computedIn(floatType(x.dtype), x, (input) => {
    if (isFewLongRows(input, axes) || isManyLongColumns(input, axes)) {
      const terms = [input, scalarLike(input, 1)];
      const [greatest, total] = [0, 1].map((result) => combined(runningExponentials(input.dtype), terms, axes, result));
      return total.log().add(greatest).reshape(shape);
    }
    const greatest = reduced("max", input, axes).detach();
    const shift = where(greatest.isinf(), 0, greatest);
    return sumOver(input.sub(shift).exp(), axes).log().add(shift).reshape(shape);
  });
}

function quantify(name: "all" | "any", x: Tensor, args: ReduceArguments<ReduceOptions>): Tensor {
  const reduction = reductionOf(name, x, args);
  // Two of PyTorch's habits: here an empty list names no dimension instead of all, and uint8 stays uint8.
  const { axes, shape } = sameArg(reduction.dim, []) ? { axes: [], shape: x.sizes } : reduction;
  const dtype = x.dtype === dtypes.uint8 ? x.dtype : dtypes.bool;
  return composite(() =>
    reduced(name === "all" ? "min" : "max", x.to(dtypes.bool), axes)
      .to(dtype)
      .reshape(shape),
  );
}

/** Whether every element is nonzero. */
export const all = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor => quantify("all", x, args);

/** Whether some element is nonzero. */
export const any = (x: Tensor, ...args: ReduceArguments<ReduceOptions>): Tensor => quantify("any", x, args);
