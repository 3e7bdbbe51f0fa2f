import { type DType, isInteger, limits, type Scalar } from "@weft/dtype";

/**
 * What a value may be: from `min` to `max`, both included, or NaN if `mayBeNaN`. The ends are bigints for the 64-bit
 * integers. For floats they may be infinite, and 0 and -0 count as one value.
 */
export interface Bounds<Value extends Scalar = Scalar> {
  readonly min: Value;
  readonly max: Value;
  readonly mayBeNaN: boolean;
}

/** The smallest interval that holds the values, none of which is NaN. */
export function span(values: readonly Scalar[], mayBeNaN = false): Bounds {
  let [min, max] = [values[0], values[0]];
  for (const value of values) {
    if (value < min) min = value;
    if (value > max) max = value;
  }
  return { min, max, mayBeNaN };
}

/** The smallest interval that holds the others. */
export const union = (all: readonly Bounds[]): Bounds =>
  span(
    all.flatMap(({ min, max }) => [min, max]),
    all.some(({ mayBeNaN }) => mayBeNaN),
  );

/** Every value of a type. */
export function everything(dtype: DType): Bounds {
  if (dtype.kind === "float") return span([-Infinity, Infinity], true);
  const { min, max } = limits(dtype);
  return span([min, max]);
}

/** Whether the type is an integer type or bool, and has every whole number in the interval. */
export function holds(dtype: DType, { min, max }: Bounds): boolean {
  if (!isInteger(dtype) && dtype.kind !== "bool") return false;
  const room = limits(dtype);
  return min >= room.min && max <= room.max;
}

/** Whether 0 lies in the interval. */
export const includesZero = ({ min, max }: Bounds): boolean => min <= 0 && max >= 0;
