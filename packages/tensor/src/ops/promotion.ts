// The dtype and the shape in which the operands of an op meet.

import { type DType, DTypeError, dtypes, isInteger, limits, promote, type Scalar } from "@weft/dtype";
import { ShapeError } from "@weft/uop";
import { sameArg } from "@weft/uop/internal";
import { heldBy } from "../cell.js";
import { requireSizes, requireUnrepeated, usable } from "../dim/conditions.js";
import { Dim, type SizeLike, type Sizes } from "../dim/dim.js";
import { sizesIn } from "../dim/shape.js";
import type { Tensor } from "../tensor.js";
import { show } from "./arguments.js";

/** A JavaScript value that stands for one element. A whole number counts as an integer, and so does a Dim. */
export type ScalarLike = Scalar | boolean | Dim;

/** A tensor, or a scalar in its place. */
export type Operand = Tensor | ScalarLike;

/** Whether the value is a number, a bigint, a boolean or a Dim. */
export const isScalar = (value: unknown): value is ScalarLike =>
  typeof value === "number" || typeof value === "bigint" || typeof value === "boolean" || value instanceof Dim;

function typeOfScalar(value: ScalarLike): DType {
  if (typeof value === "boolean") return dtypes.bool;
  if (typeof value === "bigint") return dtypes.int64;
  if (value instanceof Dim) return dtypes.int32;
  if (!Number.isInteger(value) || Math.abs(value) >= 2 ** 63) return dtypes.float32;
  return (value | 0) === value ? dtypes.int32 : dtypes.int64;
}

function promoted(name: string, a: DType | undefined, b: DType): DType {
  try {
    return a ? promote(a, b) : b;
  } catch (cause) {
    throw new DTypeError(`${name}: no dtype holds both ${a} and ${b}; cast one with to()`, { cause });
  }
}

/** Bool is 0, the integers are 1 and the floats are 2. */
export const categoryOf = ({ kind }: DType): number => (kind === "float" ? 2 : kind === "bool" ? 0 : 1);

/**
 * The dtype of a result, by PyTorch's rule. Tensors with dimensions outrank those without, and those outrank scalars;
 * a lower rank counts only where it is of a higher category. Throws unless every operand is a scalar or usable.
 */
export function resultType(name: string, operands: readonly Operand[]): DType {
  const ranks: (DType | undefined)[] = [undefined, undefined, undefined];
  for (const operand of operands) {
    const dtype = isScalar(operand) ? typeOfScalar(operand) : heldBy(operand, name).dtype;
    const rank = isScalar(operand) ? 2 : operand.shape.length === 0 ? 1 : 0;
    ranks[rank] = promoted(name, ranks[rank], dtype);
  }
  return ranks.filter((dtype) => !!dtype).reduce((high, low) => (categoryOf(low) > categoryOf(high) ? low : high));
}

/** The dtype that holds the elements of all the tensors, whatever their ranks. */
export const commonType = (name: string, tensors: readonly Tensor[]): DType =>
  tensors.reduce((common, { dtype }) => promoted(name, common, dtype), tensors[0].dtype);

/** The dtype itself if it is a float, and else float32. */
export const floatType = (dtype: DType): DType => (dtype.kind === "float" ? dtype : dtypes.float32);

/** The dtype to compute in: float32 for the 16-bit floats, and else the dtype itself. */
export const workingType = (dtype: DType): DType =>
  dtype.kind === "float" && dtype.bits === 16 ? dtypes.float32 : dtype;

/** The dtype of a sum or a product: int32 for bool and the narrower integers, and else the dtype itself. */
export const totalType = (dtype: DType): DType => (dtype.kind !== "float" && dtype.bits < 32 ? dtypes.int32 : dtype);

/** Whether the number is exactly a value of an integer dtype. */
export function holds(dtype: DType, value: Scalar): boolean {
  const { min, max } = limits(dtype);
  return value >= min && value <= max && (typeof value === "bigint" || Number.isInteger(value));
}

/** Requires an integer dtype to hold a size, in each call. */
export function requireHeld(dtype: DType, size: SizeLike, refusal: () => Error): void {
  const { min, max } = limits(dtype);
  requireSizes(Number(min), "<=", size, refusal);
  requireSizes(size, "<=", Number(max), refusal);
}

/** The value, which must be a scalar that the dtype holds without wrapping. */
export function elementFor<Given>(name: string, dtype: DType, value: Given): Given & ScalarLike {
  if (!isScalar(value)) throw new TypeError(`${name}: expected a number, bigint or boolean, but got ${show(value)}`);
  if (!isInteger(dtype) || typeof value === "boolean") return value;
  const scalar: Scalar | Dim = value;
  const refusal = (): Error => new DTypeError(`${name}: ${dtype} cannot hold ${scalar}`);
  if (scalar instanceof Dim) requireHeld(dtype, usable(name, scalar), refusal);
  else if (!holds(dtype, typeof scalar === "number" ? Math.trunc(scalar) : scalar)) throw refusal();
  return value;
}

/** The size that two sizes broadcast to. Only the number 1 repeats: a Dim must equal the other size in each call. */
export function broadcastSize(a: SizeLike, b: SizeLike, message: () => string): SizeLike {
  if (a === b || b === 1) return a;
  if (a === 1) return b;
  requireUnrepeated(a, b, [a, b], message);
  // Of two forms of one size, the simpler makes the better kernel.
  return complexityOf(b) < complexityOf(a) ? b : a;
}

const complexityOf = (size: SizeLike): number => (typeof size === "number" ? 0 : size.key.length);

/** The shape that all the shapes broadcast to. */
export function broadcastShape(name: string, shapes: readonly (readonly number[])[]): readonly number[];
export function broadcastShape(name: string, shapes: readonly Sizes[]): Sizes;
export function broadcastShape(name: string, shapes: readonly Sizes[]): Sizes {
  return shapes.reduce((a, b) => {
    if (b.length === 0 || sameArg(a, b)) return a;
    const [long, short] = a.length >= b.length ? [a, b] : [b, a];
    return long.map((size, axis) => {
      const other = short[axis - long.length + short.length] ?? 1;
      return broadcastSize(
        size,
        other,
        () => `${name}: cannot broadcast ${show(a)} with ${show(b)}: sizes ${size} and ${other} differ`,
      );
    });
  });
}

/** Throws unless the tensor is usable and broadcasts to the shape. */
export function assertBroadcastsTo(name: string, label: string, tensor: Tensor, shape: Sizes): void {
  const { sizes } = heldBy(tensor, name);
  const wanted = sizesIn(shape);
  const extra = wanted.length - sizes.length;
  const message = (): string =>
    `${name}: ${label} has shape ${show(sizes)}, which does not broadcast to ${show(wanted)}`;
  if (extra < 0) throw new ShapeError(message());
  sizes.forEach((size, axis) => {
    if (size !== 1 && size !== wanted[axis + extra]) requireUnrepeated(size, wanted[axis + extra], [size], message);
  });
}
