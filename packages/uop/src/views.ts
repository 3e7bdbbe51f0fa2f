// What a view asks of its argument. The builders and the verifier share it. Each function gives the fault, if there is one.
// Sizes that are expressions are trusted to fit: only numbers can show a fault.
import { dtypes } from "@weft/dtype";
import { formatArg } from "./infix.js";
import { isReducer, type Shape, type Size, type Window } from "./ops.js";
import type { Operation } from "./shape.js";
import { addSizes, elementsOf, mayBeSameShape } from "./sizes.js";

type Fault = string | undefined;

const isSize = (size: Size): boolean =>
  typeof size === "number"
    ? Number.isSafeInteger(size) && size >= 0
    : size?.dtype === dtypes.index && size.shape.length === 0;

/** Each size must be a whole number that is not negative, or an `index` expression. */
export function faultOfSizes(sizes: Shape, rank?: number): Fault {
  if (!Array.isArray(sizes) || !sizes.every(isSize)) return `${formatArg(sizes)} are not all sizes`;
  return rank === undefined || sizes.length === rank ? undefined : `${formatArg(sizes)} must have ${rank} sizes`;
}

export function faultOfAxes(axes: readonly number[], rank: number): Fault {
  const fits = (axis: number, i: number): boolean =>
    Number.isInteger(axis) && axis >= 0 && axis < rank && axes.indexOf(axis) === i;
  return Array.isArray(axes) && axes.every(fits)
    ? undefined
    : `${formatArg(axes)} are not distinct axes of ${rank} dimensions`;
}

export function faultOfWindows(windows: readonly Window[], rank: number): Fault {
  const faultOf = ({ axis, size, stride, dilation }: Window): Fault =>
    [size, stride, dilation].every((number) => Number.isInteger(number) && number > 0)
      ? faultOfAxes([axis], rank)
      : "a window's size, stride and dilation must be positive whole numbers";
  return windows.map(faultOf).find(Boolean);
}

function faultOfBox(starts: Shape, shape: Shape, from: Shape): Fault {
  for (const [axis, size] of from.entries()) {
    const end = addSizes(starts[axis], shape[axis]);
    if (typeof end === "number" && typeof size === "number" && end > size) {
      return `the box ends at ${end} on axis ${axis}, whose size is ${size}`;
    }
  }
  return undefined;
}

/** Why a view, a PAD or a REDUCE does not fit a source of the shape `from`. Any other operation has no fault here. */
export function faultOfView({ op, arg }: Operation, from: Shape): Fault {
  const rank = from.length;
  switch (op) {
    case "RESHAPE":
      return (
        faultOfSizes(arg.shape) ??
        (mayBeSameShape([elementsOf(from)], [elementsOf(arg.shape)])
          ? undefined
          : `${formatArg(from)} and ${formatArg(arg.shape)} differ in their number of elements`)
      );
    case "PERMUTE":
      return (
        faultOfAxes(arg.order, rank) ?? (arg.order.length < rank ? `the order must name all ${rank} axes` : undefined)
      );
    case "EXPAND": {
      const repeated = (): Shape => from.map((size, axis) => (size === 1 ? arg.shape[axis] : size));
      return (
        faultOfSizes(arg.shape) ??
        (mayBeSameShape(repeated(), arg.shape)
          ? undefined
          : `cannot expand ${formatArg(from)} to ${formatArg(arg.shape)}`)
      );
    }
    case "PAD":
      return faultOfSizes(arg.before, rank) ?? faultOfSizes(arg.after, rank);
    case "SHRINK":
      return faultOfSizes(arg.starts, rank) ?? faultOfSizes(arg.shape, rank) ?? faultOfBox(arg.starts, arg.shape, from);
    case "FLIP":
      return faultOfAxes(arg.axes, rank);
    case "WINDOW":
      return faultOfWindows(arg.windows, rank);
    case "REDUCE":
      return isReducer(arg.reducer) ? faultOfAxes(arg.axes, rank) : `${arg.reducer} is not a reducer`;
    default:
      return undefined;
  }
}
